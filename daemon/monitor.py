"""Everything between readings and messages. It does no I/O and is handed the time."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from granaryd.daemon.alerts import fault_rules, grain_rules
from granaryd.daemon.alerts.book import SEVERITIES, AlertBook, Subject, alert_payload
from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.gas_watch import GasWatch
from granaryd.daemon.heat_watch import HeatWatch
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.mould import UNFAMILIAR, Classifier
from granaryd.daemon.records import Event, Moment, Payload, Update, bin_heading
from granaryd.daemon.sniffing import Assessment, Assessor
from granaryd.daemon.sweep import BinSweep
from granaryd.daemon.wire.protocol import Recorded, Siren, Swept, Switched

# A message is stale once two more were due, and slow wires have had their time.
STALE_AFTER_PERIODS = 2
STALE_MARGIN_S = 60
SIREN_FAULT = Subject(SYSTEM, "output_fault", fault_rules.SIREN)
TEST = Subject(SYSTEM, "test")


class Monitor:
    def __init__(
        self,
        config: Config,
        models: Mapping[str, Classifier | str],
        memory: dict[str, bytes],
        new_id: Callable[[], str],
    ) -> None:
        self._config = config
        self._book = AlertBook(memory, config.top.repeat_critical_every_s, new_id)
        self._learnt = Learnt(memory)
        self._gas = {name: GasWatch(name, config, self._book, self._learnt) for name in config.bins}
        self._heat = {
            name: HeatWatch(name, layout, self._book, self._learnt)
            for name, layout in config.layouts.items()
            if layout
        }
        self._assessors = {
            name: Assessor(nose, models[name]) for name, nose in config.noses.items()
        }
        self._sources = {name: config.columns(name) for name in config.bins}
        self._sweeps: dict[str, BinSweep] = {}
        self._sniffs: dict[str, Assessment] = {}
        self._sweep_periods_s: dict[str, dict[str, float]] = {}  # by bus, then by bin
        for name, section in config.bins.items():
            for bus in config.buses_of(name):
                self._sweep_periods_s.setdefault(bus, {})[name] = section.sweep_every_s

    def resume(self, retained_topics: Collection[str], now: Moment) -> Update:
        """Takes up the open alerts, and withdraws whatever the config no longer has."""
        config, topics = self._config, set()
        members: dict[Subject, Collection[str]] = {}
        for bus, bins in self._sweep_periods_s.items():
            members[Subject(SYSTEM, "bus_fault", bus)] = bins
        for name, nose in config.noses.items():
            channels = fault_rules.channel_members(nose.channels)
            members[Subject(SYSTEM, "sensor_fault", name)] = [*config.bins_of(name), *channels]
            members[Subject(SYSTEM, "output_fault", name)] = [name]
        if config.top.siren:
            members[SIREN_FAULT] = [fault_rules.SIREN]
        for name, section in config.bins.items():
            members[Subject(name, "over_temperature")] = config.layouts[name]
            members[Subject(name, "sensor_fault")] = self._sources[name]
            members |= self._gas[name].members()
            topics.add(f"{name}/state")
            if section.nose:
                members[Subject(name, "mould")] = members[Subject(name, "unfamiliar_odour")] = [
                    name
                ]
                topics.add(f"{name}/prediction/mould")
        for watch in self._heat.values():
            members |= watch.members()
        update = Update(retained={topic: None for topic in retained_topics if topic not in topics})
        self._book.resume(members, now, update)
        self._learnt.keep(config.bins, update)
        return update

    def save(self) -> Update:
        """Before a reload or a stop. At other times what is learnt is saved seldom."""
        update = Update()
        for gas in self._gas.values():
            gas.save(update)
        for heat in self._heat.values():
            heat.save(update)
        return update

    def inherit_sniffs(self, earlier: "Monitor") -> None:
        """After a reload, a bin's latest sniff stands if it would be taken in the same way."""
        for name, assessment in earlier._sniffs.items():
            before, now = earlier._config.bins[name], self._config.bins.get(name)
            if now and (now.nose, now.sample) == (before.nose, before.sample):
                self._sniffs[name] = assessment
        for nose in self._assessors.keys() & earlier._assessors:
            self._assessors[nose].inherit(earlier._assessors[nose])

    def stuck_outputs(self, nose: str) -> list[str]:
        alert = dict(self._book.open_alerts()).get(Subject(SYSTEM, "output_fault", nose))
        return list(alert.finding.evidence.get("stuck_on", [])) if alert else []

    def use_models(self, models: Mapping[str, Classifier | str]) -> None:
        for name, assessor in self._assessors.items():
            assessor.model = models[name]

    def model_names(self) -> dict[str, str | None]:
        """By nose."""
        models = {name: assessor.model for name, assessor in self._assessors.items()}
        return {k: None if isinstance(each, str) else each.model.name for k, each in models.items()}

    def sweep(self, swept: Swept, now: Moment) -> Update:
        name, update = swept.bin, Update()
        layout, limit_c = self._config.layouts[name], self._config.bins[name].limit_c
        sweep = BinSweep.screen(swept.readings, layout, now, self._sweeps.get(name))
        self._sweeps[name] = sweep
        if sweep.readings:
            payload = bin_heading(name) | sweep.payload()
            update.events.append(Event(name, "sweep", now, payload, values=sweep.values))
        if heat := self._heat.get(name):
            heat.sweep(sweep, update)
        doubts = heat.doubts() if heat else {}
        rules = {
            Subject(name, "over_temperature"): partial(
                grain_rules.over_temperature, name, layout, limit_c, sweep.temps_c, sweep.confirmed
            ),
            Subject(name, "sensor_fault"): partial(
                fault_rules.sensor_fault, name, self._sources[name], sweep.readings, doubts
            ),
        }
        for bus, why_down in swept.buses.items():
            rules[Subject(SYSTEM, "bus_fault", bus)] = partial(
                fault_rules.bus_fault, bus, self._sweep_periods_s[bus], name, why_down
            )
        for subject, rule in rules.items():
            self._book.review(subject, rule, now, update)
        self._gas[name].sweep(sweep, update)
        self._book.repeat(now, update)
        return self._with_states(update, name)

    def sniff(self, recorded: Recorded, now: Moment) -> Update:
        name, nose, update = recorded.bin, recorded.nose, Update()
        self._sniffs[name] = assessment = self._assessors[nose].assess(recorded, now)
        verdict = assessment.verdict
        payload = bin_heading(name) | now.stamp() | {"nose": nose} | assessment.payload()
        payload["simulated"] = self._config.top.allow_simulated_models
        update.events.append(Event(name, "sniff", now, payload, sniff=assessment.sniff))
        update.retained[f"{name}/prediction/mould"] = (
            bin_heading(name) | _fresh(now, self._config.sniff_period_s(name)) | verdict.payload()
        )
        review = partial(self._book.review, now=now, update=update)
        has_own_alert = self._book.is_open(Subject(SYSTEM, "output_fault", nose))
        if not (recorded.bus_down or (recorded.failure and has_own_alert)):
            channels = self._config.noses[nose].channels
            rule = partial(fault_rules.nose_fault, nose, channels, name, assessment.problems)
            review(Subject(SYSTEM, "sensor_fault", nose), rule)
        if verdict.value is not None:
            rule = partial(grain_rules.unfamiliar_odour, name, verdict)
            review(Subject(name, "unfamiliar_odour"), rule)
        if verdict.spoiled is not None:
            review(Subject(name, "mould"), partial(grain_rules.mould, name, verdict))
        self._gas[name].sniff(assessment, now, update)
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
        bins = self._config.bins
        return {name: self._state(name) if name in self._sweeps else None for name in bins}

    def repeat_alerts(self, now: Moment) -> Update:
        update = Update()
        self._book.repeat(now, update)
        return update

    def acknowledge(self, alert_id: str, now: Moment) -> tuple[Payload | None, Update]:
        update = Update()
        return self._book.acknowledge(alert_id, now, update), update

    def open_alerts(self) -> list[Payload]:
        return [alert_payload(subject, alert) for subject, alert in self._book.open_alerts()]

    def _with_states(self, update: Update, *bins: str) -> Update:
        """Adds the state of these bins, and of each that an alert has touched."""
        touched = {name for event in update.events for name in event.payload.get("bins", ())}
        for name in touched.union(bins) & self._sweeps.keys():
            update.retained[f"{name}/state"] = self._state(name)
        return update

    def _state(self, name: str) -> Payload:
        section, sweep = self._config.bins[name], self._sweeps[name]
        alerts = [alert for _, alert in self._book.open_alerts() if name in alert.finding.bins]
        severities = [alert.severity for alert in alerts]
        summary, sniff = sweep.summary(), self._sniffs.get(name)
        mould = sniff.verdict.value if sniff else None
        is_unsure = (
            None in sweep.values.values()
            or (summary["max_c"] is not None and summary["max_c"] > section.limit_c)
            or bool(section.nose and (sniff is None or sniff.problems))
            or mould == UNFAMILIAR
            or not (sweep.temps_c or mould)  # nothing has looked at the grain
        )
        calm = "unsure" if is_unsure else "ok"
        return (
            bin_heading(name)
            | _fresh(sweep.moment, section.sweep_every_s)
            | {
                "label": section.label or name,
                "crop": section.default_crop or None,
                "status": max(severities, key=SEVERITIES.index, default=calm),
                "alerts": [alert.id for alert in alerts],
                "mould": mould,
            }
            | summary
        )


def _fresh(moment: Moment, period_s: float) -> Payload:
    return moment.stamp_fresh_for(STALE_AFTER_PERIODS * period_s + STALE_MARGIN_S)
