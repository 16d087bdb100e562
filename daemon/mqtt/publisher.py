"""What goes to the broker, and when: retained topics first, then the outbox in order."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from granaryd.daemon.clock import Action
from granaryd.daemon.config.schema import Config
from granaryd.daemon.control import Command, HearOfAlert
from granaryd.daemon.mqtt.allowance import Allowance
from granaryd.daemon.mqtt.commands.office import Office
from granaryd.daemon.mqtt.connection import Connection
from granaryd.daemon.mqtt.credentials import exposure
from granaryd.daemon.mqtt.dispatch import Dispatch
from granaryd.daemon.mqtt.home_assistant.announcer import Announcer
from granaryd.daemon.mqtt.live_events import LiveEvents
from granaryd.daemon.mqtt.outbox import Outbox
from granaryd.daemon.mqtt.post import Mailer, Message
from granaryd.daemon.mqtt.refusals import Refusals
from granaryd.daemon.records import Moment, Update
from granaryd.daemon.store.writer import Store, encode_retained

RETAINED_FILTERS = ("+/state", "+/prediction/+", "+/advice/+", "+/active/+")
TROUBLES_LOGGED_AT_ONCE, THEN_EVERY_S = 6, 3600.0

log = logging.getLogger(__name__)


class Publisher:
    """Lives on the main thread, and never waits."""

    def __init__(
        self,
        config: Config,
        store: Store,
        post: Callable[[Action], None],
        obey: Callable[[Command], Any],
        now: Callable[[], Moment],
    ) -> None:
        self._broker, self._store, self._now = config.broker, store, now
        self._obey = obey
        self._prefix = prefix = config.topic_prefix
        will = Message(prefix + "status", b"offline", retain=True)
        self._connection = Connection(config.broker, f"granaryd-{config.top.id}", will, self, post)
        self._refusals = Refusals(self._connection.after, self._log_trouble)
        self._outbox = Outbox(store, prefix, self._refusals)
        self._live = LiveEvents(self._refusals)
        self._office = Office(config, store, obey, now, self._refusals)
        self._home_assistant = Announcer(config, self._connection.after, lambda: now().monotonic_s)
        self._dispatch: Dispatch | None = None
        self._retained = store.retained()
        self._connection_trouble: str | None = None
        self._logged_trouble: str | None = ""
        self._log_allowance = Allowance(TROUBLES_LOGGED_AT_ONCE, THEN_EVERY_S)

    @property
    def trouble(self) -> str | None:
        """The cause and the cure, while the broker does not take all that it is sent."""
        words = self._connection_trouble or self._refusals.first
        return words and f"Broker {self._broker}: {words}"

    @property
    def is_sending(self) -> bool:
        unsettled = self._dispatch and self._dispatch.unsettled
        return bool(unsettled) or self._outbox.is_sending or self._live.is_sending

    @property
    def is_connected(self) -> bool:
        return self._dispatch is not None

    def use(self, config: Config) -> None:
        """At the start, and after each reload."""
        self._office.use(config)
        self._home_assistant.use(config)

    def retained(self) -> dict[str, bytes]:
        return dict(self._retained)

    def start(self) -> None:
        if risk := exposure(self._broker):
            log.warning("Broker %s: %s", self._broker, risk)
        self._connection.start()

    def publish(self, update: Update, was_stored: bool) -> None:
        for topic, payload in update.retained.items():
            self._retain(topic, encode_retained(payload))
        if was_stored:
            self._outbox.send()
        else:
            self._send_refused()
        self._home_assistant.take(update.retained)

    def close(self) -> None:
        self._home_assistant.connection_changed(None)
        self._refusals.clear()
        self._connection.close()
        self._outbox.save()

    def connection_changed(self, mailer: Mailer | None) -> None:
        self._refusals.clear()
        self._dispatch = dispatch = Dispatch(mailer, self._refusals) if mailer else None
        self._outbox.use(mailer)
        self._office.connection_changed(mailer)
        self._home_assistant.connection_changed(dispatch)
        if dispatch:
            # Open alerts lead.
            for topic in sorted(self._retained, key=lambda each: "/active/" not in each):
                self._retain(topic, self._retained[topic])
            dispatch.publish(Message(self._prefix + "status", b"online", retain=True))
            # The broker may hold topics from a store that is gone. Subscribing shows them.
            filters = [self._prefix + each for each in RETAINED_FILTERS]
            filters += self._home_assistant.leftover_filters
            dispatch.subscribe(filters, lambda _: dispatch.unsubscribe(filters))
            self._home_assistant.announce()  # after subscribing, which must show what was there
        self._live.use(mailer)
        self._send_refused()
        self._outbox.send()

    def trouble_changed(self, trouble: str | None) -> None:
        self._connection_trouble = trouble
        self._log_trouble()

    def hear(self, message: Message) -> None:
        topic = message.topic.removeprefix(self._prefix)
        if message.topic == self._office.topic:
            self._office.hear(message)
        elif topic == message.topic:
            self._home_assistant.hear(topic, message.payload, message.retain)
        elif message.retain and topic not in self._retained:
            if "/active/" in topic:
                self._obey(HearOfAlert(message.payload))
            self._retain(topic, b"")

    def _send_refused(self) -> None:
        for topic, payload in self._store.take_refused() if self.is_connected else ():
            self._live.add(self._prefix + topic, payload)

    def _retain(self, topic: str, payload: bytes) -> None:
        self._retained[topic] = payload
        if self._dispatch:
            settled = None if payload else partial(self._emptied, topic)
            self._dispatch.publish(Message(self._prefix + topic, payload, retain=True), settled)

    def _emptied(self, topic: str, refusal: str | None) -> None:
        if not refusal:
            del self._retained[topic]
            self._outbox.note_emptied(topic)

    def _log_trouble(self) -> None:
        """Only news, and little of it while the broker comes and goes."""
        if (trouble := self.trouble) == self._logged_trouble:
            return
        if not trouble:
            log.info("Connected to broker %s.", self._broker)
        elif self._log_allowance.spend(self._now().monotonic_s):
            log.warning("%s Events are kept meanwhile.", trouble)
        else:
            return
        self._logged_trouble = trouble
