"""The cases of the early-warning benchmark.

A case is a list of named runs. A run is given an empty folder, and returns the folder that holds
its layout and log, and its record.
"""

import itertools
import os
from functools import partial
from pathlib import Path

from heat_sources import faint_source_k, pocket_k, with_sources
from records import DAY_S, nearest_cable, ordinary_logger, read_record, write_record

from granaryd.sim.years import STORE_KINDS, Plan, simulate, write_year

DATA = Path(os.environ.get("GRANARYD_DATA", "../shared/data"))
FIRST_SEED = 1000  # lower seeds are for tuning
LOGGERS_A_SEASON = 3
DEPOT_RUNS = 15
MIXED_YEARS = 40
SPOTS_A_YEAR = {"farm": 1, "small-silo": 1, "large-silo": 2, "flat": 4}
# The larger the store, the longer its shortest period, to keep the run short.
SHORTEST_PERIOD_S = {"farm": 60, "small-silo": 600, "large-silo": 1200, "flat": 1800}


def as_it_is(source, _scratch):
    return source, read_record(source)


def altered(source, change, argument, scratch):
    record = change(read_record(source), argument)
    write_record(record, scratch)
    return scratch, record


def simulated(seed, plan, scratch):
    write_year(simulate(seed, plan), scratch)
    return scratch, read_record(scratch)


def cable_of_spot(record, index):
    return nearest_cable(record, record.spots[index])


def season_folders():
    return sorted(path for path in (DATA / "seasons").iterdir() if path.is_dir())


def seasons():
    return [(folder.name, partial(as_it_is, folder)) for folder in season_folders()]


def logger():
    return [
        (f"{folder.name}, seed {seed}", partial(altered, folder, ordinary_logger, seed))
        for seed, folder in enumerate(season_folders() * LOGGERS_A_SEASON, FIRST_SEED)
    ]


def cable():
    return [
        (f"{folder.name}, spot {index}", partial(altered, folder, cable_of_spot, index))
        for folder in season_folders()
        for index in range(len(read_record(folder).spots))
    ]


def depot():
    return [("depot", partial(as_it_is, DATA / "depot"))]


def depot_with(source_k):
    change = partial(with_sources, source_k)
    return [
        (f"depot, seed {seed}", partial(altered, DATA / "depot", change, seed))
        for seed in range(FIRST_SEED, FIRST_SEED + DEPOT_RUNS)
    ]


def runs_of(plans, first_seed):
    return [
        (
            f"{plan.store} every {plan.sweep_every_s} s, seed {seed}",
            partial(simulated, seed, plan),
        )
        for seed, plan in enumerate(plans, first_seed)
    ]


def mixed(first_seed, spot="sudden", stores=STORE_KINDS, has_air=True, sweep_every_s=6 * 3600):
    """A fifth of the years have no spot, a third a drifting sensor, and half a fan column."""
    plans = [
        Plan(
            store,
            (spot,) * SPOTS_A_YEAR[store] if year % 5 else (),
            sweep_every_s=sweep_every_s,
            has_air=has_air,
            has_fan_column=has_air and year % 8 < 4,
            has_drifting_sensor=year % 3 == 0,
        )
        for year, store in zip(range(MIXED_YEARS), itertools.cycle(stores))
    ]
    return runs_of(plans, first_seed)


def fast():
    """Half start in a lot's first three weeks. Each record ends three weeks after the latest."""
    plans = [
        Plan(
            store,
            ("fast",) * SPOTS_A_YEAR[store],
            onset_days=onset_days,
            days=onset_days[1] + 21,
            sweep_every_s=period_s,
        )
        for store in STORE_KINDS
        for period_s in (SHORTEST_PERIOD_S[store], 3600, 6 * 3600, DAY_S, 7 * DAY_S)
        for onset_days in ((0, 3), (3, 21), (21, 45), (45, 90 if period_s < 3600 else 300))
    ]
    return runs_of(plans, FIRST_SEED + 300)


# `weekly` and `no-air` are the years of `fresh`, so that the three can be compared.
CASES = {
    "seasons": seasons,
    "logger": logger,
    "cable": cable,
    "depot": depot,
    "depot-pockets": partial(depot_with, pocket_k),
    "depot-faint": partial(depot_with, faint_source_k),
    "fresh": partial(mixed, FIRST_SEED),
    "slow": partial(mixed, FIRST_SEED + 100, spot="slow"),
    "farm": partial(mixed, FIRST_SEED + 200, stores=["farm"]),
    "weekly": partial(mixed, FIRST_SEED, sweep_every_s=7 * DAY_S),
    "no-air": partial(mixed, FIRST_SEED, has_air=False),
    "fast": fast,
}
