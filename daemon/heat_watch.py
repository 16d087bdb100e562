"""One bin's hot spots: from its sweeps to alerts, and to what is saved."""

import contextlib
import math
from collections import deque
from collections.abc import Collection

import msgspec
import numpy as np

from granaryd.daemon.alerts import heat_rules
from granaryd.daemon.alerts.book import AlertBook, Finding, Subject
from granaryd.daemon.config.schema import Layout
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.bulk import PlacesM
from granaryd.daemon.grain.heat.days import Air
from granaryd.daemon.grain.heat.detector import Detector
from granaryd.daemon.grain.heat.memory import pack, unpack
from granaryd.daemon.grain.heat.places import Places
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.records import Moment, Update
from granaryd.daemon.stopwatch import Lap, Stopwatch
from granaryd.daemon.sweep import BinSweep
from granaryd.drivers.readings import Fault

KIND = "hot_spot"
DETECTOR, LAP = "heat", "heat-lap"
# The time is saved more often than the rest, or daily power cuts would never let a day end.
LAP_EVERY_DAYS = 3 / 24
UNCOVERED_KEPT_DAYS = 7  # in case the level was mistyped
MOST_UNJUDGED = 4  # the latest sweeps, while NTP is awaited


class HeatWatch:
    """For a bin that has sensors. Those that lie above the grain count as silent."""

    def __init__(
        self, name: str, layout: Layout, places_m: PlacesM, book: AlertBook, learnt: Learnt
    ) -> None:
        self._name, self._layout, self._book, self._learnt = name, layout, book, learnt
        self.covered: Collection[str] = layout
        places = Places(places_m)
        packed, lap = learnt.recall(name, DETECTOR), learnt.recall(name, LAP)
        self._places, self._detector = places, Detector.start(places)
        with contextlib.suppress(msgspec.DecodeError):  # better to learn anew than not to start
            self._detector = unpack(packed or b"", places)
        self._stopwatch = Stopwatch(msgspec.msgpack.decode(lap, type=Lap) if lap else None)
        self._lap_day = -math.inf
        self._has_missed_ntp = False
        self._unjudged: deque[tuple[BinSweep, Floats]] = deque(maxlen=MOST_UNJUDGED)

    @property
    def has_spot(self) -> bool:
        return bool(self._detector.spots.open)

    def members(self) -> dict[Subject, list[str]]:
        """Alerts that may stay open after a restart."""
        return {self._subject(number): [] for number in self._covered_spots()}

    def doubts(self) -> dict[str, Fault]:
        departures = self._detector.spots.departures
        drifting = {name: Fault.DRIFTING for name, each in departures.items() if each.drift_k_day}
        doubts = drifting | dict.fromkeys(self._detector.stuck_c, Fault.STUCK)
        return {name: each for name, each in doubts.items() if name in self.covered}

    def renew(self, sensors: Collection[str]) -> None:
        """Other grain has come to cover these."""
        self._unjudged.clear()
        for name in self._detector.spots.departures.keys() & sensors:
            self._detector.spots.forget(name)
        self._detector.hang(np.isin(self._places.names, list(sensors)))

    def sweep(self, sweep: BinSweep, grain_c: Floats, update: Update) -> None:
        """`grain_c` has NaN for each sensor that is not to be judged."""
        self._unjudged.append((sweep, grain_c))
        self.catch_up(sweep.moment, update)

    def catch_up(self, now: Moment, update: Update) -> None:
        """Judges the sweeps that have waited, once their time is known."""
        if not self._unjudged:
            return
        if self._stopwatch.awaits_ntp(now):  # or weeks of change would look like a surge
            self._has_missed_ntp = self._stopwatch.misses_ntp(now)
            return
        if self._has_missed_ntp and not now.clock_trusted:  # only once, until NTP is back
            self._detector.skip_outage()
        self._has_missed_ntp = False
        day, were_open, has_news = self._stopwatch.day(now), self._covered_spots(), False
        while self._unjudged:
            sweep, grain_c = self._unjudged.popleft()
            swept_day = day - (now.monotonic_s - sweep.moment.monotonic_s) / DAY_S
            swept_day = max(swept_day, self._detector.swept_day)
            air = Air(*sweep.air_or_nan(Air._fields))
            has_news |= self._detector.take(swept_day, grain_c, air, self._places)
        are_open = self._covered_spots()
        for number in are_open:
            # One whose alert a mistaken entry has cleared is told again at once.
            if has_news or not self._book.is_open(self._subject(number)):
                finding = self._finding(number, are_open[number], sweep)
                self._book.tell(self._subject(number), finding, now, update)
        if has_news:
            for number in sorted(were_open.keys() - are_open.keys()):
                self._book.tell(self._subject(number), heat_rules.IS_OVER, now, update)
            self._forget_uncovered()
            self.save(update)
        elif day - self._lap_day >= LAP_EVERY_DAYS:
            self._save_lap(update)

    def save(self, update: Update) -> None:
        self._learnt.save(self._name, DETECTOR, pack(self._detector), update)
        self._save_lap(update)

    def _save_lap(self, update: Update) -> None:
        if lap := self._stopwatch.lap:
            self._lap_day = lap[0]
            self._learnt.save(self._name, LAP, msgspec.msgpack.encode(lap), update)

    def _covered_spots(self) -> dict[int, list[str]]:
        return {
            number: sensors
            for number, spot in self._detector.spots.open.items()
            if (sensors := [each for each in spot.sensors if each in self.covered])
        }

    def _forget_uncovered(self) -> None:
        spots, history = self._detector.spots, self._detector.history
        for name in [each for each in spots.departures if each not in self.covered]:
            if history and history.missing_rows[self._places.index[name]] > UNCOVERED_KEPT_DAYS:
                spots.forget(name)

    def _finding(self, number: int, sensors: list[str], sweep: BinSweep) -> Finding:
        spots, alert = self._detector.spots, self._book.alert(self._subject(number))
        departures = {name: spots.departures[name] for name in sensors}
        told = alert.finding.sensors if alert else []
        temps_c = sweep.temps_c | dict.fromkeys(self._detector.stuck_c)
        return heat_rules.hot_spot(self._name, self._layout, departures, temps_c, told)

    def _subject(self, number: int) -> Subject:
        return Subject(self._name, KIND, str(number))
