"""The forecasts' figures: the depot's outlook, simulated laboratory results, and the cost."""

import contextlib
import json
import tempfile
import time
from datetime import UTC
from pathlib import Path

import numpy as np

from granaryd.daemon.files.layout import read_layout
from granaryd.daemon.files.log import open_log
from granaryd.daemon.lots.deeds import Load, Result
from granaryd.daemon.records import Day, Update
from granaryd.daemon.replay import Setting, replay_log
from rig.lab_trial import JUDGED_DAY, lab_trial
from rig.programs import Mosquitto, granaryd
from rig.recordings import DATA
from rig.site import Site
from rig.storage import DAY_S
from rig.timeline import Timeline

FIRST_TEST_DAY = "2016-07-15"
LOTS = 2000
TRIAL_SEED = 2  # 0, 1 and 5 were seen while the bounds were being set


def depot_errors_k(folder):
    """By days ahead: of the published outlook, of no change, and of the same day last year."""
    layout, made = read_layout(folder / "layout.csv", needs_source=False), {}
    with open_log(folder / "log.csv.gz", layout, UTC, None) as log:
        for update in replay_log(log, layout, Setting("soybean", zone=UTC)):
            if found := update.retained.get("bin/prediction/storage_life"):
                made[np.datetime64(found["time"][:10])] = found

    def temps_c(answer):
        return np.array([each["temp_c"] for each in answer["layers"]])

    errors_k = {}
    year = np.timedelta64(365, "D")
    for number, days in enumerate(np.array([30, 90], "timedelta64[D]")):
        rows = [
            abs(temps_c(made[day + days]) - [temps_c(each) for each in guesses])
            for day, found in made.items()
            if day >= np.datetime64(FIRST_TEST_DAY)
            and {day + days, day + days - year} <= made.keys()
            for guesses in [(found["outlook"][number], found, made[day + days - year])]
        ]
        errors_k[days.item().days] = np.mean(rows, axis=(0, 2)).tolist()
    return errors_k


def timed(work):
    start_s = time.perf_counter()
    work()
    return time.perf_counter() - start_s


def cost(folder, sensors, days):
    """A lot of paddy that has lain so long, with a result each month."""
    (folder / "broker").mkdir()
    broker = Mosquitto(folder / "broker").start()
    with contextlib.closing(broker), contextlib.closing(Site(folder, broker.url)) as site:
        names = [f"S{n}" for n in range(sensors)]
        site.bin("north", "cables", dict.fromkeys(names, 15.0), sweep_every_s=600)
        line, random = Timeline(site, step_s=0, start_s=time.time()), np.random.default_rng(0)
        today, update = int(time.time() // DAY_S), Update()
        for day in range(today - days, today):
            means_c = random.normal(12 + 8 * np.sin(day / 58), 1, sensors).astype(np.float32)
            update.days.append(Day("north", day, tuple(names), means_c))
        line.store.commit(update)
        facts = {"crop": "paddy", "moisture_pct": 13, "ffa_mg_koh_per_100g": 15}
        first_s = (today - days) * DAY_S
        deeds = [Load(lot="x", bin="north", at_s=first_s, harvested_s=first_s, **facts)] + [
            Result(
                lot="x", at_s=first_s + n * DAY_S, depth_m=n % 8, ffa_mg_koh_per_100g=15 + n / 200
            )
            for n in range(30, days, 30)
        ]
        line._commit(line.monitor.record(deeds, "bench", line._now()))
        daily_s = min(
            timed(lambda: line.monitor.forecast(line._now(), ["north"])) for _ in range(9)
        )
        line.store.close()
        heard, config = broker.subscribe(), ("--config", site.write())
        start_s = timed(lambda: (site.run(), heard.wait("north/sweep")))
        commands = {
            "forecast": ("forecast",),
            "lab add": ("lab", "add", "x", "--ffa", 24),
            "lot show": ("lot", "show", "x"),
            "lab export": ("lab", "export", "ffa", "--out", folder / "ffa.csv"),
        }
        seconds = {
            k: timed(lambda v=v: granaryd(*v, *config, check=True)) for k, v in commands.items()
        }
        size = len(json.dumps(heard.wait("north/prediction/ffa")))
    figures = ", ".join(f"{name} {each:.2f} s" for name, each in seconds.items())
    print(
        f"{sensors} sensors, {days} days: a daily forecast {1000 * daily_s:.1f} ms, start to first "
        f"sweep {start_s:.2f} s, {figures}; a message has {size} bytes"
    )


def main():
    if (DATA / "depot").is_dir():
        for days, (ours, same, last_year) in depot_errors_k(DATA / "depot").items():
            print(
                f"Depot, {days} days: {ours:.2f} K; no change {same:.2f}; last year {last_year:.2f}"
            )
    for noisy_intake in (True, False):
        for day in (JUDGED_DAY, JUDGED_DAY - 180):
            without, fed, covered = lab_trial(LOTS, TRIAL_SEED, noisy_intake, day)
            print(
                f"{'Noisy' if noisy_intake else 'Exact'} first value, asked on day {day}: error "
                f"{without:.2f} without results and {fed:.2f} with; bounds cover {covered:.1%}"
            )
    for sensors, days in ((16, 90), (416, 5 * 365)):
        with tempfile.TemporaryDirectory() as folder:
            cost(Path(folder), sensors, days)


if __name__ == "__main__":
    main()
