"""Pictures of every view of the page, on a simulated depot, at phone and desktop sizes."""

import argparse
import contextlib
import math
import signal
import tempfile
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

from granaryd.daemon.lots.deeds import Close, Level, Result, Seal
from granaryd.sim.gas import GRAIN_RESPONSE, SENSORS
from granaryd.sim.years.year import Plan, simulate
from rig.browser import DESKTOP, PHONE, chromium, drawn, page_url, show
from rig.past import Past, hang
from rig.programs import Mosquitto
from rig.site import Site, smell

DAYS = 120
# These seeds load in autumn.
BINS = {
    "hall": ("Hall 1", 38, Plan("flat", ("sudden",), onset_days=(70, 72)), "paddy", 13.5),
    "silo-a": ("Silo A", 35, Plan("large-silo"), "wheat", 12.0),
    "silo-b": ("Silo B", 1, Plan("small-silo"), "maize", 13.0),
    "east": ("东仓 2 号", 12, Plan("small-silo"), "rapeseed", 8.0),
    "farm": ("Farm bin", 2, Plan("farm"), "barley", 12.5),
    "spare": ("Spare bin", 8, Plan("farm"), "wheat", 12.0),
}
TABS = ("", "/curves", "/forecasts", "/nose", "/lot")
ROUTES = [
    *("", "alerts", "records", "system", "lot/2026-hall", "bin/nowhere"),
    *(f"bin/hall{tab}" for tab in TABS),
    *("bin/silo-a", "bin/silo-b", "bin/silo-b/lot", "bin/east/forecasts", "bin/farm"),
    *(f"bin/spare{tab}" for tab in ("", "/forecasts", "/lot")),
]


def mend(year):
    """A faulty sensor reads as a sound one near it does."""
    faulty = [each.sensor for each in year.faults]
    for sensor in faulty:
        apart_m = abs(year.sensors_m - year.sensors_m[sensor]) @ [1, 1, 100]
        apart_m[faulty] = math.inf
        year.temps_c[:, sensor] = year.temps_c[:, apart_m.argmin()]


def build(site):
    site.top |= {"label": "Simulated depot", "timezone": "Europe/Berlin"}
    years, latest = {}, {name: {} for name in BINS}
    for name, (label, seed, plan, *_) in BINS.items():
        years[name] = year = simulate(seed, replace(plan, days=DAYS, climate="temperate"))
        if name != "hall":
            mend(year)
        places_m = dict(zip(year.names, year.sensors_m.tolist(), strict=True))
        hang(
            site,
            name,
            places_m,
            latest[name],
            year.air,
            "far" if name == "farm" else "cables",
            label=label,
        )
        site.sections[f"bin.{name}"]["sweep_every_s"] = plan.sweep_every_s
    site.nose("main", SENSORS, {"hall": smell(GRAIN_RESPONSE)}, baseline_s=2, sample_s=4)
    site.sections["bin.hall"]["sniff_every_s"] = 3600
    past = Past(site, DAYS)
    for name, (*_, crop, moisture_pct) in BINS.items():
        facts = {"ffa_mg_koh_per_100g": 16.5, "variety": "japonica"} if crop == "paddy" else {}
        past.load(
            f"2026-{name}", name, crop, moisture_pct, mass_t=len(years[name].names) * 12, **facts
        )
    deeds = [
        (40, Result(lot="2026-hall", ffa_mg_koh_per_100g=17.4, moisture_pct=13.4)),
        (90, Result(lot="2026-hall", ffa_mg_koh_per_100g=19.1, depth_m=0.5, insects_per_kg=0)),
        (100, Close(lot="2026-spare", note="Sold to the mill")),
        (110, Level(lot="2026-silo-a", level_m=1.0, centre_level_m=3.5)),
        (117, Seal(bin="silo-b", days=10)),
    ]
    for day, name, row in sorted((d, k, n) for k, y in years.items() for n, d in enumerate(y.day)):
        year = years[name]
        latest[name] |= zip(year.names, year.temps_c[row].tolist(), strict=True)
        latest[name] |= {key: float(each[row]) for key, each in year.air.items()}
        past.read(float(day), name, latest[name])
        if deeds and deeds[0][0] <= day:
            past.enter(deeds.pop(0)[1])
        if name == "hall" and row % 8 == 0:
            past.sniff(GRAIN_RESPONSE, name)
    past.finish()
    site.lines["far"].unplug()


def shoot(page, folder, size):
    def save(name):
        """In a window as tall as the page, so that nothing sticks to its edge."""
        usual = page.viewport_size
        page.set_viewport_size(usual | {"height": page.evaluate("document.body.scrollHeight")})
        page.screenshot(path=folder / f"{size}-{name.replace('/', '-') or 'glance'}.png")
        page.set_viewport_size(usual)

    for route in ROUTES:
        show(page, route)
        save(route)
    show(page, "bin/hall")
    page.get_by_label("Against expected").check()
    page.get_by_label("Year").check()
    page.wait_for_timeout(1000)
    save("expected")
    show(page, "bin/hall/curves")
    save("year")
    page.get_by_label("Month").check()
    show(page, "bin/spare/lot")
    page.get_by_role("button", name="Load a lot").click()
    save("form")
    page.get_by_role("button", name="Cancel").click()
    show(page, "")


def compose(browser, folder):
    """The README's picture."""
    (page := browser.new_page(viewport={"width": 1700, "height": 1330})).set_content(
        '<body style="margin: 0; display: flex; gap: 15px; padding: 15px; overflow: hidden">'
        + "".join(
            f'<img src="data:image/png;base64,{b64encode((folder / name).read_bytes()).decode()}" '
            'style="height: 1300px; object-fit: none; object-position: top; '
            f'width: {width}px; border-radius: 12px; outline: 1px solid #aaa">'
            for name, width in (("phone-glance.png", 375), ("desktop-expected.png", 1280))
        )
    )
    page.screenshot(path=folder / "page.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--serve", action="store_true", help="take none, and serve until Ctrl-C")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        broker = stack.enter_context(contextlib.closing(Mosquitto(Path(scratch)).start()))
        site = stack.enter_context(contextlib.closing(Site(Path(scratch), broker.url)))
        build(site)
        heard = broker.subscribe()
        url = page_url(daemon := site.run())
        heard.wait("hall/sniff")
        if options.serve:
            print(url, site.folder, flush=True)
            signal.pause()
        browser = stack.enter_context(chromium())
        sizes = {"phone": PHONE, "desktop": DESKTOP, "dark": PHONE | {"color_scheme": "dark"}}
        pages = {size: browser.new_page(**each) for size, each in sizes.items()}
        pages["colour-blind"] = page = browser.new_page(**PHONE)
        eyes = page.context.new_cdp_session(page)
        eyes.send("Emulation.setEmulatedVisionDeficiency", {"type": "deuteranopia"})
        for size, page in pages.items():
            page.goto(url)
            drawn(page)
            shoot(page, options.folder, size)
        compose(browser, options.folder)
        daemon.stop()
        for size, page in pages.items():
            page.get_by_text("No contact with").wait_for()
            page.screenshot(path=options.folder / f"{size}-lost.png", full_page=True)


if __name__ == "__main__":
    main()
