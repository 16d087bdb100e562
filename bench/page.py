"""The page on five years of 416 sensors: how soon each view is drawn, and what ten browsers cost.

The browsers run on this machine too, at the lowest priority while the ticks are counted.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from big_store import build
from rows.footprint import processes_of, pss_mib

from rig.browser import DESKTOP, PHONE, chromium, drawn, page_url, show
from rig.programs import Mosquitto, cpu_s
from rig.site import Site

ROUTES = ["", "alerts", "records", "lot/A", "system"]
ROUTES += [f"bin/north/{each}" for each in ("grain", "curves", "forecasts", "nose", "lot")]
PERIODS = ("Day", "Week", "Year", "All", "Month")
BROWSERS, RUNS, TARGET_S = 10, 3, 1.0


def timed_s(page, act):
    start_s = time.perf_counter()
    act()
    drawn(page)
    assert not page.locator("main > :first-child > .notice.unsure:only-child").count()
    return time.perf_counter() - start_s


def choose(page, act):
    page.evaluate("document.querySelector('main').ariaBusy = 'true'")
    act()


def draw_times_s(url):
    """The worst of each. A view is timed from its address, in a browser with an empty cache."""
    times_s = {}
    with chromium() as browser:
        for size, route in itertools.product([PHONE, DESKTOP] * RUNS, ROUTES):
            with browser.new_context(**size) as context:
                page = context.new_page()
                acts = {route or "glance": lambda: page.goto(f"{url}#/{route}")}  # noqa: B023
                for name in PERIODS * route.endswith(("grain", "curves")):
                    check = page.get_by_label(name, exact=True).check
                    acts[f"{route}, {name}"] = lambda check=check: choose(page, check)  # noqa: B023
                if route.endswith("grain"):
                    slider = page.get_by_label("Time")
                    acts[f"{route}, slider"] = lambda: choose(page, lambda: slider.fill("200"))  # noqa: B023
                for name, act in acts.items():
                    times_s[name] = max(times_s.get(name, 0), timed_s(page, act))
    return times_s


def browse(url, duration_s):
    """Each goes from view to view without a pause, over all five years. Gives how many."""
    os.nice(19)
    with chromium() as browser:
        pages = [browser.new_context(**PHONE).new_page() for _ in range(BROWSERS)]
        for page in pages:
            page.goto(f"{url}#/bin/north/curves")
            page.get_by_label("All").check()
        end_s, turn = time.monotonic() + duration_s, 0
        while time.monotonic() < end_s:
            for number, page in enumerate(pages):
                page.evaluate(
                    "to => location.hash = to", f"#/{ROUTES[(turn + number) % len(ROUTES)]}"
                )
            for number, page in enumerate(pages):
                show(page, ROUTES[(turn + number) % len(ROUTES)])
            turn += 1
    return turn * BROWSERS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5, help="of browsing")
    duration_s = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        broker = stack.enter_context(contextlib.closing(Mosquitto(Path(folder)).start()))
        site = stack.enter_context(contextlib.closing(Site(Path(folder), broker.url)))
        build(site)
        print(f"The store has {(site.folder / 'state/store.sqlite').stat().st_size / 1e6:.0f} MB.")
        os.sync()
        heard = broker.subscribe()
        url = page_url(daemon := site.run())
        heard.wait("north/sniff", timeout_s=90)
        ours = processes_of(daemon)
        print(f"Before any visit: {pss_mib(ours):.0f} MiB PSS")
        # Apart, since this process plays the ADC.
        apart = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        times_s = apart.submit(draw_times_s, url).result()
        for name, each in times_s.items():
            print(f"{each:5.2f} s  {name}")
        heard.wait("north/sniff", len(heard.payloads("north/sniff")) + 1, timeout_s=90)
        before, before_cpu_s = heard.payloads("health")[-1], cpu_s(ours)
        views = apart.submit(browse, url, duration_s).result()
        used_s = cpu_s(ours) - before_cpu_s
        heard.wait("north/sniff", len(heard.payloads("north/sniff")) + 1, timeout_s=90)
        time.sleep(1)
        after = heard.payloads("health")[-1]
        ticks, missed = (after[key] - before[key] for key in ("ticks", "missed_ticks"))
        print(
            f"{BROWSERS} browsers drew {views} views, at {1000 * used_s / views:.0f} ms of CPU each"
        )
        print(f"Missed {missed} of {ticks} ticks; {pss_mib(ours):.0f} MiB PSS")
        print(f"Over the whole run: missed {after['missed_ticks']} of {after['ticks']} ticks")
    sys.exit(0 if max(times_s.values()) <= TARGET_S and not missed else 1)


if __name__ == "__main__":
    main()
