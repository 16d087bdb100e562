"""Gathers warm sensors into spots, and says when a spot is over."""

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.heat import doubts
from granaryd.daemon.grain.heat.departures import Departure
from granaryd.daemon.grain.heat.evidence import NOTABLE_SCORE
from granaryd.daemon.grain.heat.history import STIRRED_FROM_K, History
from granaryd.daemon.grain.heat.places import SPOT_REACH_M, Places

# A little more than the usual spacing of cables, so that one spot between two is one alert.
LINK_M = 5.5
# Heat that spreads to another cable would by then have warmed a second sensor on its own.
LONE_AFTER_DAYS = 30
SPLIT_K, OVERTAKES_AT_K = 0.5, 1.5
GONE_SHARE, LEAST_GONE_K, MOST_GONE_K = 0.3, 0.1, 1.5
GONE_DAYS = 7
SLIGHT_K, FADED_DAYS = 1.5, 14
COLD_FOLLOWED_DAYS = 90
FRINGE_SHARE = 1 / 3


class Spot(Struct):
    sensors: list[str]
    raised_day: float

    def reach_m(self, day: float) -> float:
        """Within which a newly warm sensor is part of it."""
        is_lone = len(self.sensors) == 1 and day - self.raised_day > LONE_AFTER_DAYS
        return SPOT_REACH_M if is_lone else LINK_M


class Spots(Struct):
    departures: dict[str, Departure] = {}  # by sensor, warm or cold
    open: dict[int, Spot] = {}
    count: int = 0

    def has_warm(self, places: Places) -> Flags:
        return np.isin(places.names, [name for spot in self.open.values() for name in spot.sensors])

    def taints(self, places: Places) -> Flags:
        """Sensors that a departure may have reached, and that so cannot show what is normal."""
        is_tainted = np.zeros(len(places), dtype=np.bool_)
        for name, each in self.departures.items():
            if each.drift_k_day or each.is_warm:
                reach_m = 0 if each.drift_k_day else SPOT_REACH_M
                is_tainted[places.within(places.index[name], reach_m)] = True
        return is_tainted

    def add(self, name: str, departure: Departure, places: Places) -> None:
        self.departures[name] = departure
        if not departure.is_warm:
            return
        distances_m, day = places.distances_m(places.index[name]), departure.trail[-1][0]
        links = [
            (distance_m, number)
            for number, spot in self.open.items()
            for other in spot.sensors
            if (distance_m := distances_m[places.index[other]]) <= spot.reach_m(day)
        ]
        if links:
            self.open[min(links)[1]].sensors.append(name)
        else:
            self._begin([name], day)

    def follow(self, changes_k: Floats, history: History, places: Places, is_sound: Flags) -> None:
        for name, each in self.departures.items():
            each.follow(places.index[name], changes_k, history, places, is_sound)
        for name, each in self.departures.items():
            each.drift_k_day = doubts.drift_k_day(name, self.departures, history, places)
        for name in self._ended(history, places):
            sensor, day = places.index[name], history.rows[-1].day
            history.unsettled_day[sensor] = day  # or it would flap
            if self.departures[name].peak_k > SLIGHT_K:
                history.cooled_day[sensor] = day
            self.forget(name)

    def _ended(self, history: History, places: Places) -> set[str]:
        """A spot's faint fringe ends with its heart."""
        departures = self.departures
        ended = {
            name
            for name, each in departures.items()
            if _is_over(each)
            and not (
                each.is_warm and doubts.may_be_frozen(places.index[name], each.excess_k, history)
            )
        }
        for spot in self.open.values():
            peak_k = max((departures[at].peak_k for at in spot.sensors if at in ended), default=0)
            fringe = [at for at in spot.sensors if departures[at].peak_k < FRINGE_SHARE * peak_k]
            ended.update(at for at in fringe if departures[at].excess_k < SLIGHT_K)
        return ended

    def weigh(self, scores: Floats, history: History, places: Places) -> None:
        """What a silent sensor or a stirred bin cannot show does not count against it."""
        is_stirred = history.rows[-1].stir_k > STIRRED_FROM_K
        for name, each in self.departures.items():
            sensor = places.index[name]
            score = (each.way * scores[:, sensor]).max()
            if score >= NOTABLE_SCORE or is_stirred or history.missing_rows[sensor] > 1:
                each.evident_day = history.rows[-1].day

    def forget(self, name: str) -> None:
        del self.departures[name]
        for number, spot in list(self.open.items()):
            if name in spot.sensors:
                spot.sensors.remove(name)
                if not spot.sensors:
                    del self.open[number]

    def split(self, day: float, places: Places) -> None:
        """A sensor with no warmer one near it is no fringe, but the heart of a spot."""
        for spot in self.open.values():
            spot.sensors.sort(key=lambda name: -self.departures[name].excess_k)
        members = [(name, spot) for spot in self.open.values() for name in spot.sensors]
        is_reached = np.zeros(len(places), dtype=np.bool_)
        for name, spot in sorted(members, key=lambda each: -self.departures[each[0]].excess_k):
            sensor = places.index[name]
            if not is_reached[sensor] and (own := self._of_another_spot(name, spot, places)):
                spot.sensors = [each for each in spot.sensors if each not in own]
                self._begin(own, day)
                return
            is_reached[places.within(sensor, LINK_M)] = True

    def _of_another_spot(self, heart: str, spot: Spot, places: Places) -> list[str]:
        """The sensors of a second heart, or of one that began after the spot and outgrew it."""
        excess_k = self.departures[heart].excess_k
        if heart != spot.sensors[0] and excess_k > SPLIT_K:
            new_m, old_m = (places.distances_m(places.index[at]) for at in (heart, spot.sensors[0]))
            return [at for at in spot.sensors if new_m[places.index[at]] < old_m[places.index[at]]]
        later = [at for at in spot.sensors if self.departures[at].onset_day >= spot.raised_day]
        is_new = heart in later and excess_k > OVERTAKES_AT_K and later != spot.sensors
        return later if is_new else []

    def _begin(self, sensors: list[str], day: float) -> None:
        self.count += 1
        self.open[self.count] = Spot(sensors, day)


def _is_over(departure: Departure) -> bool:
    way = departure.way
    gone_k = min(max(GONE_SHARE * departure.peak_k, LEAST_GONE_K), MOST_GONE_K)
    if all(way * excess_k < gone_k for _, excess_k in departure.since(GONE_DAYS)):
        return True
    if not (departure.is_warm or departure.drift_k_day) and departure.age_days > COLD_FOLLOWED_DAYS:
        return True
    is_plain = way * departure.above_twins_k < SLIGHT_K and way * departure.rate_k_day() <= 0
    is_slight = (is_plain or abs(departure.excess_k) < SLIGHT_K) and not departure.drift_k_day
    return is_slight and departure.trail[-1][0] - departure.evident_day >= FADED_DAYS
