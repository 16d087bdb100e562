"""Heating too fast to wait for daily means: a lone, steep climb. It needs almost no past."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.heat.days import Air
from granaryd.daemon.grain.heat.places import Flags, Floats, Places
from granaryd.daemon.grain.heat.verdicts import Sign

LOOK_EVERY_DAYS = 0.24
KEPT_DAYS = 7.1
SURGE_K = 2.0
DOUBT_A_RESTLESSNESS = 0.65
WARM_C, WARM_SURGE_K = 35.0, 1.0
CLIMBING_K_DAY = 0.3
LEAST_CLIMB_DAYS = 0.7  # longer than the sun warms anything
FOOT_K = 0.15
STEP_SHARE = 0.6  # of a climb, within one look
# Several spots at once must not pass for company.
COMPANY_SENSORS, COMPANY_SHARE = 3, 0.1
FAN_LINGERS_DAYS = 2.0
FAN_COOLS_SHARE, FAN_COOLS_K = 0.2, 1.5
AIR_LINGERS_DAYS = 3.0
FEEDS_WITHIN_K = 0.5


class Surges(Struct):
    temps_c: Floats  # by look and sensor
    days: list[float] = []
    airs_c: list[float] = []  # the warmer of outdoors and the headspace
    fan_day: float = -math.inf

    @classmethod
    def start(cls, count: int) -> Self:
        return cls(np.empty((0, count)))

    def look(self, day: float, temps_c: Floats, air: Air) -> bool:
        """False if it is too soon for another."""
        if air.fan > 0:
            self.fan_day = day
        if self.days and day - self.days[-1] < LOOK_EVERY_DAYS:
            return False
        kept = max(1, sum(day - each <= KEPT_DAYS for each in self.days))
        self.days = [*self.days[-kept:], day]
        self.airs_c = [*self.airs_c[-kept:], float(np.fmax(air.ambient_c, air.headspace_c))]
        self.temps_c = np.vstack([self.temps_c[-kept:], temps_c])
        return True

    def signs(
        self, places: Places, is_known: Flags, is_uncovered: Flags, restlessness: float
    ) -> Iterator[Sign]:
        days, temps_c = np.array(self.days), self.temps_c[-1]
        doubt = DOUBT_A_RESTLESSNESS * restlessness
        needed_k = np.where(temps_c > WARM_C, WARM_SURGE_K, SURGE_K) + doubt
        if not len(earlier := np.flatnonzero(days[-1] - days >= LEAST_CLIMB_DAYS)):
            return
        latest_k_day = (temps_c - self.temps_c[earlier[-1]]) / (days[-1] - days[earlier[-1]])
        is_risen = temps_c - np.fmin.reduce(self.temps_c) >= needed_k
        # Put this way round, a missing reading rules nothing out.
        is_calm = (latest_k_day < CLIMBING_K_DAY) | (temps_c - self.temps_c[0] < needed_k)
        for sensor in np.flatnonzero(is_risen & ~(is_calm | is_known | is_uncovered)).tolist():
            if (foot := _foot_of_climb(days, self.temps_c[:, sensor])) is None:
                continue
            climbs_k = temps_c - self.temps_c[foot]
            # Regaining what a fan took away does not count.
            gain_k = temps_c[sensor] - np.fmax.reduce(self.temps_c[: foot + 1, sensor])
            company_k, has_peers = _company_k(sensor, climbs_k, places)
            explained_k = (1 + doubt) * company_k
            if gain_k < max(needed_k[sensor] + explained_k / 2, 2 * explained_k):
                continue
            sources_c = self._sources_c(sensor, climbs_k, places, is_uncovered, has_peers)
            if not any(each + FEEDS_WITHIN_K >= temps_c[sensor] for each in sources_c):
                excess_k = float(climbs_k[sensor] - company_k)
                yield Sign(sensor, excess_k, float(days[-1] - days[foot]))

    def _sources_c(
        self, sensor: int, climbs_k: Floats, places: Places, is_uncovered: Flags, has_peers: bool
    ) -> Iterator[float]:
        """What moving air could be bringing heat from. It cannot make a sensor warmer than that."""
        cable, temps_c, day = places.cable_of(sensor), self.temps_c[-1], self.days[-1]
        at = cable.index(sensor)
        air_c = np.fmax.reduce(
            np.compress(day - np.array(self.days) <= AIR_LINGERS_DAYS, self.airs_c)
        )
        layer = places.layer_of(places.depths_m[sensor])
        has_cooled = (climbs_k < -FAN_COOLS_K) & ~is_uncovered
        is_cooling = max(has_cooled.mean(), has_cooled[layer].mean()) >= FAN_COOLS_SHARE
        if is_cooling or day - self.fan_day <= FAN_LINGERS_DAYS:
            yield air_c
            yield from np.delete(np.fmax.reduce(self.temps_c[:, cable]), at)
            if has_peers:
                yield np.nanmedian(np.fmax.reduce(self.temps_c[:, layer]))
        # Even with no sign of a fan, a front may have passed the next sensor first.
        risen_k = temps_c[cable] - np.fmin.reduce(self.temps_c[:, cable])
        for beside in {max(at - 1, 0), min(at + 1, len(cable) - 1)}:
            if risen_k[beside] > risen_k[at]:
                yield temps_c[cable[beside]]
        is_open = is_uncovered[cable] | (risen_k >= risen_k[at] / 2)
        if is_open[:at].all() and not has_peers:
            unknown_c = -math.inf if temps_c[sensor] > WARM_C else math.inf
            yield unknown_c if math.isnan(air_c) else air_c


def _foot_of_climb(days: Floats, temps_c: Floats) -> int | None:
    """None for the sun's few hours, or a step."""
    read = np.flatnonzero(~np.isnan(temps_c))
    read = read[np.flatnonzero(temps_c[read] <= temps_c[read].min() + FOOT_K)[-1] :]
    days, temps_c = days[read], temps_c[read]
    is_step = np.diff(temps_c) > STEP_SHARE * (temps_c[-1] - temps_c[0])
    is_brief = days[-1] - days[0] < LEAST_CLIMB_DAYS
    return (
        None if is_brief or (is_step & (np.diff(days) < LEAST_CLIMB_DAYS)).any() else int(read[0])
    )


def _company_k(sensor: int, climbs_k: Floats, places: Places) -> tuple[float, bool]:
    """How far several of its layer or most of its cable have climbed too, and if it has a layer."""
    afar, cable = places.peers_of(sensor), places.cable_of(sensor)
    company_k = 0.0
    for group, count in (
        (afar, min(max(COMPANY_SENSORS, int(COMPANY_SHARE * len(afar))), (len(afar) + 1) // 2)),
        (cable, max(COMPANY_SENSORS, len(cable) // 2) + 1),
    ):
        if 0 < count <= len(group):
            company_k = max(company_k, float(np.sort(np.fmax(climbs_k[group], 0))[-count]))
    return company_k, len(afar) >= COMPANY_SENSORS
