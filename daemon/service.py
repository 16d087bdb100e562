"""The main loop: wire → monitor → store → broker.

All state lives on one thread. Other threads only post actions to its inbox.
"""

import contextlib
import itertools
import logging
import math
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from copy import copy
from functools import partial
from typing import Any

from msgspec.structs import asdict, replace

from granaryd.daemon import control
from granaryd.daemon.clock import Clock, Inbox
from granaryd.daemon.config.reloading import difference_on_disk, load_for_reload
from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError
from granaryd.daemon.hangs import Progress, end_if_stuck
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.receipt import Receipt
from granaryd.daemon.lots.remarks import remarks
from granaryd.daemon.lots.site_rules import sharing_air, unpumped_bins
from granaryd.daemon.monitor import Monitor
from granaryd.daemon.notify import notify, ping_period_s
from granaryd.daemon.pin_guard import guard_pins, switch_pins_off
from granaryd.daemon.recorder import Recorder
from granaryd.daemon.records import STALE_MARGIN_S, Payload, Update
from granaryd.daemon.samples.desk import Desk
from granaryd.daemon.schedule import Schedule
from granaryd.daemon.site_models import load_forecasters, load_models
from granaryd.daemon.state_lock import lock_state_dir, lock_store
from granaryd.daemon.store.writer import Store
from granaryd.daemon.web.server import WebServer
from granaryd.daemon.wire import protocol
from granaryd.daemon.wire.link import WireLink

ALERT_ID_BYTES = 6
TEST_ALERT_S = 5.0

log = logging.getLogger(__name__)
new_alert_id = partial(secrets.token_hex, ALERT_ID_BYTES)


class WireDiedError(Exception):
    """The wire process ended unasked. Only a restart brings it back."""


@contextlib.contextmanager
def open_service(config: Config, clock: Clock) -> Iterator[Service]:
    with lock_state_dir(config) as lock:
        switch_pins_off(config.state_dir)  # first of all: the last run may have been killed
        with (
            lock_store(config.state_dir, may_wait=True),
            contextlib.closing(Store(config, clock, progress := Progress())) as store,
            contextlib.closing(Service(config, clock, store, lock)) as service,
            control.serve_commands(config.state_dir, service.submit),
            end_if_stuck(service.post, progress),
        ):
            yield service


