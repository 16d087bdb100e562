"""What the storekeeper does in a year: running fans, topping up and drawing off."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from granaryd.sim.years.climate import Climate
from granaryd.sim.years.stores import Floats

Event = tuple[float, str]  # days since loading, and what happened
HAS_FAN_CHANCE = 0.8
WARM_AIR_CHANCE = 0.3
TOP_UP_CHANCE = DRAW_OFF_CHANCE = 0.25
COOLING_STEP_K = 6.0  # the air must be this much below the grain before a fan is worth running
MOST_COOLINGS = 3
COLDEST_FAN_AIR_C = -7.0


@dataclass(frozen=True)
class FanRun:
    start_day: float
    days: float
    passes: float  # how many times over the front would cross the whole depth
    is_warm: bool  # headspace air drawn downwards, rather than outdoor air blown upwards

    def is_on(self, day: Floats) -> NDArray[np.bool_]:
        return (day >= self.start_day) & (day < self.start_day + self.days)


@dataclass(frozen=True)
class Handling:
    load_c: float
    fan_runs: list[FanRun]
    levels_m: tuple[float, float]  # the surface's depth below the full line, before and after
    move_day: float
    top_up_c: float

    def level_m(self, day: Floats) -> Floats:
        return np.where(day < self.move_day, *self.levels_m)

    def fan(self, day: Floats) -> Floats:
        return sum((run.is_on(day).astype(float) for run in self.fan_runs), np.zeros(len(day)))

    def events(self) -> list[Event]:
        events = [
            (run.start_day, f"fan, {'warm' if run.is_warm else 'cooling'}, {run.days:g} days")
            for run in self.fan_runs
        ]
        before_m, after_m = self.levels_m
        if after_m < before_m:
            events.append((self.move_day, f"load of {before_m:g} m at {self.top_up_c:.1f} °C"))
        if after_m > before_m:
            events.append((self.move_day, f"drawn off to {after_m:g} m"))
        return events


def draw_handling(
    random: np.random.Generator, climate: Climate, height_m: float, days: int
) -> Handling:
    air_c = climate.mean_air_c(np.arange(days, dtype=float))
    load_c = float(np.clip(air_c[:10].mean() + random.uniform(0, 7), 5, 30))
    moved_m = round(4 * height_m * random.uniform(0.15, 0.35)) / 4
    move_day = int(random.uniform(0.05, 0.9) * days)
    chance, levels_m = random.random(), (0.0, 0.0)
    if chance < TOP_UP_CHANCE:
        levels_m = (moved_m, 0.0)
    elif chance < TOP_UP_CHANCE + DRAW_OFF_CHANCE:
        levels_m = (0.0, moved_m)
    top_up_c = min(max(load_c, air_c[move_day]) + random.uniform(3, 8), 33.0)
    runs = _fan_runs(random, air_c, load_c) if random.random() < HAS_FAN_CHANCE else []
    return Handling(load_c, runs, levels_m, move_day + 0.5, top_up_c)


def _fan_runs(random: np.random.Generator, air_c: Floats, grain_c: float) -> list[FanRun]:
    """Cools in steps as the weather allows, and perhaps once runs the fan in the wrong weather."""
    runs: list[FanRun] = []
    coolings, warmings = MOST_COOLINGS, int(random.random() < WARM_AIR_CHANCE)
    day = int(random.integers(2, 30))
    while day < len(air_c):
        week_c = air_c[day : day + 7].mean()
        cools = coolings > 0 and COLDEST_FAN_AIR_C < week_c < grain_c - COOLING_STEP_K
        warms = warmings > 0 and week_c > grain_c + 2 and random.random() < 0.15
        if cools or warms:
            passes = random.uniform(0.3, 0.8) if warms else random.uniform(0.7, 1.5)
            runs.append(FanRun(day + 0.75, int(random.integers(4, 13)), passes, bool(warms)))
            coolings, warmings, grain_c = coolings - int(cools), warmings - int(warms), week_c
            day += 20
        day += int(random.integers(2, 10))
    return runs
