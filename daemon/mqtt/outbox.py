"""Sending the stored events in order, and dropping them once the broker has them."""

from collections import deque
from functools import partial

from granaryd.daemon.mqtt.post import Mailer, Message
from granaryd.daemon.mqtt.refusals import Refusals
from granaryd.daemon.store.writer import Store

WINDOW = 200
WINDOW_BYTES = 2**18  # news of an open alert waits behind no more than this
READ_AT_ONCE = 50
CONFIRM_EVERY = 200
OUTBOX = "outbox"


class Outbox:
    def __init__(self, store: Store, prefix: str, refusals: Refusals) -> None:
        self._store, self._prefix, self._refusals = store, prefix, refusals
        self._mailer: Mailer | None = None
        self._confirmed_seq = 0  # kept here, so that a disk that refuses causes no repeat
        self._confirmations = 0  # since the store last heard of them
        self._emptied: list[str] = []
        self._round = 0
        self._is_alone = False  # nothing may join what is in flight
        self._rewind()

    @property
    def is_sending(self) -> bool:
        return bool(self._in_flight)

    def use(self, mailer: Mailer | None) -> None:
        """Starts again from the first event that the broker has not taken."""
        self._mailer = mailer
        self.save()
        self._rewind()

    def note_emptied(self, topic: str) -> None:
        self._emptied.append(topic)

    def send(self) -> None:
        while self._mailer and self._has_room() and (self._rows or self._read()):
            seq, topic, payload = self._rows[0]
            # The broker may refuse a new topic or size, and then nothing must have overtaken it.
            is_untried = len(payload) > self._taken_bytes.get(topic, -1)
            if self._in_flight and (is_untried or self._is_alone):
                return
            self._is_alone = is_untried
            self._rows.popleft()
            self._in_flight.append(seq)
            self._in_flight_bytes += len(payload)
            settled = partial(self._settled, self._round, seq, topic, len(payload))
            self._mailer.publish(Message(self._prefix + topic, payload, needs_proof=True), settled)

    def save(self) -> None:
        if self._confirmations or self._emptied:
            self._store.confirm(self._confirmed_seq, self._emptied)
            self._confirmations, self._emptied = 0, []

    def _resume(self, mailer: Mailer | None) -> None:
        self.use(mailer)
        self.send()

    def _rewind(self) -> None:
        self._round += 1
        self._read_seq = self._confirmed_seq
        self._rows: deque[tuple[int, str, bytes]] = deque()
        self._in_flight: deque[int] = deque()
        self._in_flight_bytes = 0
        self._taken: set[int] = set()  # ahead of their turn
        self._taken_bytes: dict[str, int] = {}  # the most, by topic

    def _has_room(self) -> bool:
        return len(self._in_flight) < WINDOW and self._in_flight_bytes < WINDOW_BYTES

    def _read(self) -> bool:
        self._rows.extend(self._store.outbox(self._read_seq, READ_AT_ONCE))
        if self._rows:
            self._read_seq = self._rows[-1][0]
        return bool(self._rows)

    def _settled(self, round_: int, seq: int, topic: str, size: int, refusal: str | None) -> None:
        if round_ != self._round:
            return
        self._refusals.note(OUTBOX, refusal, partial(self._resume, self._mailer))
        if refusal:
            self.use(None)
            return
        self._taken.add(seq)
        self._in_flight_bytes -= size
        self._taken_bytes[topic] = max(size, self._taken_bytes.get(topic, 0))
        while self._in_flight and self._in_flight[0] in self._taken:
            self._confirmed_seq = self._in_flight.popleft()
            self._taken.remove(self._confirmed_seq)
            self._confirmations += 1
        self.send()
        # Batches spare the card. A crash between them only repeats a few events.
        if not self._in_flight or self._confirmations >= CONFIRM_EVERY:
            self.save()
