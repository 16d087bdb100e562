"""A site model's inputs, from a lot's course. The daemon and `lab export` both take them here."""

import math
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from granaryd.daemon.config.schema import Config
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.forecast.course import Course
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.moisture import water_activity
from granaryd.daemon.grain.storage_factors import Intake, storage_factors
from granaryd.daemon.lots.deeds import Measured

DAY_0 = date(1970, 1, 1)
INTAKE_S = 14 * DAY_S


class Whereabouts(NamedTuple):
    """NaN for what is not known."""

    longitude_deg: float
    latitude_deg: float

    @classmethod
    def of(cls, config: Config) -> Whereabouts:
        return cls(*np.array([config.top.longitude_deg, config.top.latitude_deg], float).tolist())


class Track(NamedTuple):
    """Daily means from the loading to the day in question. The headspace may have gaps."""

    temp_c: Floats
    moisture_pct: Floats
    headspace_c: Floats

    def first(self, days: int) -> Track:
        return Track(*(each[:days] for each in self))


def past_track(course: Course, layer: int | None) -> Track:
    """Of the whole lot if `layer` is None, and for days on which that layer held no grain."""
    _, *by_layer, air_c = course.series
    means = [np.nanmean(each, axis=1) for each in by_layer]
    if layer is not None:
        owns = (each[:, layer] for each in by_layer)
        means = [np.where(np.isnan(own), mean, own) for own, mean in zip(owns, means, strict=True)]
    return Track(means[0], means[1], air_c[:, 1])


def site_inputs(task: str, course: Course, track: Track, where: Whereabouts) -> dict[str, float]:
    """By the columns of the task's table, with NaN for what is not known."""
    days = len(track.temp_c) - 1
    if task == "ffa":
        return _factors(course, track, where)
    if task == "phytosterol":
        isotherm, activity = course.crop.isotherm, math.nan
        if isotherm:
            activity = float(water_activity(isotherm, track.temp_c, track.moisture_pct).mean())
        return {"water_activity": activity, "temp_c": float(track.temp_c.mean()), "days": days}
    since = min(int(course.wear.cleansed_day) - course.first_day, days)
    sugar_pct = course.wear.sugar_pct
    return {
        "days": days - since,
        "sugar_pct": math.nan if sugar_pct is None else sugar_pct,
        "moisture_pct": float(track.moisture_pct[since:].mean()),
        "temp_c": float(track.temp_c[since:].mean()),
    }


def first_value(course: Course, key: str) -> float:
    """At intake: given with the loading, or found in a sample of that time."""
    deeds = (deed for _, deed in course.lot.steps if isinstance(deed, Measured))
    early = (each for each in deeds if each.at_s <= course.lot.load.at_s + INTAKE_S)
    return next((value for each in early if (value := getattr(each, key)) is not None), math.nan)


def _factors(course: Course, track: Track, where: Whereabouts) -> dict[str, float]:
    loaded = DAY_0 + timedelta(course.first_day)
    first = (first_value(course, key) for key in ("moisture_pct", "ffa_mg_koh_per_100g"))
    is_read = np.isfinite(track.headspace_c).any()
    factors = storage_factors(
        Intake(where.longitude_deg, where.latitude_deg, loaded, *first),
        loaded + timedelta(len(track.temp_c) - 1),
        float(track.moisture_pct[-1]),
        track.temp_c,
        track.headspace_c if is_read else track.temp_c,
    )._asdict()
    return {k: each if is_read or "headspace" not in k else math.nan for k, each in factors.items()}
