"""A site's yearly wave of air temperature: guessed from its latitude, then learnt from readings."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from granaryd.daemon.grain.arrays import Floats

YEAR_DAYS = 365.2425
RADIANS_A_DAY = math.tau / YEAR_DAYS
WARMEST_DAY_IN_NORTH = 201
ROOF_GAIN_K = 1.5  # the sun keeps a store this much above the air
SPELL_DAYS = 5  # readings within one spell of weather count as one
SPELL_K = 3.0  # how far a spell strays from the season
STAND_IN_K = 4.0  # likewise for grain that stands in for the air
STAND_IN_DAYS = 180
TIMING_DOUBT_K = 1.0  # of the wave a quarter of a year out of step: seasons are punctual
MEAN_DOUBT_K = 4.0  # of the yearly mean that a latitude suggests
UNKNOWN_SWING_K = 11.0
CLEAR_SEASON_DEVIATIONS = (1.0, 3.0)  # with no latitude: from no sign of a season to a sure one


class Season(NamedTuple):
    """Its methods take days since 1970."""

    mean_c: float
    wave_k: complex  # the real part is how far northern midsummer lies above the mean
    doubt_k: float  # that part's standard error
    sureness: float  # from 0 to 1, that the site has this season at all

    def lagged_c(self, day: Floats, lag_days: Floats | float = 0.0) -> Floats:
        """The usual temperature of what follows the air with this time constant."""
        return self.mean_c + (self.wave_k / (1 + 1j * RADIANS_A_DAY * lag_days) * _turn(day)).real

    def coldest_c(self, today: int, within_days: Floats) -> Floats:
        now = np.array(float(today))
        to_midwinter_days = (math.pi - np.angle(self.wave_k * _turn(now))) / RADIANS_A_DAY
        then = now + np.minimum(within_days, to_midwinter_days)
        return np.minimum(self.lagged_c(now), self.lagged_c(then))

    def filled_c(self, today: int, air_c: Floats) -> Floats:
        """Daily air up to today, with the season's shape on the days not read."""
        usual_c = self.lagged_c(today + np.arange(1.0 - len(air_c), 1))
        is_read = np.isfinite(air_c)
        excess_k = (air_c - usual_c)[is_read].mean() if is_read.any() else 0.0
        return np.where(is_read, air_c, usual_c + excess_k)


def site_season(today: int, air_c: Floats, top_c: Floats, latitude_deg: float) -> Season:
    """From daily means up to today. The top layer stands in where the air was seldom read."""
    air_ago, top_ago = (np.flatnonzero(np.isfinite(each[::-1]))[::-1] for each in (air_c, top_c))
    if len(air_ago) and np.ptp(air_ago) >= min(float(np.ptp(top_ago)), YEAR_DAYS) / 2:
        return _fit(today - 1.0 * air_ago, air_c[-1 - air_ago], SPELL_K, latitude_deg)
    # Over a few months, loading, fans and heating move grain as much as a season does.
    noise_k = STAND_IN_K * max(STAND_IN_DAYS / (np.ptp(top_ago) + 1), 1)
    return _fit(today - 1.0 * top_ago, top_c[-1 - top_ago] - ROOF_GAIN_K, noise_k, latitude_deg)


def despiked(read_c: Floats) -> Floats:
    """The median of each reading and its two nearest."""
    if len(read_c) < 3:
        return read_c
    before_c, after_c = read_c[:-2], read_c[2:]
    inner_c = read_c[1:-1].clip(np.minimum(before_c, after_c), np.maximum(before_c, after_c))
    return np.concatenate([inner_c[:1], inner_c, inner_c[-1:]])


def _fit(days: Floats, air_c: Floats, noise_k: float, latitude_deg: float) -> Season:
    """The wave is fitted to the readings' shape alone, so warmer air never cools a winter."""
    air_c, turns = despiked(air_c), _turn(days)
    # The first reading counts for little, since a lone one may be a night's and not a day's mean.
    weights = np.minimum(np.diff(days, prepend=days[0] - 1) / SPELL_DAYS, 1) / noise_k**2
    shares = weights / weights.sum()
    middle = shares @ turns
    basis = np.array([(turns - middle).real, (middle - turns).imag])
    # Farmland's usual swing. The south is mostly ocean, and its seasons are milder.
    swing_k = float(np.interp(latitude_deg, (-35, -10, 10, 45), (-8, -1.5, 1.5, 13)))
    is_placed = math.isfinite(latitude_deg)
    swing_k, doubt_k = (swing_k, 2 + abs(swing_k) / 5) if is_placed else (0.0, UNKNOWN_SWING_K)
    prior = np.diag([doubt_k**-2, TIMING_DOUBT_K**-2])
    covariance = np.linalg.inv((basis * weights) @ basis.T + prior)
    wave_k = complex(*covariance @ (basis @ (weights * air_c) + prior[0] * swing_k))
    mean_c, doubt_k = float(shares @ air_c - (wave_k * middle).real), math.sqrt(covariance[0, 0])
    if not is_placed:
        sureness = np.interp(abs(wave_k) / doubt_k, CLEAR_SEASON_DEVIATIONS, (0, 1))
        return Season(mean_c, wave_k, doubt_k, float(sureness))
    usual_c = np.interp(abs(latitude_deg), (15, 60), (27, 3))
    variance_k2 = 1 / weights.sum() + (doubt_k * middle.real) ** 2
    mean_c += float((usual_c - mean_c) * variance_k2 / (variance_k2 + MEAN_DOUBT_K**2))
    return Season(mean_c, wave_k, doubt_k, 1.0)


def _turn(day: Floats) -> NDArray[np.complex128]:
    """The year as a unit circle, with 1 at northern midsummer."""
    return np.asarray(np.exp(1j * RADIANS_A_DAY * (day - WARMEST_DAY_IN_NORTH)))
