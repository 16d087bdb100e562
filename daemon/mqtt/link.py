"""One accepted connection, judged by its acknowledgements.

Any thread may hand it work. Only the one in `run` touches paho, and that makes all callbacks.
"""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from granaryd.daemon.mqtt import dialling
from granaryd.daemon.mqtt.dialling import READ_ITS_LOG, V5, Session
from granaryd.daemon.mqtt.post import BrokerError, Message, Settled
from granaryd.daemon.mqtt.size_limit import SizeLimit, packet_bytes

ACKNOWLEDGE_S = 30.0
ECHO_S = 10.0
TURN_S = 0.5
MOST_IN_FLIGHT = 20
MOST_WAITING = 10_000
NOT_AUTHORIZED, KEEPALIVE_TIMEOUT, TAKEN_OVER = 0x87, 0x8D, 0x8E
HUNG = "It or the network hangs. If that lasts, restart it."
OWN_ID = "Give each daemon on this broker its own id."


class HungUpError(BrokerError):
    """The other end closed the connection, and gave no reason that we know."""


@dataclass(eq=False)
class _Job:
    settled: Settled
    message: Message | None = None  # or else a change of subscriptions
    request: Callable[[], Any] | None = None


class Link:
    def __init__(self, session: Session, limit: SizeLimit, hear: Callable[[Message], None]) -> None:
        self._client = client = session.client
        self._limit, self._hear = limit, hear
        self._window = min(MOST_IN_FLIGHT, getattr(session.terms, "ReceiveMaximum", math.inf))
        limit.start(getattr(session.terms, "MaximumPacketSize", math.inf))
        self._waiting: deque[_Job] = deque()
        self._in_flight: dict[int, _Job] = {}  # by message id
        self._is_alone = False  # nothing may join what is in flight
        self._echoed_topics: set[str] = set()
        self._unheard: dict[tuple[str, bytes], _Job] = {}
        self._acknowledged_s = self._echoed_s = 0.0
        self._waker = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._waker_lock, self._has_ended = threading.Lock(), False
        self._ending: BrokerError = HungUpError("the connection was lost", READ_ITS_LOG)
        self.has_delivered = False
        client.on_publish = lambda _, __, mid, reason, ___: self._answered(mid, [reason])
        client.on_subscribe = lambda _, __, mid, reasons, ___: self._answered(mid, reasons)
        client.on_unsubscribe = lambda _, __, mid, *___: self._answered(mid, [])
        client.on_message = lambda _, __, message: self._heard(message)
        client.on_disconnect = lambda *said: self._ended(said[2][0], said[3])

    @property
    def suspicion(self) -> str | None:
        """Why the broker may have hung up."""
        return next((_not_passed_on(*key) for key in self._swallowed()), None)

    def publish(self, message: Message, settled: Settled | None = None) -> None:
        # Under MQTT 3.1.1 a broker acknowledges even what it drops. So we listen for it.
        needs_echo = message.needs_proof and self._client.protocol != V5
        if needs_echo and message.topic not in self._echoed_topics:
            self._echoed_topics.add(message.topic)
            self.subscribe([message.topic])
        self._add(_Job(settled or _ignore, message._replace(needs_proof=needs_echo)))

    def subscribe(
        self, filters: Sequence[str], settled: Settled | None = None, keep_retain: bool = False
    ) -> None:
        how = (
            SubscribeOptions(1, retainAsPublished=keep_retain) if self._client.protocol == V5 else 1
        )
        wishes: list[Any] = [(each, how) for each in filters]
        self._add(_Job(settled or _ignore, request=partial(self._client.subscribe, wishes)))

    def unsubscribe(self, filters: Sequence[str]) -> None:
        self._add(_Job(_ignore, request=partial(self._client.unsubscribe, list(filters))))

    def leave(self) -> None:
        """After all that waits. The broker then withholds the will."""
        self._add(_Job(_ignore, request=lambda: (self._client.disconnect(), 0)))

    def run(self, after_turn: Callable[[], None] = lambda: None) -> BrokerError:
        """Until the connection ends. Gives the reason."""
        waker = self._waker
        try:
            while self._client.socket():
                os.eventfd_write(waker, 1)  # so that the read cannot fail
                os.eventfd_read(waker)
                self._send_what_may_go()
                self._watch()
                after_turn()
                dialling.turn(self._client, TURN_S, waker)
        except BrokerError as error:
            return error
        except Exception as error:  # noqa: BLE001 - paho raises on much that a broker may send
            return HungUpError(f"the exchange failed ({type(error).__name__})", READ_ITS_LOG)
        finally:
            dialling.hang_up(self._client)
            with self._waker_lock:
                self._has_ended = True
                os.close(waker)
        return self._ending

    def _add(self, job: _Job) -> None:
        with self._waker_lock:
            if not self._has_ended:
                self._waiting.append(job)
                os.eventfd_write(self._waker, 1)

    def _send_what_may_go(self) -> None:
        while self._waiting and len(self._in_flight) < self._window and self._client.socket():
            message = self._waiting[0].message
            if message and (refusal := self._limit.refusal(message, time.monotonic())):
                self._waiting.popleft().settled(refusal)
                continue
            goes_alone = not message or self._limit.is_untried(message)
            if self._in_flight and (goes_alone or self._is_alone):
                return
            if not self._in_flight:
                self._acknowledged_s = time.monotonic()
            self._is_alone = goes_alone
            self._send(self._waiting.popleft())

    def _send(self, job: _Job) -> None:
        if job.request:
            self._in_flight[job.request()[1]] = job
        elif message := job.message:
            if message.needs_proof:
                self._unheard[message[:2]] = job
            mid = self._client.publish(*message[:2], message.qos, message.retain).mid
            if message.qos:
                self._in_flight[mid] = job
            else:
                job.settled(None)
            if self._is_alone:  # a broker may acknowledge, and then hang up. So we ask once more
                self._limit.note_sent(message)
                ping = partial(self._client.unsubscribe, f"{message.topic}/none")
                self._send(_Job(lambda _: self._limit.note_survived(), request=ping))

    def _watch(self) -> None:
        now_s = time.monotonic()
        if self._in_flight and now_s - self._acknowledged_s > ACKNOWLEDGE_S:
            raise BrokerError(f"it has acknowledged nothing for {ACKNOWLEDGE_S:g} s", HUNG)
        if len(self._waiting) > MOST_WAITING:
            raise BrokerError("it takes messages more slowly than they come", HUNG)
        if self._unheard and now_s - self._echoed_s > ECHO_S:
            for key in self._swallowed():
                self._unheard.pop(key).settled(_not_passed_on(*key))

    def _swallowed(self) -> list[tuple[str, bytes]]:
        """What was acknowledged, and has not come back."""
        return [key for key, job in self._unheard.items() if job not in self._in_flight.values()]

    def _answered(self, mid: int, reasons: Sequence[ReasonCode]) -> None:
        if not (job := self._in_flight.pop(mid, None)):
            return
        self._acknowledged_s, message = time.monotonic(), job.message
        self.has_delivered |= bool(message)
        if reason := next((each for each in reasons if each.is_failure), None):
            what = message.topic if message else "a subscription"
            is_denied = not message or reason == NOT_AUTHORIZED
            cure = "Allow it in the broker's access rules." if is_denied else READ_ITS_LOG
            job.settled(f"it refuses {what} ({reason}). {cure}")
        elif message and self._unheard.get(message[:2]) is job:
            if next(iter(self._unheard.values())) is job:
                self._echoed_s = self._acknowledged_s
        else:
            job.settled(None)

    def _heard(self, heard: MQTTMessage) -> None:
        try:
            message = Message(heard.topic, bytes(heard.payload), bool(heard.retain))
        except UnicodeDecodeError:
            return
        if message.topic not in self._echoed_topics:
            self._hear(message)
        elif job := self._unheard.pop(message[:2], None):
            self._echoed_s = time.monotonic()
            if job not in self._in_flight.values():
                job.settled(None)

    def _ended(self, by_broker: bool, reason: ReasonCode) -> None:
        if reason == TAKEN_OVER:
            self._ending = BrokerError("another client with our id took our place", OWN_ID)
        elif by_broker:
            self._ending = HungUpError(f"it hung up ({reason})", READ_ITS_LOG)
        elif reason == KEEPALIVE_TIMEOUT:
            self._ending = BrokerError("it has stopped answering", HUNG)


def _not_passed_on(topic: str, payload: bytes) -> str:
    size = packet_bytes(Message(topic, payload))
    cure = f"Let this user write and read that topic, and allow {size} bytes."
    return f"it acknowledges {topic}, but does not pass it on. {cure}"


def _ignore(_refusal: str | None) -> None:
    pass
