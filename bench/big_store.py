"""Fills a folder with a simulated warehouse: five years of 416 sensors, swept every 10 minutes.

Every 36th sweep goes through the monitor, which raises the alerts and makes the forecasts. Each
summer has a hot spot, and each year a gap. There is a sniff an hour, cut to 3 s to spare the disk.
"""

import argparse
import contextlib
from dataclasses import replace
from pathlib import Path
from random import gauss

import numpy as np

from granaryd.daemon.lots.deeds import Result
from granaryd.daemon.records import Event, Moment, Update
from granaryd.sim.gas import GRAIN_RESPONSE, SENSORS
from rig.past import Past, hang
from rig.site import Site, smell
from rig.storage import DAY_S

SWEEPS_A_DAY, JUDGED_EVERY, SNIFF_EVERY = 144, 36, 6
PLACES_M = {
    f"C{8 * x + y + 1:03}-{z + 1}": (1 + 4.75 * x, 1 + 2.5 * y, 0.4 + 1.7 * z)
    for x in range(13)
    for y in range(8)
    for z in range(4)
}
AIR = ("ambient_c", "ambient_rh_pct", "headspace_c", "headspace_rh_pct", "fan")
COLUMNS = (*PLACES_M, *AIR)
_X, _Y, _DEPTH = np.array(list(PLACES_M.values())).T
_INSIDE_M = np.min([_X, 59 - _X, _Y, 19.5 - _Y, _DEPTH], axis=0)
_SPOT = np.exp(-(((_X - 30) ** 2 + (_Y - 8) ** 2 + (_DEPTH - 2.5) ** 2) / 6))


def readings(day, random):
    season = 2 * np.pi * day / 365
    grain_c = 13 + 11 * np.exp(-_INSIDE_M / 3) * np.sin(season - _INSIDE_M / 3)
    grain_c += _SPOT * np.interp(day % 365, [100, 150, 170], [0, 12, 0])
    air_c = 13 + 13 * np.sin(season) + 4 * np.sin(2 * np.pi * day) + 2 * np.sin(day)
    fan = 230 < day % 365 < 245 and day % 1 > 0.5
    grain_c = (16 * random.normal(grain_c, 0.03)).round() / 16
    values = np.r_[grain_c, air_c, 70, air_c + 2, 55, fan].round(2)
    return dict(zip(COLUMNS, values.tolist(), strict=True))


class Jittery(dict):
    """Each reading of the grain is off by a step now and then, as a real sensor's is."""

    def __getitem__(self, column):
        return super().__getitem__(column) + (column in PLACES_M) * round(gauss(0, 0.5)) / 16


def build(site, days=5 * 365, unsent_days=0, is_clock_trusted=True):
    """Gives the simulated nose. The last `unsent_days` are all judged, and stay in the outbox."""
    random, latest = np.random.default_rng(0), Jittery()
    site.top |= {"timezone": "Asia/Shanghai", "label": "Simulated warehouse"}
    hang(site, "north", PLACES_M, latest, AIR, sweep_every_s=600)
    timing = {"baseline_s": 10, "sample_s": 40}
    nose = site.nose("main", SENSORS, {"north": smell(GRAIN_RESPONSE)}, **timing)
    past = Past(site, days)
    past.clock_trusted = is_clock_trusted
    past.load("A", "north", "paddy", 13.0, ffa_mg_koh_per_100g=15, mass_t=4000)
    seen = []
    commit, past.store.commit = past.store.commit, lambda each: seen.append(each) or commit(each)
    past.sniff(GRAIN_RESPONSE)
    (sniff, *_), past.store.commit, between = seen[0].events, commit, Update()
    for number in range(days * SWEEPS_A_DAY):
        day = number / SWEEPS_A_DAY
        if 300 < day % 365 < 304:
            continue
        latest |= readings(day, random)
        now = Moment(day * DAY_S, past.wall_offset_s + day * DAY_S, True)
        if number % SNIFF_EVERY == 1:
            between.events.append(replace(sniff, moment=now, payload=sniff.payload | now.stamp()))
        is_sent = day < days - unsent_days
        if number % JUDGED_EVERY and is_sent:
            between.events.append(Event("north", "sweep", now, {"faults": {}}, latest.copy()))
            continue
        commit(between)
        between = Update()
        past.read(day, "north", latest)
        if is_sent:
            past.store.confirm(2**62, ())
        if day % 90 == 89:
            past.enter(Result(lot="A", ffa_mg_koh_per_100g=round(15 + day / 200, 1)))
    commit(between)
    commit(past.monitor.save())
    if not unsent_days:
        past.store.confirm(2**62, ())
    past.store.close()
    return nose


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    (folder := parser.parse_args().folder).mkdir()
    with contextlib.closing(Site(folder)) as site:
        build(site)


if __name__ == "__main__":
    main()
