"""All that a report says of one bin's readings, gathered in one pass and in little memory."""

import math
from collections import deque
from collections.abc import Iterable
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from granaryd.daemon.config.schema import AIR_UNITS
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.grain.expectation import MATCHED_DAYS, STRAYED_DAYS, strayed_k
from granaryd.daemon.history.cover import Cover
from granaryd.daemon.history.curves import Span, curves, fan_runs
from granaryd.daemon.history.series import Series, condense
from granaryd.daemon.reports import spans
from granaryd.daemon.reports.figures import Figures, Peak
from granaryd.daemon.reports.track import Track

POINTS = 400
LONGEST_IN_DETAIL_S = 14 * DAY_S  # a longer span is drawn in whole days
OUTDOOR = "ambient_c"


class Batch(NamedTuple):
    """Rows within one month and one fill. None hides a gap, or a switching of the fan."""

    series: Series
    sweeps: Floats  # in each row
    period_s: float


class Strayed(NamedTuple):
    span: Span
    by_sensor_k: Floats


class Survey:
    """Hand `take` the batches of each of `pieces` in turn. A bin that is empty has no piece."""

    def __init__(
        self,
        bulk: Bulk,
        cover: Cover,
        span: Span,
        zone: tzinfo | None,
        changes_s: Iterable[float] = (),
    ) -> None:
        self.bulk, self.cover, self.span = bulk, cover, span
        self.months = {month: Figures() for month in spans.months(span, zone)}
        cuts_s = [from_s for from_s, _ in self.months] + [each.since_s for each in cover.fills]
        cuts_s += changes_s
        self.pieces = [each for each in spans.split(span, cuts_s) if cover.at(each[0]).surface]
        self.held = spans.extend([], self.pieces)
        step_s = max(1.0, (span[1] - span[0]) / POINTS)
        self.is_by_day = span[1] - span[0] > LONGEST_IN_DETAIL_S
        self.step_s = math.ceil(step_s / DAY_S) * DAY_S if self.is_by_day else step_s
        # The grain as a whole, and then each layer.
        self._columns = ("grain", *map(str, range(len(bulk.layer_depths_m))))
        self.grain = Track(self._columns, self.step_s)
        self.air = {key: Track((key,), self.step_s) for key in AIR_UNITS}
        self.fan_runs: list[Span] = []
        self.unset_clock: list[Span] = []
        self.digested_before_s: float | None = None  # if retention has dropped its first sweeps
        self.due, self.usable = np.zeros(len(bulk)), np.zeros(len(bulk))  # by sensor
        self.highest_c = np.full(len(bulk), np.nan)
        self._latest_days: deque[Series] = deque()
        self._period_s = 0.0
        self._open: Span | None = None

    def take(self, batch: Batch) -> None:
        series, from_s = batch.series, float(batch.series.first_s[0])
        self._reach(from_s)
        self._period_s = batch.period_s
        in_grain = self.in_grain(series.columns, from_s)
        grain = _only(series.select(self.bulk.names), in_grain)
        air = series.select(list(AIR_UNITS))
        self.grain.take(self._grain_curves(grain, batch.sweeps), batch.period_s)
        for key in self.air.keys() & series.columns:
            self.air[key].take(air.select([key]), batch.period_s)
        spans.extend(self.fan_runs, fan_runs(air, batch.period_s), batch.period_s / 2)
        self.due += batch.sweeps.sum() * in_grain
        self.usable += grain.counts.sum(axis=0, dtype=float)
        self.highest_c = np.fmax(self.highest_c, np.fmax.reduce(grain.high, axis=0))
        month = self.months[self.month_at(from_s)]
        month.add(_figures(grain, air.select([OUTDOOR]), batch.sweeps.sum(), int(in_grain.sum())))
        self._recall(grain)

    def finish(self) -> None:
        self._reach(math.inf)
        self.fan_runs = [run for held in self.held for run in spans.clipped(self.fan_runs, held)]
        for month, figures in self.months.items():
            figures.held_s, figures.unwatched_s, figures.fan_s = (
                spans.length_s(spans.clipped(each, month))
                for each in (self.held, self.grain.gaps, self.fan_runs)
            )

    def month_at(self, utc_s: float) -> Span:
        return next(each for each in self.months if utc_s < each[1])

    def in_grain(self, columns: Iterable[str], utc_s: float) -> Flags:
        """By sensor: whether it was both in the layout and covered."""
        known = set(columns)
        is_hung = np.array([name in known for name in self.bulk.names], bool)
        return np.asarray(is_hung & self.cover.covered(self.bulk, np.array([utc_s]))[0])

    @property
    def total(self) -> Figures:
        return Figures.total(self.months.values())

    @property
    def unread_since_s(self) -> float | None:
        """If the span ends in a gap."""
        return next((from_s for from_s, end_s in self.grain.gaps if end_s == self.span[1]), None)

    @property
    def has_fan_input(self) -> bool:
        return bool(self.air["fan"].runs)

    def usable_shares(self) -> dict[str, float]:
        """Of each sensor that lay in grain."""
        places = np.flatnonzero(self.due)
        return {self.bulk.names[each]: self.usable[each] / self.due[each] for each in places}

    def strayed(self) -> Strayed | None:
        """Over the last weeks that were read."""
        days = condense(self._latest_days, self.bulk.names, 0, DAY_S)
        if not len(days.first_s):
            return None
        start = int(np.searchsorted(days.first_s, days.last_s[-1] - STRAYED_DAYS * DAY_S))
        days_c = days.mean.astype(float)
        by_sensor_k = strayed_k(days_c[:start], days_c[start], days_c[-1], self.bulk.layer_of)
        if start == len(days_c) - 1 or np.isnan(by_sensor_k).all():
            return None
        return Strayed((days.first_s[start], days.last_s[-1]), by_sensor_k)

    def _reach(self, utc_s: float) -> None:
        """Ends each time with grain that is over by then, and begins the one that follows."""
        tracks = [self.grain, *self.air.values()]
        while not self._open or self._open[1] <= utc_s:
            for track in tracks if self._open else ():
                track.end(self._period_s)
            later = (each for each in self.held if not self._open or each > self._open)
            self._open = next(later, None)
            if not self._open:
                return
            for track in tracks:
                track.begin(self._open)

    def _grain_curves(self, grain: Series, sweeps: Floats) -> Series:
        drawn = curves(grain, self.bulk, self.cover)
        low, mean, high = (
            np.column_stack([each, drawn.layers_c]).astype(np.float32)
            for each in (drawn.coldest_c, drawn.mean_c, drawn.hottest_c)
        )
        counts = (np.isfinite(mean) * sweeps[:, None]).astype(np.float32)
        return Series(self._columns, grain.first_s, grain.last_s, counts, low, mean, high)

    def _recall(self, grain: Series) -> None:
        days = grain.merged(0, DAY_S).read_rows()
        if len(days.first_s):
            self._latest_days.append(days)
            oldest_s = days.last_s[-1] - (MATCHED_DAYS + STRAYED_DAYS) * DAY_S
            while self._latest_days[0].last_s[-1] < oldest_s:
                self._latest_days.popleft()


def _only(series: Series, is_kept: Flags) -> Series:
    """As if the other columns had not been read."""
    low, mean, high = (np.where(is_kept, each, np.float32("nan")) for each in series.tables[1:])
    return series._replace(counts=series.counts * is_kept, low=low, mean=mean, high=high)


def _figures(grain: Series, outdoor: Series, sweeps: float, sensors: int) -> Figures:
    figures = Figures(sweeps=float(sweeps), due=float(sweeps * sensors))
    figures.usable, figures.sum_c = _sums(grain)
    figures.outdoor_readings, figures.outdoor_sum_c = _sums(outdoor)
    if figures.usable:
        row, place = np.unravel_index(np.nanargmax(grain.high), grain.high.shape)
        figures.lowest_c = float(np.nanmin(grain.low))
        figures.peak = Peak(float(grain.high[row, place]), grain.columns[place], grain.first_s[row])
    return figures


def _sums(series: Series) -> tuple[float, float]:
    """Of the readings: how many, and their values."""
    values = np.nansum(series.mean * series.counts, dtype=float)
    return float(series.counts.sum(dtype=float)), float(values)
