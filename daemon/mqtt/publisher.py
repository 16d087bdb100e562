"""What goes to the broker, and when: retained topics first, then the outbox in order."""

import contextlib
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from paho.mqtt.client import Client, MQTTMessage

from granaryd.daemon.clock import Action
from granaryd.daemon.config.schema import Config
from granaryd.daemon.control import Command
from granaryd.daemon.mqtt.connection import Connection
from granaryd.daemon.mqtt.home_assistant.announcer import Announcer
from granaryd.daemon.records import Moment, Update
from granaryd.daemon.store.writer import Store, encode_retained

QOS = 1
OUTBOX_WINDOW = 200
GOODBYE_S = 2.0
RETAINED_FILTERS = ("+/state", "+/prediction/+", "+/advice/+", "+/active/+")


class Publisher:
    """Lives on the main thread. paho's callbacks only `post` work to it."""

    def __init__(
        self,
        config: Config,
        store: Store,
        post: Callable[[Action], None],
        obey: Callable[[Command], Any],
        now: Callable[[], Moment],
    ) -> None:
        self._obey, self._now = obey, now
        self.trouble: str | None = None
        self._store = store
        self._post = post
        self._prefix = f"granaryd/{config.top.id}/"
        self._connection = Connection(
            config.broker,
            f"granaryd-{config.top.id}",
            self._prepare,
            lambda client: post(partial(self._connection_changed, client)),
        )
        self._home_assistant = Announcer(config, post)
        self._client: Client | None = None
        self._retained = store.retained()
        self._sent_seq = 0
        self._confirmed_seq = 0
        self._in_flight: deque[tuple[int, int]] = deque()  # message id and seq
        self._unconfirmed: dict[int, str] = {}  # by message id: the topic if it is being emptied
        self._emptied: list[str] = []
        self._confirmations = 0  # since the store last heard of them

    @property
    def is_sending(self) -> bool:
        return bool(self._unconfirmed)

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    def use(self, config: Config) -> None:
        """At the start, and after each reload."""
        self._home_assistant.use(config)

    def retained(self) -> dict[str, bytes]:
        return dict(self._retained)

    def start(self) -> None:
        self._connection.start()

    def publish(self, update: Update, was_stored: bool) -> None:
        for topic, payload in update.retained.items():
            self._retained[topic] = encode_retained(payload)
            self._send(topic, self._retained[topic], retain=True)
        if was_stored:
            self._send_outbox()
        else:
            for event in update.events:
                self._send(event.topic, self._store.encode_event(event, None))
        self._home_assistant.take(update.retained)

    def close(self) -> None:
        """A clean disconnect withholds the will, so we say offline ourselves."""
        self._connection.stop_retrying()
        self._home_assistant.connection_changed(None)
        if client := self._client:
            goodbye = client.publish(self._prefix + "status", "offline", QOS, retain=True)
            with contextlib.suppress(RuntimeError, ValueError):  # the connection has just gone
                goodbye.wait_for_publish(GOODBYE_S)
                if goodbye.is_published():
                    client.disconnect()
        self._save_confirmations()

    def _prepare(self, client: Client) -> None:
        client.will_set(self._prefix + "status", "offline", QOS, retain=True)
        client.on_publish = lambda client, _, mid, *__: self._post(
            partial(self._confirmed, client, mid)
        )
        client.on_message = lambda _, __, message: self._post(partial(self._hear, message))

    def _connection_changed(self, client: Client | None) -> None:
        self._save_confirmations()
        self._client = client
        self._in_flight.clear()
        self._unconfirmed.clear()
        self._sent_seq = self._confirmed_seq
        self._home_assistant.connection_changed(client)
        if client is None:
            return
        for topic, payload in self._retained.items():
            self._send(topic, payload, retain=True)
        self._send("status", b"online", retain=True)
        # The broker may hold topics from a store that is gone. Subscribing shows them.
        filters = [self._prefix + each for each in RETAINED_FILTERS]
        filters += self._home_assistant.leftover_filters
        client.on_subscribe = lambda client, *_: client.unsubscribe(filters)
        client.subscribe([(each, 0) for each in filters])
        self._home_assistant.announce()  # after subscribing, which must show what was there before
        self._send_outbox()

    def _hear(self, message: MQTTMessage) -> None:
        topic = message.topic.removeprefix(self._prefix)
        if topic == message.topic:
            self._home_assistant.hear(topic, bytes(message.payload), message.retain)
        elif message.retain and topic not in self._retained:
            self._retained[topic] = b""
            self._send(topic, b"", retain=True)

    def _send(self, topic: str, payload: bytes, retain: bool = False) -> int:
        if not self._client:
            return 0
        mid = self._client.publish(self._prefix + topic, payload, QOS, retain).mid
        self._unconfirmed[mid] = "" if payload else topic
        return mid

    def _send_outbox(self) -> None:
        if self._client and (room := OUTBOX_WINDOW - len(self._in_flight)) > 0:
            for seq, topic, payload in self._store.outbox(self._sent_seq, room):
                self._in_flight.append((self._send(topic, payload), seq))
                self._sent_seq = seq

    def _confirmed(self, client: Client, mid: int) -> None:
        if client is not self._client:
            return
        if (topic := self._unconfirmed.pop(mid, "")) and self._retained.get(topic) == b"":
            del self._retained[topic]
            self._emptied.append(topic)
        while self._in_flight and self._in_flight[0][0] not in self._unconfirmed:
            _, self._confirmed_seq = self._in_flight.popleft()
            self._confirmations += 1
        # Batches spare the card. A crash between them only repeats a few events.
        if not self._unconfirmed or self._confirmations >= OUTBOX_WINDOW // 2:
            self._save_confirmations()
            self._send_outbox()

    def _save_confirmations(self) -> None:
        if self._confirmations or self._emptied:
            self._store.confirm(self._confirmed_seq, self._emptied)
            self._confirmations, self._emptied = 0, []
