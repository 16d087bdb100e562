"""`replay --report`: gathers what passes by, in flat memory, for a report with pictures."""

from collections.abc import Iterable, Iterator

import numpy as np

from granaryd.cli.replay.coverage import Coverage
from granaryd.cli.replay.report import what_was_read
from granaryd.cli.replay.request import Request
from granaryd.daemon.config.schema import BinSection, Layout
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.history.cover import Cover
from granaryd.daemon.history.episodes import episodes
from granaryd.daemon.history.series import Series
from granaryd.daemon.lots.deeds import Entry, Load
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.records import Event, Payload, Update
from granaryd.daemon.replay import BIN
from granaryd.daemon.reports.chapter import Chapter
from granaryd.daemon.reports.forecasts import forecasts
from granaryd.daemon.reports.page import render_grain_report
from granaryd.daemon.reports.survey import Batch, Survey

BATCH_SWEEPS = 200


class Printable:
    def __init__(self, request: Request, layout: Layout, coverage: Coverage) -> None:
        self._request, self._coverage = request, coverage
        first_s = coverage.first_utc_s
        load = Load(lot="", bin=BIN, crop=request.crop, at_s=first_s, level_m=request.level_m)
        self._entries = [Entry(1, first_s, True, "", load)]
        self._survey = Survey(
            Bulk({name: (at.x_m, at.y_m, at.depth_m) for name, at in layout.items()}),
            Cover(Ledger(self._entries), BIN),
            (first_s, coverage.last_utc_s + 1),
            request.zone,
        )
        self._columns = (*layout, *coverage.air)
        self._times_s: list[float] = []
        self._month_end_s = first_s
        self._rows = np.empty((BATCH_SWEEPS, len(self._columns)), np.float32)
        self._alerts: dict[tuple[str, str], Payload] = {}  # the latest, by id and state
        self._predictions: dict[str, Payload] = {}

    def follow(self, updates: Iterable[Update]) -> Iterator[Update]:
        for update in updates:
            self._entries += update.entries
            for event in update.events:
                if event.kind == "sweep":
                    self._note_sweep(event)
                elif event.kind == "alert":
                    self._alerts[event.payload["id"], event.payload["state"]] = event.payload
            for topic, payload in update.retained.items():
                if payload and "/prediction/" in topic:
                    self._predictions[topic.rpartition("/")[2]] = payload
            yield update
        self._hand_over()
        self._survey.finish()

    def html(self, now_s: float) -> str:
        request, coverage, survey = self._request, self._coverage, self._survey
        chapter = Chapter(
            "the log",
            "",
            request.limit_c,
            survey,
            episodes(self._alerts.values()),
            Ledger(self._entries).fumigations.get(BIN, []),
        )
        ffa = request.ffa_mg_koh_per_100g
        samples = {} if ffa is None else {"ffa_mg_koh_per_100g": [(survey.span[0], ffa)]}
        return render_grain_report(
            "replay.html",
            request.zone,
            now_s,
            log_name=request.log_path.name,
            site=f"Layout {request.layout_path.name}",
            is_simulated=False,
            chapter=chapter,
            is_thin=coverage.is_thin,
            what_was_read=list(what_was_read(request, len(survey.bulk), coverage)),
            warnings=list(coverage.warnings()),
            not_judged=list(coverage.blind_spots(with_gaps=False)),
            forecasts=list(forecasts(self._predictions, samples, request.zone)),
        )

    def _note_sweep(self, sweep: Event) -> None:
        time_s, times_s = sweep.moment.utc_s, self._times_s
        if len(times_s) == BATCH_SWEEPS or (times_s and time_s >= self._month_end_s):
            self._hand_over()
        if not times_s:
            self._month_end_s = self._survey.month_at(time_s)[1]
        self._rows[len(times_s)] = [sweep.values.get(each) for each in self._columns]
        times_s.append(time_s)

    def _hand_over(self) -> None:
        count, period_s = len(self._times_s), self._coverage.period_s or BinSection().sweep_every_s
        series = Series.of_sweeps(self._columns, np.array(self._times_s), self._rows[:count].copy())
        self._survey.take(Batch(series, np.ones(count), period_s))
        self._times_s.clear()