class Service:
    def __init__(self, config: Config, clock: Clock, store: Store, lock_descriptor: int) -> None:
        self._clock = clock
        self._store = store
        self._lock_descriptor = lock_descriptor
        self._inbox = Inbox()
        self.post = self._inbox.put
        self._running = True
        self._inspections: dict[int, Future[Any]] = {}
        self._inspection_numbers = itertools.count()
        self.recorder = Recorder(config, clock, store, self._inbox, self._obey_at_once)
        self._now, self._timekeeper = self.recorder.now, self.recorder.timekeeper
        self._health, self._upkeep = self.recorder.health, self.recorder.upkeep
        self._desk = Desk()
        self.web = WebServer(self.submit, store.stream)
        self._adopt(config, None)
        now_s = clock.monotonic_s()
        self._ping_period_s = ping_period_s()
        self._ping_due_s = now_s if self._ping_period_s < math.inf else math.inf
        self._health_due_s = now_s
        self._test_ends_s = math.inf

    def run(self) -> None:
        self._resume()
        self._apply(self._monitor.leap(self._timekeeper.boot_leap_s, self._now()))
        self.recorder.publisher.start()
        notify("READY=1")
        due_s, action = -math.inf, None
        while True:
            self._leap(self._timekeeper.review(self._clock.now()))
            if action:
                action()
            if not self._running:
                break
            if (now_s := self._clock.monotonic_s()) >= due_s:
                self._do_what_is_due(now_s)
            own_due_s = self._health_due_s, self._ping_due_s, self._test_ends_s, self._upkeep.due_s
            due_s = min(self._schedule.due_s, *own_due_s)
            wait_s = due_s - self._clock.monotonic_s()
            action = self._clock.wait(self._inbox, wait_s, self._schedule.wire_is_idle)

    def stop(self) -> None:
        """From any thread, or a signal handler."""
        self._inbox.put(partial(setattr, self, "_running", False))

    def reload(self) -> None:
        """From any thread, or a signal handler."""
        self.submit(control.Reload())

    def submit(self, command: control.Command) -> Future[Any]:
        """From any thread."""
        answer: Future[Any] = Future()
        self._inbox.put(partial(self._obey, command, answer))
        return answer

    def close(self) -> None:
        notify("STOPPING=1")
        self._running = False
        self._close_wire()
        self.web.close()
        self.recorder.close(self._monitor.save())

    def _adopt(self, config: Config, earlier: Schedule | None) -> None:
        self._config = config
        store, by_nose = self._store, load_models(config)
        past = Ledger(store.entries()), store.archive
        self._monitor = Monitor(config, by_nose, store.memory(), new_alert_id, *past)
        self._monitor.use_models(by_nose, load_forecasters(config))
        self._schedule = Schedule(config, self._clock.monotonic_s(), earlier)
        self._desk.use(config, self._schedule)
        self.recorder.publisher.use(config)
        self.web.use(config)
        guard_pins(config)
        setup = protocol.Setup.of(config)
        for name, nose in setup.noses.items():
            nose.stuck_outputs = self._monitor.stuck_outputs(name)
        self._wire = WireLink(
            setup,
            self._lock_descriptor,
            lambda result: self._inbox.put(partial(self._take, config, result)),
        )

    def _resume(self) -> None:
        self._apply(self._monitor.resume(self._store.retained(), self._now()))
        log.info("Watching %s.", ", ".join(self._config.bins))

    def _close_wire(self) -> None:
        self._wire.close()
        self._desk.interrupt()
        for failure in filter(None, switch_pins_off(self._config.state_dir).values()):
            log.error("An output cannot be switched off (%s).", failure)
        while self._inspections:
            self._inspections.popitem()[1].set_result(None)

    def _reload(self) -> str | None:
        """Why the old config runs on, or None."""
        try:
            config = load_for_reload(self._config)
        except InputError as error:
            log.error("The config is not reloaded, and the old one runs on. %s", error)
            self._health.reload_error = str(error)
        else:
            self._health.use(config)
            self._start_anew(config, partial(self._store.use_layouts, config))
        self._publish_health()
        return self._health.reload_error

    def _start_anew(self, config: Config, change_store: Callable[[], None]) -> None:
        self._close_wire()
        earlier = self._monitor
        self._store.commit(earlier.save())
        change_store()
        self._adopt(config, self._schedule)
        self._monitor.inherit_sniffs(earlier)
        self._resume()

    def _leap(self, leap_s: float) -> None:
        if not leap_s:
            return
        log.info("The time of day moves by %+.0f s.", leap_s)
        self._apply(self._monitor.leap(leap_s, now := self._now()), is_time_news=True)
        if abs(leap_s) > STALE_MARGIN_S:  # or every state would look stale until its next turn
            for name in self._config.bins:
                self._schedule.sweep_soon(name, now.monotonic_s)
            self._health_due_s = now.monotonic_s

    def _keep_up(self, now_s: float) -> None:
        if self._upkeep.take_turn_to_salvage(now_s):
            self._start_anew(copy(self._config), partial(self._upkeep.salvage, now_s))
            self._health_due_s = now_s
        verdicts, dropped = self._upkeep.go_round(self._config, now_s, self.recorder.dispute())
        update = self._monitor.keep_up(verdicts, self._now())
        update.dropped = dropped
        self._apply(update)

    def _do_what_is_due(self, now_s: float) -> None:
        if now_s >= self._upkeep.due_s:
            self._keep_up(now_s)
        if now_s >= self._test_ends_s:
            self._test_ends_s = math.inf
            self._apply(self._monitor.test(False, self._now()))
        for job in self._schedule.due_jobs(now_s):
            self._wire.send(job)
        if now_s >= self._ping_due_s:
            self._ping_due_s = now_s + self._ping_period_s
            self._wire.send(protocol.Ping())
        if now_s >= self._health_due_s:
            self._apply(self._monitor.repeat_alerts(self._now()))
            if self.web.failure:  # the network may have come up since
                self.web.use(self._config)
            self._publish_health()

    def _take(self, config: Config, result: protocol.Result | None) -> None:
        if not self._running or config is not self._config:  # or from before a reload
            return
        match result:
            case None:
                raise WireDiedError("The wire process has died.")
            case protocol.Ping():
                notify("WATCHDOG=1")  # both processes are alive, whatever broker and sensors do
            case protocol.Inspected():
                self._inspections.pop(result.number).set_result(result)
            case _:
                self._digest(result)

    def _digest(self, result: protocol.Scheduled) -> None:
        now = self._now()
        if job := self._schedule.finish(result, now.monotonic_s):
            self._wire.send(job)
        match result:
            case protocol.Swept():
                self._apply(self._monitor.sweep(result, now.earlier(result.age_s)))
                if self._health.note_buses(result):
                    self._publish_health()
            case protocol.Sensed():
                for name, is_on in result.switches.items():
                    self._apply(self._monitor.sense(name, bool(is_on), now))
            case protocol.Recorded():
                if result.bin:
                    self._apply(self._monitor.sniff(result, now))
                else:
                    self._desk.deliver(result, self._monitor.sample(result, now).problems)
                for phase in result.phases or ():
                    self._health.note_ticks(phase)
                self._publish_health()
            case protocol.Switched():
                self._apply(self._monitor.switch(result, now))
            case protocol.Siren():
                self._apply(self._monitor.siren(result, now))

    def _obey_at_once(self, command: control.Command) -> Any:
        """Of a command that needs no wire. None while the daemon stops."""
        self._obey(command, answer := Future[Any]())
        return answer.result() if answer.done() else None

    def _obey(self, command: control.Command, answer: Future[Any]) -> None:
        if not self._running:
            return  # the asker learns it when we hang up
        now = self._now()
        match command:
            case control.Status():
                answer.set_result(self._status())
            case control.Retained():
                answer.set_result(self.recorder.publisher.retained())
            case control.Entries():
                answer.set_result(self._store.entries())
            case control.Enter():
                answer.set_result(self._enter(command))
            case control.Forecast():
                is_known = command.bin in self._config.bins
                self._apply(self._monitor.forecast(now, [command.bin] * is_known))
                answer.set_result(self._monitor.outlook(command.bin) if is_known else None)
            case control.Reload():
                answer.set_result(self._reload())
            case control.CompareConfig():
                answer.set_result(difference_on_disk(self._config))
            case control.RaiseTestAlert():
                self._test_ends_s = now.monotonic_s + TEST_ALERT_S
                self._apply(self._monitor.test(True, now))
                answer.set_result(None)
            case control.Acknowledge():
                alert, update = self._monitor.acknowledge(command.alert_id, now)
                self._apply(update)
                answer.set_result(alert)
            case control.HearOfAlert():
                self._apply(self._monitor.hear_of(command.payload, now))
                answer.set_result(None)
            case control.AcceptClock():
                self._leap(leap_s := self._timekeeper.accept(self._clock.now()))
                answer.set_result(leap_s)
            case control.ReloadModels():
                self._monitor.use_models(load_models(self._config), load_forecasters(self._config))
                self._apply(self._monitor.forecast(now, self._config.bins))
                answer.set_result(None)
            case protocol.Inspect():
                self._inspections[number := next(self._inspection_numbers)] = answer
                self._wire.send(replace(command, number=number))
            case _:
                if abort := self._desk.obey(command, answer, now.monotonic_s):
                    self._wire.send(abort)

    def _enter(self, command: control.Enter) -> Receipt:
        self._leap(self._timekeeper.accept_if_set_by_hand(self._clock.now()))
        now = self._now()
        try:
            update = self._monitor.record(command.deeds, command.by, now)
        except LedgerError as error:
            return Receipt.of_refusal(error, self._monitor.ledger)
        self._apply(update)
        alerts = [event.payload for event in update.events]
        for name in self._monitor.unread_bins():
            self._schedule.sweep_soon(name, now.monotonic_s)
        said = remarks(update.entries, self._monitor.ledger, self._config)
        return Receipt(update.entries, said, alerts, self._store.failure)

    def _status(self) -> Payload:
        top, recorder = self._config.top, self.recorder
        return {
            "id": top.id,
            "timezone": top.timezone or None,
            "broker": {
                "at": repr(self._config.broker),
                "connected": recorder.publisher.is_connected,
            },
            "web": {"url": self.web.url, "failure": self.web.failure},
            "health": recorder.health_payload(),
            "bins": self._monitor.states(),
            "noses": self._schedule.describe_noses(self._clock.monotonic_s()),
            "drawn_bins": self._schedule.drawn_bins() + self._desk.drawn_bins(),
            "models": self._monitor.model_names(),
            "siren": self._schedule.siren and asdict(self._schedule.siren),
            "alerts": self._monitor.open_alerts(),
        }

    def _guard_pumps(self) -> None:
        config, schedule = self._config, self._schedule
        bins = unpumped_bins(self._monitor.ledger, config, self._now().utc_s)
        bins |= sharing_air(schedule.unsure_bins, config)
        for abort in (*schedule.seal(bins), *self._desk.seal(bins)):
            self._wire.send(abort)

    def _apply(self, update: Update, is_time_news: bool = False) -> None:
        self._guard_pumps()  # first, since the disk may be slow
        self.recorder.record(update, is_time_news)
        self._schedule.wants_siren = self._monitor.wants_siren

    def _publish_health(self) -> None:
        self._health_due_s = self._clock.monotonic_s() + self._config.top.health_every_s
        self.recorder.publish_health()
