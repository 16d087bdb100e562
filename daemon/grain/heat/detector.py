"""One bin's temperatures in; its hot spots and doubted sensors out."""

import math
from typing import Self

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.heat import doubts
from granaryd.daemon.grain.heat.days import ALONE_AFTER_DAYS, ROUNDING_K, Air, Day, Despiker, Today
from granaryd.daemon.grain.heat.departures import Departure
from granaryd.daemon.grain.heat.evidence import Likeness, weigh
from granaryd.daemon.grain.heat.history import BRIDGED_ROWS, History
from granaryd.daemon.grain.heat.peaks import peak_signs
from granaryd.daemon.grain.heat.places import Places
from granaryd.daemon.grain.heat.spots import Spots
from granaryd.daemon.grain.heat.surges import Surges
from granaryd.daemon.grain.heat.verdicts import Judge, Sign


class Detector(Struct):
    """All that it has learnt. Each array of each part has the sensors as its last axis."""

    names: list[str]
    despiker: Despiker
    today: Today
    surges: Surges
    likeness: Likeness
    judge: Judge
    spots: Spots
    history: History | None = None
    stuck_c: dict[str, float] = {}  # the value at which each is stuck
    swept_day: float = -math.inf
    closed_day: float = -math.inf

    @classmethod
    def start(cls, places: Places) -> Self:
        count = len(places)
        return cls(
            places.names,
            Despiker.start(count),
            Today.start(count),
            Surges.start(count),
            Likeness.start(count),
            Judge.start(count),
            Spots(),
        )

    def hang(self, is_new: Flags) -> None:
        """After a change of `names`. A new sensor is taken for one that has long been silent."""
        for name in self.spots.departures.keys() - self.names:
            self.spots.forget(name)
        self.stuck_c = {name: each for name, each in self.stuck_c.items() if name in self.names}
        for temps_c in self.despiker.raw_c, self.despiker.believed_c, self.surges.temps_c:
            temps_c[..., is_new] = np.nan
        self.surges.oldest_day[is_new] = math.inf  # what it was expected to read is no past
        self.today.sums_c[is_new] = self.today.counts[is_new] = 0
        if self.history:
            self.history.missing_rows[is_new] = BRIDGED_ROWS + 1

    def skip_outage(self) -> None:
        """Of unknown length, so that what changed during it says nothing of any rate."""
        self.hang(np.ones(len(self.names), dtype=np.bool_))
        self.surges = Surges.start(len(self.names))

    def take(self, day: float, temps_c: Floats, air: Air, places: Places) -> bool:
        """A sweep, with NaN for what was not read. Returns whether there is news."""
        elapsed_days, self.swept_day = day - self.swept_day, day
        if elapsed_days >= ALONE_AFTER_DAYS:
            self.today = Today.start(len(places))
        if not (believed := self.despiker.take(temps_c, elapsed_days)):
            return True  # to be saved, or each short boot would start to wait anew
        temps_c, step_k = believed
        for name, stuck_c in list(self.stuck_c.items()):
            if abs(temps_c[places.index[name]] - stuck_c) > ROUNDING_K:
                del self.stuck_c[name]
            else:
                temps_c[places.index[name]] = np.nan
        self.today.add(day, temps_c, air, step_k)
        has_news = day - self.closed_day >= 1 - min(elapsed_days, 1) / 2
        if has_news:
            mean, self.today, self.closed_day = self.today.mean(), Today.start(len(places)), day
            if not np.isnan(mean.temps_c).all():
                self._close(mean, places)
        expected_c = self.history.temps_c if self.history else temps_c
        if self.surges.look(day, temps_c, air, expected_c) and (history := self.history):
            signs = list(self.surges.signs(places, history, self.judge.restlessness))
            has_news |= self._note(signs, day, temps_c, places)
            for sign in signs:
                departure = self.spots.departures[places.names[sign.sensor]]
                has_news |= departure.surge(sign, day, float(temps_c[sign.sensor]), history)
        if has_news:
            self.spots.split(day, places)
        return has_news

    def _close(self, mean: Day, places: Places) -> None:
        if (history := self.history) is None:
            self.history = History.start(mean)
            return
        changes_k = history.append(mean, places)
        for sensor in np.flatnonzero(doubts.find_stuck(history, places)).tolist():
            self.stuck_c[places.names[sensor]] = float(history.temps_c[sensor])
            history.missing_rows[sensor] = BRIDGED_ROWS + 1
        is_peer = history.is_live & ~self.judge.is_suspect(mean.day) & ~self.spots.taints(places)
        self.spots.follow(changes_k, history, places, is_peer)
        if evidence := weigh(history, self.likeness, is_peer):
            self.spots.weigh(evidence.scores, history, places)
            signs = [
                *self.judge.signs(evidence, history, places),
                *peak_signs(history, places, self.spots.has_warm(places)),
            ]
            self._note(signs, mean.day, history.temps_c, places)

    def _note(self, signs: list[Sign], day: float, temps_c: Floats, places: Places) -> bool:
        has_news = False
        for sign in sorted(signs, key=lambda sign: -sign.excess_k):
            name = places.names[sign.sensor]
            known = self.spots.departures.get(name)
            if known is None or (sign.excess_k > 0 and not known.is_warm):
                assert self.history
                temp_c, has_news = float(temps_c[sign.sensor]), True
                self.spots.add(name, Departure.of(sign, day, temp_c, self.history, places), places)
        return has_news
