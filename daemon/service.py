"""The main loop: wire → monitor → store → broker.

All state lives on one thread. Other threads only post actions to its inbox.
"""

import contextlib
import logging
import math
import secrets
import time
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any

from granaryd.daemon.clock import Clock, Inbox
from granaryd.daemon.config.schema import Config
from granaryd.daemon.control import Acknowledge, Command, ListAlerts, ReloadModels, serve_commands
from granaryd.daemon.health import Health
from granaryd.daemon.monitor import Monitor
from granaryd.daemon.mqtt.publisher import Publisher
from granaryd.daemon.notify import notify, ping_period_s
from granaryd.daemon.records import Update
from granaryd.daemon.schedule import Schedule
from granaryd.daemon.site_models import load_models
from granaryd.daemon.state_lock import lock_state_dir
from granaryd.daemon.store import Store
from granaryd.daemon.wire.link import WireLink
from granaryd.daemon.wire.protocol import Ping, Recorded, Result, Swept, Switched

ALERT_ID_BYTES = 6
LAST_DELIVERY_S = 2.0

log = logging.getLogger(__name__)


class WireDiedError(Exception):
    """The wire process ended unasked. Only a restart brings it back."""


@contextlib.contextmanager
def open_service(config: Config, clock: Clock) -> Iterator["Service"]:
    with (
        lock_state_dir(config) as lock,
        contextlib.closing(Store(config)) as store,
        contextlib.closing(Service(config, clock, store, lock)) as service,
        serve_commands(config.state_dir, service.ask),
    ):
        yield service


class Service:
    def __init__(self, config: Config, clock: Clock, store: Store, lock_descriptor: int) -> None:
        self._config = config
        self._clock = clock
        self._store = store
        self._inbox = Inbox()
        self._running = True
        self._wire = WireLink(
            config, lock_descriptor, lambda result: self._inbox.put(partial(self._take, result))
        )
        new_id = partial(secrets.token_hex, ALERT_ID_BYTES)
        self._monitor = Monitor(config, load_models(config), store.memory(), new_id)
        self._publisher = Publisher(config, store, self._inbox.put)
        now_s = clock.monotonic_s()
        self._schedule = Schedule(config, now_s)
        self._health = Health(config, store, now_s)
        self._ping_period_s = ping_period_s()
        self._ping_due_s = now_s if self._ping_period_s < math.inf else math.inf
        self._health_due_s = now_s

    def run(self) -> None:
        self._apply(self._monitor.resume(self._store.retained(), self._clock.now()))
        self._publisher.start()
        log.info("Watching %s.", ", ".join(self._config.bins))
        notify("READY=1")
        due_s = -math.inf
        while self._running:
            now_s = self._clock.monotonic_s()
            if now_s >= due_s:
                self._do_what_is_due(now_s)
            due_s = min(self._schedule.due_s, self._health_due_s, self._ping_due_s)
            wait_s = due_s - self._clock.monotonic_s()
            if action := self._clock.wait(self._inbox, wait_s, self._schedule.wire_is_idle):
                action()

    def stop(self) -> None:
        """From any thread, or a signal handler."""
        self._inbox.put(partial(setattr, self, "_running", False))

    def ask(self, command: Command) -> Any:
        """From any thread but the main loop's."""
        answer: Future[Any] = Future()
        self._inbox.put(lambda: answer.set_result(self._obey(command)))
        return answer.result()

    def close(self) -> None:
        notify("STOPPING=1")
        self._running = False
        self._wire.close()
        give_up_s = time.monotonic() + LAST_DELIVERY_S
        while self._publisher.is_sending and (left_s := give_up_s - time.monotonic()) > 0:
            if action := self._clock.wait(self._inbox, left_s, wire_is_idle=False):
                action()
        self._publisher.close()

    def _do_what_is_due(self, now_s: float) -> None:
        for job in self._schedule.due_jobs(now_s):
            self._wire.send(job)
        if now_s >= self._ping_due_s:
            self._ping_due_s = now_s + self._ping_period_s
            self._wire.send(Ping())
        if now_s >= self._health_due_s:
            self._apply(self._monitor.repeat_alerts(self._clock.now()))
            self._publish_health()

    def _take(self, result: Result | None) -> None:
        if not self._running:
            return
        if result is None:
            raise WireDiedError("The wire process has died.")
        if isinstance(result, Ping):
            notify("WATCHDOG=1")  # both processes are alive, whatever the broker and sensors do
            return
        now = self._clock.now()
        if job := self._schedule.finish(result, now.monotonic_s):
            self._wire.send(job)
        match result:
            case Swept():
                self._apply(self._monitor.sweep(result, now.earlier(result.age_s)))
                if self._health.note_buses(result.buses):
                    self._publish_health()
            case Recorded():
                self._apply(self._monitor.sniff(result, now))
                for phase in result.phases or ():
                    self._health.note_ticks(phase)
                self._publish_health()
            case Switched():
                self._apply(self._monitor.switch(result, now))

    def _obey(self, command: Command) -> Any:
        match command:
            case ListAlerts():
                return self._monitor.open_alerts()
            case Acknowledge():
                alert, update = self._monitor.acknowledge(command.alert_id, self._clock.now())
                self._apply(update)
                return alert
            case ReloadModels():
                models = load_models(self._config)
                self._monitor.use_models(models)
                return {nose: why if isinstance(why, str) else None for nose, why in models.items()}

    def _apply(self, update: Update) -> None:
        self._publisher.publish(update, was_stored=self._store.commit(update))
        for event in update.events:
            if event.kind == "alert":
                log.warning(
                    "%(bin)s: %(kind)s %(id)s %(state)s, %(severity)s: %(message)s", event.payload
                )

    def _publish_health(self) -> None:
        """It is not stored: it would wear the card, and is worthless after a restart."""
        now = self._clock.now()
        self._health_due_s = now.monotonic_s + self._config.top.health_every_s
        update = Update(retained={"health": self._health.payload(now)})
        self._publisher.publish(update, was_stored=False)
