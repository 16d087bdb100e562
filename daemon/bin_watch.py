"""One bin: hands each sweep and sniff to its watchers, and starts them anew for other grain."""

from collections.abc import Collection
from functools import partial

import msgspec
import numpy as np

from granaryd.daemon import aeration_watch, condensation_watch, gas_watch, heat_watch
from granaryd.daemon.aeration_watch import AerationWatch
from granaryd.daemon.alerts import agreement, fault_rules, fumigation_rules, grain_rules
from granaryd.daemon.alerts.book import SEVERITIES, AlertBook, Subject
from granaryd.daemon.condensation_watch import CondensationWatch
from granaryd.daemon.config.schema import SWITCH, Config
from granaryd.daemon.forecast.watch import ForecastWatch, Library
from granaryd.daemon.gas_watch import GasWatch
from granaryd.daemon.grain.aeration import Advice, Air
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.heat_watch import HeatWatch
from granaryd.daemon.holding import Holding
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.site_rules import maybe_sealed_bins
from granaryd.daemon.mould import UNFAMILIAR, Verdict
from granaryd.daemon.records import Event, Moment, Payload, Update, fresh, stale_after_s
from granaryd.daemon.sniffing import Assessment
from granaryd.daemon.sweep import BinSweep
from granaryd.daemon.tenancy import Tenancy, default_lot, turn_over
from granaryd.drivers.readings import Fault, Reading

TENANCY = "tenancy"
# Probes that are taken out, or sealed in, before a fumigation.
DELICATE = ("co2_ppm", "headspace_c", "headspace_rh_pct")
OUTLAST_A_LOT = ("sensor_fault", *fumigation_rules.KINDS)
HAS_LEFT = "That grain has left this bin. Nothing was cured: if it was moved, check it there."
IS_UNCOVERED = "Its sensors no longer lie in grain. The grain that heated may have slid elsewhere."
NO_SNIFF = Verdict(why="No air is drawn from a bin under fumigation, or for a day after it.")
IN_DOUBT = Verdict(why="No air is drawn until a person says that the bin is not under fumigation.")
OTHER_GRAIN = Verdict(why="The bin's grain has changed, and the nose has yet to sniff it.")


