"""When Home Assistant is told what. Nothing of it is stored.

Discovery is retained, so the broker recalls what an earlier run announced. Glances are not, so
Home Assistant can never be handed an old one, and they expire there if the daemon hangs.
"""

import random
from collections.abc import Callable, Mapping

import msgspec
from msgspec.json import encode

from granaryd.daemon.clock import Action
from granaryd.daemon.config.schema import SYSTEM, Config, MqttSection
from granaryd.daemon.mqtt.home_assistant import discovery
from granaryd.daemon.mqtt.home_assistant.glances import glance
from granaryd.daemon.mqtt.home_assistant.news import News
from granaryd.daemon.mqtt.post import After, Mailer, Message
from granaryd.daemon.records import Payload

SUBSCRIBING_S = 3.0  # Home Assistant listens for a glance only some time after its discovery
MOST_SCATTER_S = 1.0  # so that a fleet does not answer a restart all at once


class Component(msgspec.Struct):
    platform: str


class Announced(msgspec.Struct):
    components: dict[str, Component]


class Announcer:
    """Lives on the main thread."""

    def __init__(self, config: Config, after: After, monotonic_s: Callable[[], float]) -> None:
        self._config, self._start_timer, self._monotonic_s = config, after, monotonic_s
        self._news = News()
        self._mailer: Mailer | None = None
        self._devices: dict[str, Payload] = {}  # discovery messages, by topic
        self._told: dict[str, Payload] = {}  # glances, by bin
        self._withdrawn: set[tuple[str, bytes]] = set()  # since Home Assistant last started
        self._cancel_timer: Action = lambda: None

    @property
    def leftover_filters(self) -> list[str]:
        """Where an earlier run may have announced. Devices under other prefixes may be copies."""
        prefixes = {self._config.home_assistant_prefix, MqttSection("").home_assistant_prefix}
        return [f"{each}/device/+/config" for each in sorted(prefixes) if each]

    def use(self, config: Config) -> None:
        earlier, self._config = self._devices, config
        self._devices = discovery.discovery_messages(config)
        self._news.expect(config, self._monotonic_s())
        for topic, device in reversed(earlier.items()):
            self._withdraw_obsolete(topic, encode(device))
        self.announce()

    def connection_changed(self, mailer: Mailer | None) -> None:
        """Comes before `online`, which would bring the last run's values back to life."""
        self._mailer = mailer
        self._tell_all()

    def announce(self) -> None:
        if self._mailer and self._devices:
            self._mailer.subscribe([self._birth_topic])
            self._send_devices()

    def take(self, retained: Mapping[str, Payload | None]) -> None:
        self._news.take(retained, self._monotonic_s())
        touched = {topic.partition("/")[0] for topic in retained}
        touched.update(*(each.get("bins", ()) for each in retained.values() if each))
        if touched:
            for name in (*touched & self._config.bins.keys(), SYSTEM):
                self._tell(name)

    def hear(self, topic: str, payload: bytes, is_retained: bool) -> None:
        if topic == self._birth_topic:
            if payload == b"online" and not is_retained:
                self._after(random.uniform(0, MOST_SCATTER_S), self._answer_birth)
        elif is_retained and discovery.is_own_device(self._config, topic):
            self._withdraw_obsolete(topic, payload)

    @property
    def _birth_topic(self) -> str:
        return f"{self._config.home_assistant_prefix}/status"

    def _answer_birth(self) -> None:
        """If it was down at a removal, it keeps an orphan until it has seen that come and go."""
        if self._mailer:
            for topic, announced in list(self._withdrawn):
                self._mailer.publish(Message(topic, announced))
                self._withdraw_obsolete(topic, announced)
            self._withdrawn.clear()
            self._send_devices()

    def _send_devices(self) -> None:
        for topic, device in self._devices.items():
            self._retain(topic, encode(device))
        self._tell_all()
        self._after(SUBSCRIBING_S, self._tell_all)

    def _withdraw_obsolete(self, topic: str, announced: bytes) -> None:
        """An entity that is merely left out would stay. It must be sent once with no options."""
        if not (device := self._devices.get(topic)):
            self._retain(topic, b"")
            self._withdrawn.add((topic, announced))
            return
        try:
            components = msgspec.json.decode(announced, type=Announced).components
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            return  # it is not of our making, and has been replaced
        if components.keys() - device["components"].keys():
            self._retain(topic, encode(device | {"components": components | device["components"]}))
            self._retain(topic, encode(device))
            self._withdrawn.add((topic, announced))

    def _retain(self, topic: str, payload: bytes) -> None:
        if self._mailer:
            self._mailer.publish(Message(topic, payload, retain=True))

    def _tell_all(self) -> None:
        now_s = self._monotonic_s()
        self._told.clear()
        for name in (*self._config.bins, SYSTEM):
            self._tell(name)
        lapse_in_s = self._news.next_lapse_s(now_s) - now_s
        self._after(min(lapse_in_s, discovery.GLANCE_EVERY_S), self._tell_all)

    def _tell(self, name: str) -> None:
        """At QoS 0, so that no broker queues it."""
        if self._mailer and self._devices:
            values = glance(self._config, name, self._news, self._monotonic_s())
            if values != self._told.get(name):
                self._told[name] = values
                topic = discovery.glance_topic(self._config, name)
                self._mailer.publish(Message(topic, encode(values), qos=0))

    def _after(self, delay_s: float, action: Action) -> None:
        """In place of whatever was due next."""
        self._cancel_timer()
        if self._mailer and self._devices:
            self._cancel_timer = self._start_timer(delay_s, action)
