"""The far side of the monitor: its time, its store, its broker, and how those are doing."""

import logging
import time
from collections.abc import Callable
from typing import Any

from granaryd.daemon.clock import Clock, Inbox
from granaryd.daemon.config.schema import Config
from granaryd.daemon.control import Command
from granaryd.daemon.health import Health
from granaryd.daemon.mqtt.publisher import Publisher
from granaryd.daemon.records import Moment, Payload, Update
from granaryd.daemon.store.writer import Store
from granaryd.daemon.timekeeper import Dispute, Timekeeper
from granaryd.daemon.upkeep import Upkeep

LAST_DELIVERY_S = 2.0

log = logging.getLogger(__name__)


class Recorder:
    def __init__(
        self,
        config: Config,
        clock: Clock,
        store: Store,
        inbox: Inbox,
        obey: Callable[[Command], Any],
    ) -> None:
        self._clock, self._store, self._inbox = clock, store, inbox
        self.timekeeper = Timekeeper(store.memory(), clock.now(), clock.boot_id)
        self.upkeep = Upkeep(store, inbox.put, clock.monotonic_s())
        self.health = Health(config, store, clock.monotonic_s())
        self.publisher = Publisher(config, store, inbox.put, obey, self.now)

    def now(self) -> Moment:
        return self.timekeeper.now(self._clock.now())

    def dispute(self) -> Dispute | None:
        return self.timekeeper.dispute(self._clock.now())

    def record(self, update: Update, is_time_news: bool = False) -> None:
        """Our time is stored with all that is dated by it, so that no restart goes back behind."""
        if is_time_news or update.events or update.entries:
            update.memory |= self.timekeeper.saved(self._clock.monotonic_s())
        self.publisher.publish(update, was_stored=self._store.commit(update))
        self.upkeep.note_write()
        for event in update.events:
            if event.kind == "alert":
                log.warning(
                    "%(bin)s: %(kind)s %(id)s %(state)s, %(severity)s: %(message)s", event.payload
                )

    def health_payload(self) -> Payload:
        dispute = self.dispute()
        return self.health.payload(self.now()) | {
            "broker_error": self.publisher.trouble,
            "store_mb": self.upkeep.store_mb,
            "clock": {"system_ahead_s": round(dispute.ahead_s) if dispute else 0},
        }

    def publish_health(self) -> None:
        """It is not stored: it would wear the card, and is worthless after a restart."""
        self.publisher.publish(Update(retained={"health": self.health_payload()}), was_stored=False)

    def close(self, last: Update) -> None:
        self.record(last, is_time_news=True)
        give_up_s = time.monotonic() + LAST_DELIVERY_S
        while self.publisher.is_sending and (left_s := give_up_s - time.monotonic()) > 0:
            if action := self._clock.wait(self._inbox, left_s, wire_is_idle=False):
                action()
        self.publisher.close()
