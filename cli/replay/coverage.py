"""How much of the grain a log has let us see, and what could not be judged."""

import itertools
from collections import Counter
from collections.abc import Iterator

from granaryd.cli.replay.request import Request
from granaryd.cli.replay.words import duration, named
from granaryd.daemon.config.schema import AIR_UNITS, Layout
from granaryd.daemon.files.log import Log
from granaryd.daemon.records import Payload, Update
from granaryd.daemon.replay import BIN
from granaryd.daemon.words import counted

GAP_PERIODS = 2.5
MOST_GAPS_NAMED = 3
ENOUGH_SHARE = 0.9
ENOUGH_S = 14 * 86400
ENOUGH_SWEEPS = 10
# A whole bulk is hardly ever this warm in °C, and mostly is in °F.
FAHRENHEIT_FROM = 42.0
FAHRENHEIT_SHARE = 0.25


class Coverage:
    def __init__(self, request: Request, layout: Layout, log: Log) -> None:
        self._request, self._layout, self._log = request, layout, log
        self._faults: Counter[str] = Counter()  # by column
        self._too_warm_sweeps = self._untrusted_sweeps = 0
        self.hottest: Payload | None = None  # the bin's state at its highest reading
        self.air = log.air
        self.sweeps = log.spool.count
        self.first_utc_s, self.last_utc_s = log.spool.span_utc_s()
        self.period_s = log.spool.median_step_s()
        self._gap_from_s = GAP_PERIODS * (self.period_s or 0)
        self._gaps, self._gaps_s = 0, 0.0
        for gap in log.spool.gaps(self._gap_from_s):
            self._gaps, self._gaps_s = self._gaps + 1, self._gaps_s + gap.duration_s

    def take(self, update: Update) -> Update:
        for event in update.events:
            if event.kind == "sweep":
                self._faults.update(event.payload["faults"].keys())
                self._untrusted_sweeps += not event.moment.clock_trusted
        if not (state := update.retained.get(f"{BIN}/state")):
            return update
        self._too_warm_sweeps += (state["min_c"] or 0) > FAHRENHEIT_FROM
        if state["hottest"] and (not self.hottest or state["max_c"] > self.hottest["max_c"]):
            self.hottest = state
        return update

    @property
    def sensors_read(self) -> int:
        return sum(self._faults[sensor] < self.sweeps for sensor in self._layout)

    @property
    def usable_share(self) -> float:
        lost = sum(self._faults[sensor] for sensor in self._layout)
        return 1 - lost / (self.sweeps * len(self._layout))

    @property
    def is_thin(self) -> bool:
        """Too little was seen for silence to mean much."""
        span_s = self.last_utc_s - self.first_utc_s
        return (
            span_s < ENOUGH_S
            or self.sweeps < ENOUGH_SWEEPS
            or self.usable_share * (1 - self._gaps_s / span_s) < ENOUGH_SHARE
        )

    def warnings(self) -> Iterator[str]:
        if self._too_warm_sweeps > FAHRENHEIT_SHARE * self.sweeps:
            yield (
                f"Is this log in Fahrenheit? The whole bin reads over {FAHRENHEIT_FROM:g} in "
                f"{counted(self._too_warm_sweeps, 'sweep')}. It was read as °C; if that is wrong, "
                "convert it and replay it again."
            )

    def blind_spots(self, with_gaps: bool = True) -> Iterator[str]:
        log, absent = self._log, set(self._log.absent)
        if absent:
            yield f"No column for {counted(len(absent), 'sensor')}: {named(log.absent)}."
        poor = [name for name, lost in self._faults.most_common() if 2 * lost > self.sweeps]
        if poor := [name for name in poor if name not in absent]:
            yield f"Most readings are missing or faulty for {named(poor)}."
        if log.cells.text_codes:
            yield f"Text was taken as a fault code: {', '.join(map(repr, log.cells.text_codes))}."
        if ignored := log.ignored:
            yield (
                f"Ignored {counted(len(ignored), 'column')} not in the layout: {named(ignored)}. "
                f"Those of the air and the fan must be named {', '.join(AIR_UNITS)}, or "
                "be given in the layout."
            )
        if self._gaps and with_gaps:
            longest = "; ".join(
                f"{duration(gap.duration_s)} from "
                f"{self._request.local(gap.end_utc_s - gap.duration_s)}"
                for gap in itertools.islice(log.spool.gaps(self._gap_from_s), MOST_GAPS_NAMED)
            )
            in_all = f", {duration(self._gaps_s)} in all. The longest" if self._gaps > 1 else ""
            yield f"Nothing was logged in {counted(self._gaps, 'gap')}{in_all}: {longest}."
        if self._untrusted_sweeps:
            sweeps = counted(self._untrusted_sweeps, "sweep")
            yield f"The time of {sweeps} may be off, since the clock was unset or put back."
        if log.remarks:
            yield (
                f"Passed over {counted(log.remarks, 'row')} with no time, "
                f"from line {log.first_remark_line}."
            )
        if log.spool.repeats:
            yield f"Merged {counted(log.spool.repeats, 'row')} with another of the same time."
        if log.cut_line:
            yield f"Line {log.cut_line}, the last, looks cut short and was left out."
