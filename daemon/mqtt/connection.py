"""Keeping a connection to the broker, from a thread of its own.

All threads and real time of the daemon's MQTT are here or beneath. The listener and every
callback are called on the main thread, through `post`.
"""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from granaryd.daemon.clock import Action
from granaryd.daemon.config.schema import Broker
from granaryd.daemon.mqtt.dialling import dial
from granaryd.daemon.mqtt.link import OWN_ID, HungUpError, Link
from granaryd.daemon.mqtt.post import BrokerError, Listener, Message, Settled
from granaryd.daemon.mqtt.size_limit import SizeLimit, packet_bytes

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 10.0
STEADY_S = 30.0  # well over the time in which a second daemon with our id would be back
LOSSES_TO_FLAP = 3
GOODBYE_S = 2.0
MOST_UNREAD_BYTES = 2**23
UPKEEP_BYTES = 500  # of each message that waits for the main thread
FLAPS = (
    f"it keeps hanging up, as if a second daemon had our id. {OWN_ID} "
    "Or check its access rules, and read its log."
)


class Connection:
    """Each attempt gets a new client, so that paho never resends anything out of its turn."""

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        will: Message,
        listener: Listener,
        post: Callable[[Action], None],
    ) -> None:
        self._dial = partial(dial, broker, client_id, will)
        self._will, self._listener, self._post = will, listener, post
        self._thread = threading.Thread(target=self._keep_up, daemon=True)
        self._stopping = threading.Event()
        self._limit = SizeLimit()
        self._link: Link | None = None
        self._news: list[Action] = []  # since the last post
        self._heard_bytes = self._read_bytes = 0  # each has one thread that writes it
        self._retry_s = FIRST_RETRY_S
        self._quick_losses = 0  # in a row
        self._is_well = False

    def start(self) -> None:
        self._thread.start()

    def after(self, delay_s: float, action: Action) -> Action:
        timer = threading.Timer(delay_s, self._post, [action])
        timer.daemon = True
        timer.start()
        return timer.cancel

    def close(self) -> None:
        """A clean disconnect withholds the will, so we send it ourselves."""
        self._stopping.set()
        if link := self._link:
            link.publish(self._will)
            link.leave()
            self._thread.join(GOODBYE_S)

    def _keep_up(self) -> None:
        while not self._stopping.is_set():
            try:
                trouble = self._connect_until_lost()
            except Exception as error:  # noqa: BLE001 - this thread must go on
                self._quick_losses = 0
                self._limit.blame(False, time.monotonic())
                is_worded = isinstance(error, BrokerError)
                trouble = str(error) if is_worded else _unforeseen(error)
            if not self._stopping.is_set():
                self._post(partial(self._listener.trouble_changed, trouble))
            self._stopping.wait(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    def _connect_until_lost(self) -> str:
        self._link = link = Link(self._dial(), self._limit, self._hear)
        if self._stopping.is_set():
            link.leave()
        steady_at_s, self._is_well = time.monotonic() + STEADY_S, False
        self._post(partial(self._listener.connection_changed, _Relay(link, self._tell)))
        ending = link.run(partial(self._review, link, steady_at_s))
        self._link = None
        self._tell(partial(self._listener.connection_changed, None))
        self._post_news()
        was_hung_up_on = isinstance(ending, HungUpError)
        if cause := self._limit.blame(was_hung_up_on, time.monotonic()):
            return cause
        self._quick_losses += 1
        if was_hung_up_on and self._quick_losses >= LOSSES_TO_FLAP:
            return link.suspicion or FLAPS
        return str(ending)

    def _review(self, link: Link, steady_at_s: float) -> None:
        if time.monotonic() >= steady_at_s:
            self._quick_losses = 0
        if link.has_delivered and not self._is_well and self._quick_losses < LOSSES_TO_FLAP:
            self._is_well, self._retry_s = True, FIRST_RETRY_S
            self._tell(partial(self._listener.trouble_changed, None))
        self._post_news()

    def _hear(self, message: Message) -> None:
        """What the main thread cannot keep up with is dropped."""
        size = UPKEEP_BYTES + packet_bytes(message)
        if self._heard_bytes - self._read_bytes < MOST_UNREAD_BYTES:
            self._heard_bytes += size
            self._tell(partial(self._read, message, size))

    def _read(self, message: Message, size: int) -> None:
        self._read_bytes += size
        self._listener.hear(message)

    def _tell(self, action: Action) -> None:
        self._news.append(action)

    def _post_news(self) -> None:
        if self._news:
            self._post(partial(_do_all, self._news))
            self._news = []


class _Relay:
    """A link whose answers reach the main thread."""

    def __init__(self, link: Link, tell: Callable[[Action], None]) -> None:
        self._link, self._tell = link, tell

    def publish(self, message: Message, settled: Settled | None = None) -> None:
        self._link.publish(message, self._relayed(settled))

    def subscribe(
        self, filters: Sequence[str], settled: Settled | None = None, keep_retain: bool = False
    ) -> None:
        self._link.subscribe(filters, self._relayed(settled), keep_retain)

    def unsubscribe(self, filters: Sequence[str]) -> None:
        self._link.unsubscribe(filters)

    def _relayed(self, settled: Settled | None) -> Settled | None:
        return (lambda refusal: self._tell(partial(settled, refusal))) if settled else None


def _do_all(actions: Sequence[Action]) -> None:
    for action in actions:
        action()


def _unforeseen(error: Exception) -> str:
    """Only its type, since its words might quote a secret."""
    return f"connecting failed ({type(error).__name__}). Check that mqtt.url names an MQTT broker."
