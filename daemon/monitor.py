"""Everything between readings and messages. It does no I/O and is handed the time."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from granaryd.daemon.alerts import fault_rules, fumigation_rules
from granaryd.daemon.alerts.book import AlertBook, Finding, Subject
from granaryd.daemon.bin_watch import BinWatch
from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.durations import DEFAULT_FUMIGATION_DAYS
from granaryd.daemon.forecast.diary import Archive, Diaries
from granaryd.daemon.forecast.watch import Library
from granaryd.daemon.forgotten import CAUSE, forgotten_bin
from granaryd.daemon.grain.crop import find_crop
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.lots.deeds import Deed, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.redating import redate
from granaryd.daemon.lots.site_rules import (
    bins_concerned,
    doubts,
    fit_to_site,
)
from granaryd.daemon.mould import Classifier, Verdict
from granaryd.daemon.nose.quality import Problem
from granaryd.daemon.records import Event, Moment, Payload, Update
from granaryd.daemon.sniffing import Assessment, Assessor
from granaryd.daemon.system_watch import SUBJECTS, SystemWatch
from granaryd.daemon.wire.protocol import Recorded, Siren, Swept, Switched
from granaryd.models_onnx.model import Model

SIREN_FAULT = Subject(SYSTEM, "output_fault", fault_rules.SIREN)
TEST = Subject(SYSTEM, "test")
BY_SWITCH = "the wired switch"
FUMIGATED = Problem("fumigation", "The bin is under fumigation, so the sniff was cut short.")


class Monitor:
    def __init__(
        self,
        config: Config,
        models: Mapping[str, Classifier | str],
        memory: dict[str, bytes],
        new_id: Callable[[], str],
        ledger: Ledger | None = None,
        archive: Archive | None = None,
    ) -> None:
        self._config, self.ledger = config, ledger or Ledger()
        self._book = AlertBook(memory, config.top.repeat_critical_every_s, new_id)
        self._learnt = Learnt(memory)
        places = {name: config.places_m(name) for name in config.bins}
        self._library = Library(Diaries(places, archive), site_models={})
        self._bins = {
            name: BinWatch(name, config, self.ledger, self._book, self._learnt, self._library)
            for name in config.bins
        }
        self._assessors = {
            name: Assessor(nose, models[name]) for name, nose in config.noses.items()
        }
        self._system = SystemWatch(config, self._book, self._learnt)
        self._switches_on: set[str] = set()
        self._sweep_periods_s: dict[str, dict[str, float]] = {}  # by bus, then by bin
        for name, section in config.bins.items():
            for bus in config.buses_of(name):
                self._sweep_periods_s.setdefault(bus, {})[name] = section.sweep_every_s

    def resume(self, retained_topics: Collection[str], now: Moment) -> Update:
        """Takes up the open alerts and the ledger, and withdraws what the config no longer has."""
        config, topics, update = self._config, set(), Update()
        members: dict[Subject, Collection[str]] = {}
        for bus, bins in self._sweep_periods_s.items():
            members[Subject(SYSTEM, "bus_fault", bus)] = bins
        for name, nose in config.noses.items():
            channels = fault_rules.channel_members(nose.channels)
            members[Subject(SYSTEM, "sensor_fault", name)] = [*config.bins_of(name), *channels]
            members[Subject(SYSTEM, "output_fault", name)] = [name]
        if config.top.siren:
            members[SIREN_FAULT] = [fault_rules.SIREN]
        self._system.tell_loss(now, update)
        members |= dict.fromkeys([*SUBJECTS, *self._review_fumigations(now, update)], ())
        for watch in self._bins.values():
            watch.follow(self.ledger, now, update)
            members |= watch.members()
            topics.update(watch.topics())
        obsolete = {topic: None for topic in retained_topics if topic not in topics}
        update.retained = obsolete | update.retained
        self._book.resume(members, now, update)
        self._learnt.keep([SYSTEM, *config.bins], update)
        return update

    def save(self) -> Update:
        """Before a reload or a stop. At other times what is learnt is saved seldom."""
        update = Update()
        for watch in self._bins.values():
            watch.save(update)
        return update

    def inherit_sniffs(self, earlier: Monitor) -> None:
        """After a reload, a bin's latest sniff stands if it would be taken in the same way."""
        for name in self._bins.keys() & earlier._bins:
            before, now = earlier._config.bins[name], self._config.bins[name]
            if (now.nose, now.sample) == (before.nose, before.sample):
                self._bins[name].last_sniff = earlier._bins[name].last_sniff
                self._bins[name].sniffed_s = earlier._bins[name].sniffed_s
        for nose in self._assessors.keys() & earlier._assessors:
            self._assessors[nose].inherit(earlier._assessors[nose])

    def stuck_outputs(self, nose: str) -> list[str]:
        alert = self._book.alert(Subject(SYSTEM, "output_fault", nose))
        return list(alert.finding.evidence.get("stuck_on", [])) if alert else []

    def use_models(
        self, by_nose: Mapping[str, Classifier | str], by_slot: Mapping[str, Model | str]
    ) -> None:
        for name, assessor in self._assessors.items():
            assessor.model = by_nose[name]
        self._library.site_models = by_slot

    def model_names(self) -> dict[str, str | None]:
        """By nose, and by slot for those that forecast."""
        by_nose = {name: assessor.model for name, assessor in self._assessors.items()}
        models = {k: each if isinstance(each, str) else each.model for k, each in by_nose.items()}
        models |= self._library.site_models
        return {k: None if isinstance(each, str) else each.name for k, each in models.items()}

    def record(self, deeds: Sequence[Deed], by: str, now: Moment) -> Update:
        """All of them, or none and a LedgerError."""
        fitted = fit_to_site(deeds, self.ledger, self._config, self._switches_on)
        return self._follow(self.ledger.plus(fitted, now, by), now)

    def leap(self, leap_s: float, now: Moment) -> Update:
        """The time of day has just been put forward or back."""
        return self._follow(redate(self.ledger, now, leap_s), now)

    def hear_of(self, retained_alert: bytes, now: Moment) -> Update:
        """The broker holds this one open, and we do not know it."""
        ledger, name = self.ledger, forgotten_bin(retained_alert, self.ledger)
        new = doubts(ledger, self._config, [name] if name else [], now, CAUSE)
        return self._follow(Ledger([*ledger.entries, *new]), now) if new else Update()

    def keep_up(self, verdicts: Iterable[tuple[str, Finding | str]], now: Moment) -> Update:
        update = Update()
        for kind, outcome in verdicts:
            self._system.tell(kind, outcome, now, update)
        self._system.end_notices(now, update)
        for watch in self._bins.values():
            watch.catch_up(now, update)
        return self._with_states(update)

    def sense(self, bin_name: str, is_on: bool, now: Moment) -> Update:
        """A fumigation switch can start one. Off may be a broken wire, so that ends nothing."""
        (self._switches_on.add if is_on else self._switches_on.discard)(bin_name)
        if not is_on or bin_name in self.ledger.sealed():
            return Update()
        seal = Seal(bin=bin_name, days=float(DEFAULT_FUMIGATION_DAYS))
        return self.record([seal], BY_SWITCH, now)

    def forecast(self, now: Moment, bins: Collection[str]) -> Update:
        """At once, and not just at the day's first sweep."""
        update = Update()
        for name in bins:
            self._bins[name].forecasts.issue(now, update)
        return self._with_states(update, *bins)

    def unread_bins(self) -> list[str]:
        """Whose latest forecast had no reading of that day to go on."""
        return [name for name, watch in self._bins.items() if watch.forecasts.was_unread]

    def want_forecast(self, bin_name: str) -> None:
        """With its next sweep."""
        self._bins[bin_name].forecasts.issued_day = None

    def outlook(self, bin_name: str) -> Payload:
        watch = self._bins[bin_name]
        advice = watch.aeration and watch.aeration.payload
        return {"state": watch.state(), "predictions": watch.forecasts.payloads, "aeration": advice}

    def sweep(self, swept: Swept, now: Moment) -> Update:
        name, update = swept.bin, Update()
        self._bins[name].sweep(swept.readings, now, update)
        for bus, why_down in swept.buses.items():
            rule = partial(fault_rules.bus_fault, bus, self._sweep_periods_s[bus], name, why_down)
            self._book.review(Subject(SYSTEM, "bus_fault", bus), rule, now, update)
        self._remind(now, update)
        return self._with_states(update, name)

    def sniff(self, recorded: Recorded, now: Moment) -> Update:
        name, nose, update = recorded.bin, recorded.nose, Update()
        watch = self._bins[name]
        is_void = recorded.is_cut_short or watch.is_air_foul(now.utc_s)
        assessment = Assessment(None, [FUMIGATED], Verdict())
        if not is_void:
            assessment = self._assess(recorded, watch.holding.crop_name, now)
        payload = self._book.heading(name) | now.stamp() | {"nose": nose} | assessment.payload()
        payload["simulated"] = self._config.top.allow_simulated_models
        update.events.append(Event(name, "sniff", now, payload, sniff=assessment.sniff))
        if is_void:
            return update
        has_own_alert = self._book.is_open(Subject(SYSTEM, "output_fault", nose))
        if not (recorded.bus_down or (recorded.failure and has_own_alert)):
            channels = self._config.noses[nose].channels
            rule = partial(fault_rules.nose_fault, nose, channels, name, assessment.problems)
            self._book.review(Subject(SYSTEM, "sensor_fault", nose), rule, now, update)
        watch.sniff(assessment, now, update)
        return self._with_states(update, name)

    def sample(self, recorded: Recorded, now: Moment) -> Assessment:
        """It is no bin's. Only the nose remembers it, to know its residue in the next sniff."""
        return self._assessors[recorded.nose].assess(recorded, now)

    def switch(self, switched: Switched, now: Moment) -> Update:
        """A purge that will not start shows as the next sniff's fault, so only stops count."""
        update = Update()
        if not (switched.purge or switched.bus_down):
            rule = partial(fault_rules.output_fault, self._config.bins_of(switched.nose), switched)
            self._book.review(Subject(SYSTEM, "output_fault", switched.nose), rule, now, update)
        return self._with_states(update)

    def siren(self, siren: Siren, now: Moment) -> Update:
        update = Update()
        self._book.review(SIREN_FAULT, partial(fault_rules.siren_fault, siren), now, update)
        return update

    @property
    def wants_siren(self) -> bool:
        return any(alert.wants_attention for _, alert in self._book.open_alerts())

    def test(self, is_on: bool, now: Moment) -> Update:
        update = Update()
        self._book.review(TEST, partial(fault_rules.trial, is_on), now, update)
        return update

    def states(self) -> dict[str, Payload | None]:
        """None for a bin whose first sweep is still to come."""
        return {name: watch.state() for name, watch in self._bins.items()}

    def repeat_alerts(self, now: Moment) -> Update:
        update = Update()
        self._remind(now, update)
        return self._with_states(update)

    def acknowledge(self, alert_id: str, now: Moment) -> tuple[Payload | None, Update]:
        update = Update()
        alert = self._book.acknowledge(alert_id, now, update)
        self._system.end_notices(now, update)
        return alert, self._with_states(update)

    def open_alerts(self) -> list[Payload]:
        return [self._book.payload(subject, alert) for subject, alert in self._book.open_alerts()]

    def _follow(self, ledger: Ledger, now: Moment) -> Update:
        before, self.ledger, update = self.ledger, ledger, Update()
        update.entries += self.ledger.entries[len(before.entries) :]
        concerned = sorted(bins_concerned(before, self.ledger) & self._bins.keys())
        for name in concerned:
            self._bins[name].follow(self.ledger, now, update)
            self._bins[name].forecasts.issue(now, update, after_entry=True)
        self._review_fumigations(now, update)
        return self._with_states(update, *concerned)

    def _assess(self, recorded: Recorded, crop: str | None, now: Moment) -> Assessment:
        assessor = self._assessors[recorded.nose]
        assessment, model = assessor.assess(recorded, now), assessor.model
        known = None if isinstance(model, str) else model.card.crop
        if not (crop and known) or crop in (known, find_crop(self._config.crops, known)):
            return assessment
        why = (
            f"The model knows {known}, and this bin holds {crop}. Train on sniffs of "
            "every crop that this nose smells, with no --crop."
        )
        return replace(assessment, verdict=Verdict(why=why))

    def _remind(self, now: Moment, update: Update) -> None:
        if self.ledger.sealed():
            self._review_fumigations(now, update)
        self._book.repeat(now, update)

    def _review_fumigations(self, now: Moment, update: Update) -> list[Subject]:
        """Gives the subjects of those that go on."""
        outcomes = dict(
            each
            for name, fumigation in self.ledger.sealed().items()
            for each in fumigation_rules.findings(name, fumigation, self._config, now.utc_s)
        )
        unknown = self.ledger.doubts
        outcomes.update(fumigation_rules.unknown(each, self._config) for each in unknown.values())
        for subject in self._book.subjects():
            name = subject.part or subject.bin
            if subject.kind == fumigation_rules.UNKNOWN:
                if name not in unknown:
                    self._book.dismiss(subject, fumigation_rules.IS_ANSWERED, now, update)
            elif subject.kind in fumigation_rules.KINDS and name not in self.ledger.sealed():
                self._book.dismiss(subject, fumigation_rules.IS_ENDED, now, update)
        for subject, outcome in outcomes.items():
            self._book.tell(subject, outcome, now, update)
        return list(outcomes)

    def _with_states(self, update: Update, *bins: str) -> Update:
        """Adds the state of these bins, and of each that an alert has touched."""
        touched = {name for event in update.events for name in event.payload.get("bins", ())}
        for name in touched.union(bins) & self._bins.keys():
            if state := self._bins[name].state():
                update.retained[f"{name}/state"] = state
        return update
