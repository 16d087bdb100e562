"""Follows each sensor that has left its course, against twins that have not.

A twin is a sound sensor of its layer, or failing those a node of a rod, whose past was most like
its own. Nothing here adapts to the sensor, so however slow its rise, it never becomes normal.
"""

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.heat.history import STIRRED_FROM_K, History
from granaryd.daemon.grain.heat.places import Places
from granaryd.daemon.grain.heat.rods import AIR_RODS, NODES_M
from granaryd.daemon.grain.heat.verdicts import Sign

TWINS, LEAST_TWINS, SPARE_TWINS = 5, 3, 15
LEAST_ROWS_TO_MATCH = 5
TRAIL_DAYS = 45
RATE_DAYS = 7
NEWS_K, NEWS_SHARE = 2.0, 0.25


class Departure(Struct):
    onset_day: float
    twins: list[str]  # the most alike first
    node: tuple[int, int]
    daily_excess_k: float  # as of the latest daily mean, whether read or filled in
    trail: list[tuple[float, float]]  # days and excesses, only as they were read
    peak_k: float
    is_warm: bool
    drift_k_day: float = 0.0
    above_twins_k: float = 0.0
    evident_day: float = 0.0  # when the evidence of a rise or fall last stood out

    @classmethod
    def of(
        cls, sign: Sign, day: float, temp_c: float, history: History, places: Places
    ) -> Departure:
        """`temp_c` is the reading that gave the sign."""
        onset_day, depth_m = day - sign.age_days, places.depths_m[sign.sensor]
        rows = max(int(np.searchsorted(history.days, onset_day)), 1)
        layer = np.setdiff1d(places.layer_of(depth_m), sign.sensor)
        nodes = np.flatnonzero(depth_m + NODES_M[2] >= NODES_M)
        if rows < LEAST_ROWS_TO_MATCH:
            unlikeness, node = places.distances_m(sign.sensor)[layer], (1, int(nodes[-1]))
        else:
            unlikeness = history.unlikeness_k(sign.sensor, layer, rows)
            own_k = history.changes_k[:rows, [sign.sensor]].cumsum(axis=0)
            rods_c = history.rods.temps_c[:rows, :AIR_RODS, nodes]
            misfits_k = np.diff(rods_c - own_k[:, None], axis=0)[-60:].std(axis=0)
            node = divmod(int(misfits_k.argmin()), len(nodes))
        return cls(
            onset_day,
            [places.names[each] for each in layer[np.argsort(unlikeness)[:SPARE_TWINS]]],
            node,
            sign.excess_k - temp_c + float(history.temps_c[sign.sensor]),
            [(onset_day, 0.0), (day, sign.excess_k)],
            abs(sign.excess_k),
            sign.excess_k > 0,
            evident_day=day,
        )

    @property
    def excess_k(self) -> float:
        return self.trail[-1][1]

    @property
    def way(self) -> int:
        return 1 if self.is_warm else -1

    @property
    def age_days(self) -> float:
        return self.trail[-1][0] - self.onset_day

    def since(self, days: float) -> list[tuple[float, float]]:
        """The end of the trail, reaching back at least so far if it can."""
        day = self.trail[-1][0]
        older = sum(then <= day - days for then, _ in self.trail)
        return self.trail[max(older - 1, 0) :]

    def rate_k_day(self, days: float = RATE_DAYS) -> float:
        (first_day, first_k), *_, (last_day, last_k) = self.since(days)
        return (last_k - first_k) / (last_day - first_day)

    def surge(self, sign: Sign, day: float, temp_c: float, history: History) -> bool:
        """Takes a climb that the daily means have yet to show. Returns whether it is news."""
        excess_k = sign.excess_k + float(np.interp(day - sign.age_days, *np.transpose(self.trail)))
        if excess_k < self.excess_k + max(NEWS_K, NEWS_SHARE * self.excess_k):
            return False
        self.trail = [*(each for each in self.trail if each[0] < day), (day, excess_k)]
        self.daily_excess_k = excess_k - temp_c + float(history.temps_c[sign.sensor])
        return True

    def follow(
        self, sensor: int, changes_k: Floats, history: History, places: Places, is_sound: Flags
    ) -> None:
        known = [places.index[name] for name in self.twins if name in places.index]
        twins = [each for each in known if is_sound[each]][:TWINS]
        if len(twins) >= LEAST_TWINS:
            usual_k, usual_c = _middle(changes_k[twins]), _middle(history.temps_c[twins])
        else:
            before_c, usual_c = history.rods.temps_c[-2:, *self.node].tolist()
            usual_k = usual_c - before_c
        self.daily_excess_k += float(changes_k[sensor]) - usual_k
        self.above_twins_k, row = float(history.temps_c[sensor]) - usual_c, history.rows[-1]
        if row.stir_k > STIRRED_FROM_K and self.is_warm and changes_k[sensor] < 0:
            # A fan wipes out the old differences, so that only the present one can be excess.
            wiped_k = max(self.daily_excess_k - max(self.above_twins_k, 0), 0)
            self.daily_excess_k -= min(row.stir_k, 1) * wiped_k
        if history.is_live[sensor] and row.day > self.trail[-1][0]:
            self.trail = [*self.since(TRAIL_DAYS), (row.day, self.daily_excess_k)]
            self.peak_k = max(self.peak_k, min(self.way * each for _, each in self.trail[-2:]))


def _middle(values: Floats) -> float:
    """The median, which numpy is slow to find among a few."""
    ranked = sorted(values.tolist())
    return float(ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2
