"""Debian's Chromium, and the page of a running daemon in it."""

import contextlib
import re

import psutil
from playwright.sync_api import expect, sync_playwright

from rig.programs import eventually, find_program

PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
# Chromium would otherwise call home.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
NICENESS = 10
expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium():
    """At low priority, or its many threads would cost other tests their 20 Hz ticks."""
    others = psutil.Process().children()
    with sync_playwright() as playwright:
        for driver in set(psutil.Process().children()) - set(others):
            driver.nice(max(driver.nice(), NICENESS))
        browser = playwright.chromium.launch(executable_path=find_program("chromium"), args=OFFLINE)
        with contextlib.closing(browser):
            yield browser


def page_url(daemon):
    def logged():
        return re.findall(r"The web page is at (\S+)", daemon.log_path.read_text())

    return eventually(logged)[-1]


def show(page, route):
    """Returns once that view is drawn."""
    page.evaluate(
        """route => {
            if (location.hash === route) return;
            document.querySelector("main").ariaBusy = "true";
            location.hash = route;
        }""",
        f"#/{route}",
    )
    drawn(page)


def drawn(page):
    page.wait_for_selector("main[aria-busy=false]", state="attached")
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
