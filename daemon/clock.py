"""The time, and the main loop's way of waiting for it."""

import ctypes
import queue
import time
from collections.abc import Callable

from granaryd.daemon.records import Moment

Action = Callable[[], None]
Inbox = queue.SimpleQueue[Action]

TIMEX_SIZE = 512  # room for the kernel's struct timex; all zeros only asks
TIME_ERROR = 5


class Clock:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)

    def monotonic_s(self) -> float:
        return time.monotonic()

    def now(self) -> Moment:
        """The clock is trusted while the kernel says that NTP disciplines it."""
        trusted = 0 <= self._libc.adjtimex(ctypes.create_string_buffer(TIMEX_SIZE)) < TIME_ERROR
        return Moment(time.monotonic(), time.time(), trusted)

    def wait(self, inbox: Inbox, duration_s: float, wire_is_idle: bool) -> Action | None:
        """The next action, or None if the time passes first. A virtual clock may skip if idle."""
        try:
            return inbox.get(timeout=max(0.0, duration_s))
        except queue.Empty:
            return None