class BinWatch:
    def __init__(
        self,
        name: str,
        config: Config,
        ledger: Ledger,
        book: AlertBook,
        learnt: Learnt,
        library: Library,
    ) -> None:
        self._name, self._config, self._section = name, config, config.bins[name]
        self._book, self._learnt = book, learnt
        self._sources, self._layout = config.columns(name), config.layouts[name]
        saved, air = learnt.recall(name, TENANCY), self._section.air
        self._tenancy = msgspec.msgpack.decode(saved, type=Tenancy) if saved else Tenancy()
        book.lots[name] = self._tenancy.lot
        self.forecasts = ForecastWatch(name, config, book, learnt, library)
        self.aeration = None
        if self._layout and "ambient_c" in air:
            self.aeration = AerationWatch(name, self._section, learnt)
        self._has_roof_probe = all(key in air for key in condensation_watch.NEEDS)
        self.last_sweep: BinSweep | None = None
        self.last_sniff: Assessment | None = None
        self.sniffed_s = 0.0  # monotonic
        self._ledger, self._is_date_unsure = ledger, False
        self._take_up_lot()
        self._start_watchers()

    def members(self) -> dict[Subject, Collection[str]]:
        """Alerts that may stay open after a restart."""
        name = self._name
        members: dict[Subject, Collection[str]] = {
            Subject(name, "over_temperature"): self._layout,
            Subject(name, "sensor_fault"): self._sources,
            **self._gas.members(),
            **(self._heat.members() if self._heat else {}),
            **dict.fromkeys(self.forecasts.subjects() if self._layout else (), ()),
        }
        if self._section.nose:
            members[Subject(name, "mould")] = members[Subject(name, "unfamiliar_odour")] = [name]
        if self._has_roof_probe:
            members[self._roof.subject] = ()
        return members

    def topics(self) -> list[str]:
        topics = [f"{self._name}/state", *self.forecasts.topics()]
        topics += [f"{self._name}/prediction/mould"] * bool(self._section.nose)
        return topics + ([self.aeration.topic] if self.aeration else [])

    def save(self, update: Update) -> None:
        self._gas.save(update)
        self.forecasts.save(update)
        if self._heat:
            self._heat.save(update)

    def is_air_foul(self, utc_s: float) -> bool:
        fumigation = self._ledger.latest_fumigation(self._name)
        return bool(fumigation and fumigation.fouls_air(utc_s))

    def follow(self, ledger: Ledger, now: Moment, update: Update) -> None:
        """At the start, and after each entry that concerns this bin."""
        self._ledger = ledger
        self._take_up_lot()
        if self._name in ledger.holdings:
            self._turn_over(now, update)
        elif self._tenancy.arrival:  # its only loading was withdrawn
            self._tenancy = Tenancy(watched_since_s=self._tenancy.watched_since_s)
            self._book.lots[self._name] = None
            self._follow_cover()
        self._save_tenancy(update)
        if self.is_air_foul(now.utc_s):
            self._void_sniff(NO_SNIFF, now, update)
        elif self._name in ledger.doubts:
            self._void_sniff(IN_DOUBT, now, update)
        if self.aeration and (veto := self._veto()):
            self.aeration.tell(veto, self._book.heading(self._name), now, update)

    def sweep(self, readings: dict[str, Reading], now: Moment, update: Update) -> None:
        name, is_foul = self._name, self.is_air_foul(now.utc_s)
        if is_foul and "co2_ppm" in readings:
            readings = readings | {"co2_ppm": Fault.FUMIGATION}
        self._date_default_lot(now, update)
        self.last_sweep = sweep = BinSweep.screen(readings, self._layout, now, self.last_sweep)
        holding, payload = self.holding, self._book.heading(name) | sweep.payload()
        if sweep.readings:
            update.events.append(Event(name, "sweep", now, payload, values=sweep.values))
        if self._heat and holding.layout:
            is_judged = holding.covered & ~self._settles(now)
            self._heat.sweep(sweep, np.where(is_judged, sweep.grain_c, np.nan), update)
        doubts = self._heat.doubts() if self._heat else {}
        limits = self._layout, self._section.limit_c, sweep.temps_c, sweep.confirmed
        rule = partial(grain_rules.over_temperature, name, *limits, holding.in_air(sweep.grain_c))
        self._book.review(Subject(name, "over_temperature"), rule, now, update)
        judged = sweep.readings
        if is_foul:
            judged = {key: each for key, each in judged.items() if key not in DELICATE}
        rule = partial(fault_rules.sensor_fault, name, self._sources, judged, doubts)
        self._book.review(Subject(name, "sensor_fault"), rule, now, update)
        self._gas.sweep(sweep, update)
        if not (is_foul or holding.is_empty):
            self._roof.sweep(sweep, update)
        if self._layout:
            trusted_c = sweep.grain_c.copy()
            trusted_c[np.isin(list(self._layout), list(doubts)) if doubts else []] = np.nan
            self._look_ahead(sweep, trusted_c, update)
        payload["moisture_pct"] = holding.probed_moisture_pct(sweep, self.forecasts.offset_pct)
        payload["uncovered"] = holding.uncovered

    def catch_up(self, now: Moment, update: Update) -> None:
        if self._heat:
            self._heat.catch_up(now, update)

    def sniff(self, assessment: Assessment, now: Moment, update: Update) -> None:
        name, verdict, self.last_sniff = self._name, assessment.verdict, assessment
        self.sniffed_s = now.monotonic_s
        self._tell_verdict(verdict, now, update)
        if verdict.value is not None:
            rule = partial(grain_rules.unfamiliar_odour, name, verdict)
            self._book.review(Subject(name, "unfamiliar_odour"), rule, now, update)
        if verdict.spoiled is not None:
            rule = partial(grain_rules.mould, name, verdict)
            self._book.review(Subject(name, "mould"), rule, now, update)
        self._gas.sniff(assessment, now, update)

    def state(self) -> Payload | None:
        """None until its first sweep."""
        if not (sweep := self.last_sweep):
            return None
        name, section, sniff, holding = self._name, self._section, self.last_sniff, self.holding
        alerts = [alert for _, alert in self._book.open_alerts() if name in alert.finding.bins]
        summary, mould = sweep.summary(holding.covered), sniff.verdict.value if sniff else None
        is_unsure = (
            None in sweep.values.values()
            or (summary["max_c"] is not None and summary["max_c"] > section.limit_c)
            or bool(section.nose and (sniff is None or sniff.problems or self._is_unsniffed(sweep)))
            or mould == UNFAMILIAR
            or not (holding.layout or mould)  # nothing has looked at the grain
        )
        calm = "empty" if holding.is_empty else "unsure" if is_unsure else "ok"
        fumigation = self._ledger.sealed().get(name)
        return (
            self._book.heading(name)
            | fresh(sweep.moment, section.sweep_every_s)
            | {
                "label": self._config.label_of(name),
                "crop": holding.crop_name,
                "status": max(
                    (each.severity for each in alerts), key=SEVERITIES.index, default=calm
                ),
                "alerts": [alert.id for alert in alerts],
                "mould": mould,
            }
            | self.forecasts.moisture_summary()
            | summary
            # Last, since a wired switch's reading has the same key.
            | {"fumigation": fumigation and fumigation_rules.facts(fumigation)}
        )

    def _is_unsniffed(self, sweep: BinSweep) -> bool:
        """As when it shares a valve with a bin under fumigation."""
        overdue_s = stale_after_s(self._config.sniff_period_s(self._name))
        return sweep.moment.monotonic_s - self.sniffed_s > overdue_s

    def _take_up_lot(self) -> None:
        name, since_s = self._name, self._tenancy.watched_since_s
        is_listed, lot = name in self._ledger.holdings, self._ledger.holdings.get(name)
        if not is_listed:
            lot = default_lot(self._config, name, since_s or 0.0)
        self.holding = Holding(name, self._config, lot, is_empty=is_listed and not lot)
        is_read = bool(self._layout and (is_listed or since_s))
        self.forecasts.follow(lot if is_read else None, self._ledger)

    def _start_watchers(self) -> None:
        name, book, learnt, layout = self._name, self._book, self._learnt, self._layout
        self._gas = GasWatch(name, self._config, book, learnt)
        self._heat = None
        if layout:
            self._heat = HeatWatch(name, layout, self._config.places_m(name), book, learnt)
        self._roof = CondensationWatch(name, book, learnt)
        self._follow_cover()

    def _follow_cover(self) -> None:
        self._is_settling = np.isin(list(self._layout), self._tenancy.settling)
        if self._heat:
            self._heat.covered = self.holding.layout

    def _turn_over(self, now: Moment, update: Update) -> None:
        name, book = self._name, self._book
        own = [subject for subject in book.subjects() if subject.bin == name]
        has_trouble = bool(self._heat and self._heat.has_spot) or any(
            each.kind in agreement.FAMILIES and book.is_open(each) for each in own
        )
        change = turn_over(self._tenancy, self.holding, self._ledger, has_trouble, now.utc_s)
        for subject in own:
            if change.has_left and subject.kind not in OUTLAST_A_LOT:
                book.dismiss(subject, HAS_LEFT, now, update)
        book.lots[name] = self._tenancy.lot
        if change.is_new:
            self.save(update)  # the stopwatch of heat runs on
            for memory in (heat_watch.DETECTOR, gas_watch.NAME, condensation_watch.KIND):
                self._learnt.save(name, memory, None, update)
            if self.aeration:
                self.aeration.forget()
            self._start_watchers()
        else:
            self._follow_cover()
        if change.has_left or change.is_new:
            self._void_sniff(OTHER_GRAIN, now, update)
        if change.is_topped_up:
            self._gas.expect_new_smell()
            if self._heat:
                self._heat.renew(change.newly_covered)
            self.save(update)
        standing = self.members()
        for subject in own:
            if subject.kind == heat_watch.KIND and subject not in standing:
                book.dismiss(subject, IS_UNCOVERED, now, update)
        self.forecasts.cover(change.newly_covered)
        self.forecasts.save(update)

    def _date_default_lot(self, now: Moment, update: Update) -> None:
        """From the first sweep. If the clock is set later in that run, the date moves with it."""
        since_s, last = self._tenancy.watched_since_s, self.last_sweep and self.last_sweep.moment
        if since_s is None:
            self._is_date_unsure, since_s = not now.clock_trusted, now.utc_s
        elif self._is_date_unsure and last and now.clock_trusted:
            self._is_date_unsure = False
            since_s += (now.utc_s - last.utc_s) - (now.monotonic_s - last.monotonic_s)
        else:
            return
        self._tenancy.watched_since_s = since_s
        self._save_tenancy(update)
        self._take_up_lot()

    def _save_tenancy(self, update: Update) -> None:
        self._learnt.save(self._name, TENANCY, msgspec.msgpack.encode(self._tenancy), update)

    def _look_ahead(self, sweep: BinSweep, trusted_c: Floats, update: Update) -> None:
        now, holding = sweep.moment, self.holding
        values = np.concatenate([trusted_c, sweep.others()])
        # A day's forecast starts from its first sweep alone, which must not be a spike.
        values[[each for each in sweep.leaping if not self._settles(now)[each]]] = np.nan
        self.forecasts.note(sweep, values, update)
        self.forecasts.issue_if_due(now, not np.isnan(trusted_c[holding.covered]).all(), update)
        if self.aeration:
            *air, fan = sweep.air_or_nan(("ambient_c", "ambient_rh_pct", "fan"))
            grain = holding.grain(trusted_c, self.forecasts.moisture_pct)
            advice = self._veto() or self.aeration.judge(
                grain, Air(*air), fan == 1, holding.mass_t, now
            )
            self.aeration.tell(advice, self._book.heading(self._name), now, update)

    def _settles(self, now: Moment) -> Flags:
        """Fresh grain has only just covered these."""
        return self._is_settling & (now.utc_s < self._tenancy.settled_s)

    def _veto(self) -> Advice | None:
        is_switch_off = not self.last_sweep or self.last_sweep.values.get(SWITCH, 0) == 0
        if self._name in maybe_sealed_bins(self._ledger, self._config) or not is_switch_off:
            return aeration_watch.SEALED
        if aeration_watch.may_be_burning(self._name, self._book):
            return aeration_watch.MAY_BURN
        return None if self.holding.layout else aeration_watch.EMPTY

    def _void_sniff(self, verdict: Verdict, now: Moment, update: Update) -> None:
        self.last_sniff = None
        if self._section.nose:
            self._tell_verdict(verdict, now, update)

    def _tell_verdict(self, verdict: Verdict, now: Moment, update: Update) -> None:
        stamp = fresh(now, self._config.sniff_period_s(self._name))
        payload = self._book.heading(self._name) | stamp | verdict.payload()
        update.retained[f"{self._name}/prediction/mould"] = payload
