"""A lot's future, along a few tracks: each layer's mean, and the places that may be the worst."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from granaryd.daemon.forecast.conditions import MOST_DOUBT_K
from granaryd.daemon.forecast.course import Course
from granaryd.daemon.forecast.paces import ABOVE, BELOW, HIGH, USUAL, Conditions
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.outlook import layer_outlook

YEAR_DAYS = 365
FOLLOWED_DAYS = np.array(
    [0, 1, 3, 6, *range(10, 60, 5), *range(60, 360, 10), *range(365, 730, 30), 730], float
)
# Later years are taken to be like the second.
LATER_YEARS = np.arange(1, 9)
AHEAD_DAYS = np.concatenate([FOLLOWED_DAYS, FOLLOWED_DAYS[-1] + YEAR_DAYS * LATER_YEARS])
EXCESS_FADES_DAYS = 120  # a warm place stays so for weeks, but a sunlit wall is cold in winter
# The errors of the outlook and of a model seldom both reach their bounds.
SPREAD_SHARE = 0.5
MOST_SEASON_DOUBT_K = 4.0  # a wider spread is the chance of a fan, which only cools
# With more than this share of the harm from beyond its range, a model has no answer.
MOST_OUTSIDE_SHARE = 0.25


class Sums(NamedTuple):
    """By step and track, and `totals` by channel too."""

    totals: Floats
    above: Flags
    below: Flags


class Prospect:
    """The tracks are first the layers, from the top, and then single places."""

    def __init__(self, course: Course, earlier_air_c: Floats, latitude_deg: float) -> None:
        """`earlier_air_c` has the columns of the course's air, for the days before the loading."""
        self.course, bed = course, course.wear.bed
        self.layers = bed.bulk.layers(bed.holds)
        self.places = self._suspects()
        self.layer_of = np.concatenate([self.layers, bed.bulk.layer_of[self.places]])
        self.columns = np.searchsorted(self.layers, self.layer_of)  # of each track's layer
        self.now = Conditions(*map(self._by_track, course.latest))
        ambient_c, headspace_c = np.concatenate([earlier_air_c, course.series.air_c]).T
        self._air_c = headspace_c if np.isnan(ambient_c).all() else ambient_c
        self._latitude_deg = latitude_deg
        depths_m = bed.bulk.layer_depths_m[self.layers] - course.surface.level_m
        now_c = self.now.temp_c[: len(self.layers)]
        self.layers_c, self.spread_k = self.outlook(
            course.series.read_c[:, self.layers], now_c, np.maximum(depths_m, 0)
        )
        fading = np.exp(-((FOLLOWED_DAYS / EXCESS_FADES_DAYS) ** 2))[:, None]
        excess_k = self.now.temp_c - now_c[self.columns]
        self.temp_c = self.layers_c[:, self.columns] + fading * excess_k
        doubt_k = np.minimum(SPREAD_SHARE * self.spread_k[:, self.columns], MOST_SEASON_DOUBT_K)
        doubt_k = np.maximum(doubt_k, self.now.doubt_k)
        _, moisture_pct, _, doubt_pct = np.broadcast_arrays(self.temp_c, *self.now[1:])
        self._ahead = Conditions(self.temp_c, moisture_pct, doubt_k, doubt_pct)

    def outlook(self, read_c: Floats, now_c: Floats, depths_m: Floats) -> tuple[Floats, Floats]:
        """`now_c` stands in for a series that was never read."""
        is_unread = np.isnan(read_c).all(axis=0)
        read_c = np.vstack([read_c[:-1], np.where(is_unread, now_c, read_c[-1])])
        mean_c, spread_k = layer_outlook(
            int(self.course.day), read_c, self._air_c, depths_m, self._latitude_deg, FOLLOWED_DAYS
        )
        return mean_c, np.where(is_unread, MOST_DOUBT_K, spread_k)

    def sums(self, name: str) -> Sums:
        pace, wear = self.course.paces[name], self.course.wear
        rates = pace.rates(self._ahead)
        gains = (rates[1:] + rates[:-1]) / 2 * np.diff(FOLLOWED_DAYS)[:, None, None]
        totals = np.cumsum([self._by_track(wear.totals[name]), *gains], axis=0)
        yearly = totals[-1] - totals[np.searchsorted(FOLLOWED_DAYS, YEAR_DAYS)]
        totals = np.concatenate([totals, totals[-1] + LATER_YEARS[:, None, None] * yearly])
        outside = np.array(pace.outside(self.temp_c, self._ahead.moisture_pct), np.bool_)
        outside[:, 0] = pace.outside(self.now.temp_c, self.now.moisture_pct)
        above, below = np.pad(outside, ((0, 0), (0, len(LATER_YEARS)), (0, 0)), "edge")
        most = MOST_OUTSIDE_SHARE * totals[..., HIGH]
        return Sums(
            totals, above | (totals[..., ABOVE] > most), below | (totals[..., BELOW] > most)
        )

    def _by_track(self, values: Floats) -> Floats:
        bed = self.course.wear.bed
        means = bed.bulk.layer_means(values.T, bed.holds).T
        return np.concatenate([means[self.layers], values[self.places]])

    def _suspects(self) -> NDArray[np.intp]:
        """In each layer the warmest place, the wettest, and the most worn in each way."""
        wear, now = self.course.wear, self.course.latest
        badness = np.array(
            [now.temp_c, now.moisture_pct, *(each[:, USUAL] for each in wear.totals.values())]
        )
        is_in = wear.bed.holds & (wear.bed.bulk.layer_of == np.array(self.layers)[:, None])
        return np.unique(np.where(is_in[:, None], badness, -np.inf).argmax(axis=-1))
