"""The largest packet that the broker takes.

Some brokers announce it. Others only hang up, and would do so for ever, before the messages behind
had their turn. So one that is larger than any before goes alone, and takes the blame for a loss.
"""

import math

from granaryd.daemon.mqtt.post import Message

HEADER_BYTES = 10  # at most
ALWAYS_TAKEN_BYTES = 512
LOSSES_TO_BLAME = 2
FIRST_HOLD_S, LONGEST_HOLD_S = 30.0, 3600.0
CURE = "Raise its limit (Mosquitto's max_packet_size and message_size_limit), and restart it."


def packet_bytes(message: Message) -> int:
    return HEADER_BYTES + len(message.topic.encode()) + len(message.payload)


class SizeLimit:
    _fatal_bytes: float
    _hold_s: float

    def __init__(self) -> None:
        self._forget()
        self.start(math.inf)

    def start(self, announced_bytes: float) -> None:
        """At each connection."""
        self._announced_bytes = announced_bytes
        self._taken_bytes = ALWAYS_TAKEN_BYTES
        self._on_trial: Message | None = None

    def refusal(self, message: Message, now_s: float) -> str | None:
        if (size := packet_bytes(message)) > self._announced_bytes:
            limit = f"it takes {self._announced_bytes} bytes at most"
            return f"{limit}, and {message.topic} has {size}. {CURE}"
        if size >= self._fatal_bytes and now_s < self._held_until_s:
            return _hangs_up_at(message)
        return None

    def is_untried(self, message: Message) -> bool:
        return packet_bytes(message) > self._taken_bytes

    def note_sent(self, message: Message) -> None:
        self._on_trial = message

    def note_survived(self) -> None:
        if self._on_trial:
            self._taken_bytes, self._on_trial = packet_bytes(self._on_trial), None
        if self._taken_bytes >= self._fatal_bytes:
            self._forget()

    def blame(self, was_hung_up_on: bool, now_s: float) -> str | None:
        """At each loss. Gives the cause, if that was a message's size."""
        suspect, self._on_trial = self._on_trial, None
        if not (suspect and was_hung_up_on):
            self._forget()  # the broker may come back with other settings
            return None
        self._losses += 1
        if self._losses < LOSSES_TO_BLAME:
            return None
        self._fatal_bytes = min(self._fatal_bytes, packet_bytes(suspect))
        self._held_until_s = now_s + self._hold_s
        self._hold_s = min(2 * self._hold_s, LONGEST_HOLD_S)
        return _hangs_up_at(suspect)

    def _forget(self) -> None:
        self._losses = 0
        self._fatal_bytes = math.inf
        self._held_until_s, self._hold_s = -math.inf, FIRST_HOLD_S


def _hangs_up_at(message: Message) -> str:
    size = packet_bytes(message)
    return f"it hangs up at {message.topic}, of {size} bytes. {CURE} Or check its access rules."
