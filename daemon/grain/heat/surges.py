"""Heating too fast to wait for daily means: a lone, steep climb. It needs almost no past."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.heat.days import Air
from granaryd.daemon.grain.heat.history import History
from granaryd.daemon.grain.heat.places import Places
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
AIR_LINGERS_DAYS, AFTERNOON_K = 3.0, 6.0
FEEDS_WITHIN_K = 0.5
# At the top of a lone cable, a smaller climb may be a warm spell, and one leap a change of level.
WEATHER_DEPTHS_M, WEATHER_K = (0, 0.4, 0.9), (20, 7, 2.8)
LEAP_WITHIN_DAYS = 2.0


class Surges(Struct):
    temps_c: Floats  # by look and sensor
    oldest_day: Floats  # when each reading of the oldest look was really taken; inf if it has none
    days: list[float] = []
    airs_c: list[float] = []  # the warmer of outdoors and the headspace
    fan_day: float = -math.inf

    @classmethod
    def start(cls, count: int) -> Self:
        return cls(np.empty((0, count)), np.zeros(count))

    def look(self, day: float, temps_c: Floats, air: Air, expected_c: Floats) -> bool:
        """False if it is too soon for another. `expected_c` stands in for the long silent."""
        if air.fan > 0:
            self.fan_day = day
        if self.days and day - self.days[-1] < LOOK_EVERY_DAYS:
            return False
        if not self.days:
            self.oldest_day[:] = day
        kept = max(1, sum(day - each <= KEPT_DAYS for each in self.days))
        # The oldest look has no holes, so that what happened during an outage shows as a climb.
        for look in range(1, len(self.days) - kept + 1):
            is_hole = np.isnan(self.temps_c[look])
            self.temps_c[look, is_hole] = self.temps_c[look - 1, is_hole]
            self.oldest_day[~is_hole] = self.days[look]
        self.days = [*self.days[-kept:], day]
        self.airs_c = [*self.airs_c[-kept:], float(np.fmax(air.ambient_c, air.headspace_c))]
        self.temps_c = np.vstack([self.temps_c[-kept:], temps_c])
        is_silent = np.isnan(self.temps_c[1:]).all(axis=0) & (self.oldest_day < math.inf)
        np.copyto(self.temps_c[0], expected_c, where=is_silent)
        return True

    def signs(self, places: Places, history: History, restlessness: float) -> Iterator[Sign]:
        days, temps_c = np.array(self.days), self.temps_c[-1]
        doubt = DOUBT_A_RESTLESSNESS * restlessness
        needed_k = np.where(temps_c > WARM_C, WARM_SURGE_K, SURGE_K) + doubt
        if not len(earlier := np.flatnonzero(days[-1] - days >= LEAST_CLIMB_DAYS)):
            return
        latest_k_day = self._latest_k_day(days, int(earlier[-1]))
        is_risen = temps_c - np.fmin.reduce(self.temps_c) >= needed_k
        # Put this way round, a missing reading rules nothing out.
        is_calm = (latest_k_day < CLIMBING_K_DAY) | (temps_c - self.temps_c[0] < needed_k)
        is_left_out = is_calm | history.is_uncovered
        for sensor in np.flatnonzero(is_risen & ~is_left_out).tolist():
            if (foot := _foot_of_climb(days, self.temps_c[:, sensor])) is None:
                continue
            climbs_k = temps_c - self.temps_c[foot]
            # Regaining what a fan took away does not count.
            gain_k = temps_c[sensor] - np.fmax.reduce(self.temps_c[: foot + 1, sensor])
            company_k = _company_k(sensor, climbs_k, places)
            explained_k = (1 + doubt) * company_k
            if gain_k < max(needed_k[sensor] + explained_k / 2, 2 * explained_k):
                continue
            fronts_c = self._fronts_c(sensor, foot, places, history)
            is_fed = any(each + FEEDS_WITHIN_K >= temps_c[sensor] for each in fronts_c)
            if not (is_fed or self._may_be_weather(sensor, foot, places, history)):
                age_days = days[-1] - (days[foot] if foot else self.oldest_day[sensor])
                yield Sign(sensor, float(climbs_k[sensor] - company_k), float(age_days))

    def _latest_k_day(self, days: Floats, look: int) -> Floats:
        """Since that look, or for a sensor that it lacks, since its last reading before."""
        is_read = ~np.isnan(self.temps_c[: look + 1])
        looks = (is_read * np.arange(look + 1)[:, None]).max(axis=0)
        risen_k = self.temps_c[-1] - np.take_along_axis(self.temps_c, looks[None], axis=0)[0]
        return np.asarray(risen_k / (days[-1] - days[looks]))

    def _fronts_c(
        self, sensor: int, foot: int, places: Places, history: History
    ) -> Iterator[float]:
        """What a fan could be bringing heat from. It cannot make a sensor warmer than that."""
        cable, layer = places.cable_of(sensor), places.layer_of(places.depths_m[sensor])
        at, temps_c = cable.index(sensor), self.temps_c[-1]
        has_cooled = (self.temps_c[foot] - temps_c > FAN_COOLS_K) & ~history.is_uncovered
        is_cooling = max(has_cooled.mean(), has_cooled[layer].mean()) >= FAN_COOLS_SHARE
        if is_cooling or self.days[-1] - self.fan_day <= FAN_LINGERS_DAYS:
            yield self._warmest_air_c
            yield from np.delete(np.fmax.reduce(self.temps_c[:, cable]), at)
            if _has_peers(sensor, places):
                yield np.nanmedian(np.fmax.reduce(self.temps_c[:, layer]))
            elif at in (0, len(cable) - 1):
                # The fan's air comes in here, and one reading a day misses its afternoons.
                unseen_k = AFTERNOON_K * (self.days[-1] - self.days[-2] >= LEAST_CLIMB_DAYS)
                yield np.nan_to_num(self._warmest_air_c + unseen_k, nan=WARM_C)
        # Even with no sign of a fan, a front may have passed the next sensor first.
        risen_k = self._risen_k(cable)
        for beside in {max(at - 1, 0), min(at + 1, len(cable) - 1)}:
            if risen_k[beside] > risen_k[at]:
                yield temps_c[cable[beside]]

    def _may_be_weather(self, sensor: int, foot: int, places: Places, history: History) -> bool:
        """Only at the top of a lone cable, since elsewhere the layer shows the weather."""
        cable, temp_c = places.cable_of(sensor), self.temps_c[-1, sensor]
        at, risen_k = cable.index(sensor), self._risen_k(cable)
        is_open = history.is_uncovered[cable] | (risen_k >= risen_k[at] / 2)
        if _has_peers(sensor, places) or not is_open[:at].all():
            return False
        climb_k = temp_c - self.temps_c[foot, sensor]
        is_leap = temp_c - self.temps_c[-2, sensor] > STEP_SHARE * climb_k
        is_leap &= self.days[-1] - self.days[-2] < LEAP_WITHIN_DAYS
        if is_leap and is_open[:2].all() and temp_c <= WARM_C:
            return True  # a warm load, unless the next look shows more
        is_slight = climb_k < np.interp(places.depths_m[sensor], WEATHER_DEPTHS_M, WEATHER_K)
        air_c = np.nan_to_num(self._warmest_air_c + FEEDS_WITHIN_K, nan=WARM_C)
        return bool((is_slight or is_leap or history.has_swung[sensor]) and temp_c <= air_c)

    @property
    def _warmest_air_c(self) -> float:
        is_recent = self.days[-1] - np.array(self.days) <= AIR_LINGERS_DAYS
        return float(np.fmax.reduce(np.compress(is_recent, self.airs_c)))

    def _risen_k(self, sensors: list[int]) -> Floats:
        return np.asarray(self.temps_c[-1, sensors] - np.fmin.reduce(self.temps_c[:, sensors]))


def _has_peers(sensor: int, places: Places) -> bool:
    return len(places.peers_of(sensor)) >= COMPANY_SENSORS


def _foot_of_climb(days: Floats, temps_c: Floats) -> int | None:
    """None for the sun's few hours, or a step."""
    read = np.flatnonzero(~np.isnan(temps_c))
    read = read[np.flatnonzero(temps_c[read] <= temps_c[read].min() + FOOT_K)[-1] :]
    days, temps_c = days[read], temps_c[read]
    is_step = np.diff(temps_c) > STEP_SHARE * (temps_c[-1] - temps_c[0])
    is_step &= np.diff(days) < LEAST_CLIMB_DAYS
    return None if days[-1] - days[0] < LEAST_CLIMB_DAYS or is_step.any() else int(read[0])


def _company_k(sensor: int, climbs_k: Floats, places: Places) -> float:
    """How far several of its layer or most of its cable have climbed too."""
    afar, cable = places.peers_of(sensor), places.cable_of(sensor)
    company_k = 0.0
    for group, count in (
        (afar, min(max(COMPANY_SENSORS, int(COMPANY_SHARE * len(afar))), (len(afar) + 1) // 2)),
        (cable, max(COMPANY_SENSORS, len(cable) // 2) + 1),
    ):
        if 0 < count <= len(group):
            company_k = max(company_k, float(np.sort(np.fmax(climbs_k[group], 0))[-count]))
    return company_k
