"""How far a smell lies from a bin's own past, once the weather and drift have had their due.

A row is a time in days, then AIR_COLUMNS readings of the air (NaN if missing), then each channel's
response. Wind, humidity and warmth each move all channels together, in ways that the past shows.
A new smell moves them in another way, which a Mahalanobis distance brings out.
"""

from typing import NamedTuple

import numpy as np

from granaryd.daemon.nose.sniff import Floats

AIR_COLUMNS = 4
DAY, AIR, RESPONSES = 0, slice(1, 1 + AIR_COLUMNS), slice(1 + AIR_COLUMNS, None)
# Of headspace °C, its % RH, and the same outdoors: a change that the fit should take seriously.
AIR_SCALES = np.array([2.0, 5.0, 2.0, 5.0])

# A smell that creeps into the recent past still stands out against an older one.
LAGS_DAYS = (3, 10, 25, 60, 120)
WINDOW_DAYS = 30
LEAST_DAYS = 5
LEAST_ROWS = 6
ROWS_FOR_A_SOUND_FIT = 30
SPREAD_DOUBLES_DAYS = 70  # drift and the seasons make an older past less sure
TUNED_CHANNELS = 8  # chance alone adds to the distance with each further channel

# Standard deviations that even the steadiest past allows: shares of a response, or of ln(R).
STRENGTH_SPREAD = 0.1
SCATTER = 0.01
NOISE_LOG = 0.003
DAMP_LOG = 0.03


class Comparison(NamedTuple):
    gain_score: float  # the score if the smell has grown, or else 0; comparisons sort by it
    score: float  # in standard deviations
    strength: float  # 1 is as strong as usual
    excess: list[float]  # of each channel's response over what was expected
    age_days: float  # of the past that it is compared with


def compare(past: Floats, row: Floats, day: float) -> list[Comparison]:
    """With each stretch of the past that lies far enough before `day`, the latest first."""
    comparisons, days = [], past[:, DAY]
    if len(past) < LEAST_ROWS:
        return []
    first_end = max(LEAST_ROWS, int(days.searchsorted(days[0] + LEAST_DAYS)) + 1)
    ends = [int(days.searchsorted(day - lag_days, "right")) for lag_days in LAGS_DAYS]
    if ends[0] < first_end:
        return []
    for end in dict.fromkeys(max(end, first_end) for end in ends):
        start = min(int(days.searchsorted(days[end - 1] - WINDOW_DAYS)), end - LEAST_ROWS)
        comparisons.append(_compare(past[start:end], row, day))
    return comparisons


def _compare(past: Floats, row: Floats, day: float) -> Comparison:
    count, mean = len(past), past[:, RESPONSES].mean(axis=0)
    air, air_now = _air_anomalies(past[:, AIR], row[AIR])
    inverse = np.linalg.inv(air.T @ air + np.eye(AIR_COLUMNS))
    slopes = inverse @ air.T @ (past[:, RESPONSES] - mean)
    residuals = past[:, RESPONSES] - mean - air @ slopes
    excess = row[RESPONSES] - mean - air_now @ slopes
    # A short past, or weather unlike any in it, makes the expectation less sure.
    doubt = 1 + ROWS_FOR_A_SOUND_FIT / count + air_now @ inverse @ air_now
    age_days = day - past[:, DAY].mean()
    size = np.sqrt((past[:, RESPONSES] ** 2).mean(axis=0))
    covariance = (
        residuals.T @ residuals / count
        + np.diag((SCATTER * size) ** 2 + NOISE_LOG**2)
        + np.outer(mean, mean) * STRENGTH_SPREAD**2
        + DAMP_LOG**2
    ) * (doubt * (1 + age_days / SPREAD_DOUBLES_DAYS) ** 2)
    square = excess @ np.linalg.solve(covariance, excess)
    fewer_by = TUNED_CHANNELS / len(mean)
    score = float(np.sqrt(square * min(fewer_by, np.sqrt(fewer_by))))
    # Less response than expected shows tired sensors or thinner air, and not a new gas.
    gain_score = score if excess @ mean > 0 else 0.0
    strength = np.linalg.norm(row[RESPONSES]) / np.linalg.norm(size)
    return Comparison(gain_score, score, float(strength), excess.tolist(), float(age_days))


def _air_anomalies(past: Floats, now: Floats) -> tuple[Floats, Floats]:
    """A reading that is missing counts as usual, and its effect then shows as scatter."""
    is_known = ~np.isnan(past) & ~np.isnan(now)
    mean = np.where(is_known, past, 0).sum(axis=0) / np.maximum(1, is_known.sum(axis=0))
    return (
        np.where(is_known, past - mean, 0) / AIR_SCALES,
        np.where(is_known.any(axis=0), now - mean, 0) / AIR_SCALES,
    )
