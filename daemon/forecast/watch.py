"""One bin's forecasts: from its sweeps to its diary, and from its lot to predictions and alerts."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import numpy as np

from granaryd.daemon.alerts import forecast_rules
from granaryd.daemon.alerts.book import AlertBook, Finding, Subject
from granaryd.daemon.config.crops import cure_for_unknown
from granaryd.daemon.config.schema import HUMIDITY_SUFFIX, Config
from granaryd.daemon.durations import DAY_S, HOUR_S
from granaryd.daemon.forecast.course import AIR, Course, course_of
from granaryd.daemon.forecast.diary import Diaries, Sums, Today
from granaryd.daemon.forecast.prediction import Prediction, predict_all
from granaryd.daemon.forecast.prospect import YEAR_DAYS, Prospect
from granaryd.daemon.forecast.sheet import LIFE, UNITS
from granaryd.daemon.forecast.site_inputs import Whereabouts
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot
from granaryd.daemon.records import Moment, Payload, Update, fresh
from granaryd.daemon.sweep import BinSweep
from granaryd.models_onnx.model import Model

TODAY = "today"
FAULT = "forecast_fault"
SAVE_EVERY_S = HOUR_S
AIR_RECALLED_DAYS = 3 * YEAR_DAYS
NO_ANSWER = dict.fromkeys(("value", "low", "high", "basis", "model", "layers", "outlook"))

log = logging.getLogger(__name__)


@dataclass
class Library:
    """What the forecasts of all bins draw on."""

    diaries: Diaries
    site_models: Mapping[str, Model | str]  # by slot, such as ffa-paddy


class ForecastWatch:
    """For a bin that has sensors."""

    def __init__(
        self, name: str, config: Config, book: AlertBook, learnt: Learnt, library: Library
    ) -> None:
        self._name, self._config, self._book, self._learnt = name, config, book, learnt
        self._library, self._diaries = library, library.diaries
        if saved := learnt.recall(name, TODAY):
            _, sums = msgspec.msgpack.decode(saved, type=tuple[int, Sums])
            self._diaries.todays[name] = Today(sums.day, sums.columns, sums)
        self._saved_s = -math.inf
        self._topics: set[str] = set()  # that the broker may hold
        self._lot: Lot | None = None
        self._course: Course | None = None
        self.issued_day: int | None = None
        self.was_unread = False
        self.moisture_pct: Floats | None = None  # of each place with grain, unless it is assumed
        self.offset_pct = 0.0
        self.payloads: dict[str, Payload] = {}

    @property
    def _today(self) -> Today | None:
        return self._diaries.todays.get(self._name)

    def subjects(self) -> list[Subject]:
        return [Subject(self._name, kind) for kind in (*UNITS, FAULT)]

    def topics(self) -> list[str]:
        return [f"{self._name}/prediction/{each}" for each in self._names()]

    def follow(self, lot: Lot | None, ledger: Ledger) -> None:
        """Its course is worked out when it is next needed."""
        self._lot, self._ledger, self._course, self.issued_day = lot, ledger, None, None
        self.moisture_pct, self.offset_pct = None, 0.0
        self.was_unread = False
        self._topics.update(self.topics())

    def cover(self, sensors: list[str]) -> None:
        """What these have read so far today was not this grain."""
        if self._today:
            self._today.forget([*sensors, *(each + HUMIDITY_SUFFIX for each in sensors)])

    def moisture_summary(self) -> Payload:
        if (told_pct := self.moisture_pct) is None:
            return {"moisture_pct": None, "wettest_pct": None}
        mean_pct, most_pct = np.round([told_pct.mean(), told_pct.max()], 2).tolist()
        return {"moisture_pct": mean_pct, "wettest_pct": most_pct}

    def note(self, sweep: BinSweep, values: Floats, update: Update) -> None:
        """`values` are the sweep's, without those that are doubted."""
        now, today, columns = sweep.moment, self._today, tuple(sweep.values)
        day = int(now.utc_s // DAY_S)
        if today and today.columns == columns:
            columns = today.columns  # one copy for all its days
        if today and today.day != day:
            self._diaries.note(means := today.means(self._name))
            update.days.append(means)
            self._course = self._course if day > today.day else None
            today, self._saved_s = None, -math.inf
        if not today or today.columns != columns:
            today = Today(day, columns, today.saved() if today else None)
            self._diaries.todays[self._name] = today
        today.add(values)
        if abs(now.utc_s - self._saved_s) >= SAVE_EVERY_S:
            self._saved_s = now.utc_s
            self.save(update)

    def issue_if_due(self, now: Moment, is_read: bool, update: Update) -> None:
        if int(now.utc_s // DAY_S) != self.issued_day or (is_read and self.was_unread):
            self.issue(now, update)

    def issue(self, now: Moment, update: Update, after_entry: bool = False) -> None:
        self.issued_day = int(now.utc_s // DAY_S)
        predictions, lot = {}, self._lot
        why = failure = None
        if lot and lot.load.crop not in self._config.crops:
            cure = cure_for_unknown(self._config.crops, lot.load.crop)
            why = f"The crop {lot.load.crop!r} is unknown. {cure}"
        elif lot:
            try:
                predictions = self._predict(lot, now)
            except Exception as error:
                # The same entries would meet it at every start, and no heat would be watched.
                log.exception("The forecast of %s has failed.", self._name)
                failure, self._course = forecast_rules.failure(self._name, error), None
                why = failure.message
        self._book.tell(Subject(self._name, FAULT), failure or forecast_rules.WORKS, now, update)
        payloads = {name: each.payload for name, each in predictions.items()}
        if why:
            payloads = {k: NO_ANSWER | {"unit": UNITS[k], "why": why} for k in self._names()}
        period_s = max(DAY_S, self._config.bins[self._name].sweep_every_s)
        heading = self._book.heading(self._name) | fresh(now, period_s)
        self.payloads = {name: heading | each for name, each in payloads.items()}
        messages = {f"{self._name}/prediction/{k}": each for k, each in self.payloads.items()}
        update.retained |= dict.fromkeys(sorted(self._topics - messages.keys())) | messages
        self._topics = set(messages)
        # Silence clears nothing, but a person's correction does.
        may_clear = after_entry or not self.was_unread
        for subject in () if failure else (Subject(self._name, kind) for kind in UNITS):
            outcome: Finding | str | None = forecast_rules.NOT_FORECAST
            if made := predictions.get(subject.kind):
                is_open, is_kept = self._book.is_open(subject), bool(lot and lot.name)
                outcome = forecast_rules.near_limit(subject, made, is_open, is_kept)
            if isinstance(outcome, Finding) or (outcome and may_clear):
                self._book.tell(subject, outcome, now, update)

    def save(self, update: Update) -> None:
        if self._today:
            # Nothing reads the number, but the previous version needs it after a rollback.
            saved = msgspec.msgpack.encode((self._today.day, self._today.saved()))
            self._learnt.save(self._name, TODAY, saved, update)

    def _names(self) -> list[str]:
        if not self._lot:
            return []
        if not (crop := self._config.crops.get(self._lot.load.crop)):
            return [LIFE]
        return [name for name in UNITS if getattr(crop, name) or name in self._site_models()]

    def _site_models(self) -> dict[str, Model | str]:
        crop, installed = self._lot and self._lot.load.crop, self._library.site_models
        return {name: installed[slot] for name in UNITS if (slot := f"{name}-{crop}") in installed}

    def _predict(self, lot: Lot, now: Moment) -> dict[str, Prediction]:
        config = self._config
        if not self._course:
            self._course = course = course_of(lot, self._ledger, config.crops, self._diaries)
            days = course.first_day - AIR_RECALLED_DAYS, course.first_day - 1
            air_c = self._diaries.read(self._name, AIR, *days)
            self._earlier_air_c = air_c[np.isfinite(air_c).any(axis=1).cumsum() > 0]
        self._course.settle(int(now.utc_s // DAY_S))
        course = self._course.at(max(now.utc_s, lot.steps[-1].deed.at_s))
        bed = course.wear.bed
        self.was_unread = not bed.read_day >= int(course.day)
        is_told = bed.holds & (bed.doubt_pct == 0)
        self.moisture_pct = bed.moisture_pct[is_told] if is_told.any() else None
        self.offset_pct = bed.offset_pct
        latitude_deg = config.season_latitude_deg
        prospect = Prospect(course, self._earlier_air_c, np.array(latitude_deg, float).item())
        return predict_all(prospect, self._site_models(), Whereabouts.of(config), config.zone)
