"""The 12 storage factors from which a lot's fatty acids are estimated."""

from datetime import date
from typing import NamedTuple

import numpy as np

from granaryd.daemon.grain.arrays import Floats

THRESHOLD_C = -8.0  # moulds have been found alive down to this
RECENT_DAYS = 10
SPIKE_DEVIATIONS = 3
LEAST_SPIKE_K = 3.0


class Intake(NamedTuple):
    longitude_deg: float
    latitude_deg: float
    loaded: date
    moisture_pct: float
    ffa_mg_koh_per_100g: float


class StorageFactors(NamedTuple):
    longitude_deg: float
    latitude_deg: float
    initial_moisture_pct: float
    moisture_pct: float
    loaded_month: int
    sampled_month: int
    grain_10d_c: float
    headspace_10d_c: float
    days: int
    grain_degree_days: float
    headspace_degree_days: float
    initial_ffa_mg_koh_per_100g: float


def storage_factors(
    intake: Intake, sampled: date, moisture_pct: float, grain_c: Floats, headspace_c: Floats
) -> StorageFactors:
    """The temperatures are each day's mean from loading to sampling, both included.

    NaN is a day with no reading. Each series needs at least one day that has one.
    """
    days = (sampled - intake.loaded).days
    assert len(grain_c) == len(headspace_c) == days + 1
    grain_c, headspace_c = _mended(grain_c), _mended(headspace_c)
    return StorageFactors(
        intake.longitude_deg,
        intake.latitude_deg,
        intake.moisture_pct,
        moisture_pct,
        intake.loaded.month,
        sampled.month,
        float(grain_c[-RECENT_DAYS:].mean()),
        float(headspace_c[-RECENT_DAYS:].mean()),
        days,
        float(np.maximum(grain_c - THRESHOLD_C, 0).sum()),
        float(np.maximum(headspace_c - THRESHOLD_C, 0).sum()),
        intake.ffa_mg_koh_per_100g,
    )


def _mended(daily_c: Floats) -> Floats:
    """Gaps are bridged by straight lines, and so are lone spikes.

    A spike stands out from the readings on both sides. So a rise that lasts is never removed, and
    nor is the latest reading, which may be the start of one.
    """
    days = np.flatnonzero(np.isfinite(daily_c))
    if len(days) > 2:
        before, read, after = (daily_c[each] for each in (days[:-2], days[1:-1], days[2:]))
        excess_k = read - np.median([before, read, after], axis=0)
        is_spike = abs(excess_k) > max(SPIKE_DEVIATIONS * excess_k.std(), LEAST_SPIKE_K)
        days = np.delete(days, 1 + np.flatnonzero(is_spike))
    return np.interp(np.arange(len(daily_c)), days, daily_c[days])
