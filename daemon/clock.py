"""The time, and the main loop's way of waiting for it."""

import ctypes
import queue
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from granaryd.daemon.records import Moment
from granaryd.daemon.timekeeper import Timekeeper

Action = Callable[[], None]
Inbox = queue.SimpleQueue[Action]

TIMEX_SIZE = 512  # room for the kernel's struct timex; all zeros only asks
TIME_ERROR = 5
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Clock:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self.boot_id = BOOT_ID.read_text().strip()

    def monotonic_s(self) -> float:
        """It runs on through a suspension, which would otherwise look like a leap."""
        return time.clock_gettime(time.CLOCK_BOOTTIME)

    def now(self) -> Moment:
        """The clock is trusted while the kernel says that NTP disciplines it."""
        trusted = 0 <= self._libc.adjtimex(ctypes.create_string_buffer(TIMEX_SIZE)) < TIME_ERROR
        return Moment(self.monotonic_s(), time.time(), trusted)

    def kept_now(self, memory: Mapping[str, bytes]) -> Moment:
        """The time that a daemon would give, which had stored this."""
        read = self.now()
        return Timekeeper(memory, read, self.boot_id).now(read)

    def wait(self, inbox: Inbox, duration_s: float, wire_is_idle: bool) -> Action | None:
        """The next action, or None if the time passes first. A virtual clock may skip if idle."""
        try:
            return inbox.get(timeout=max(0.0, duration_s))
        except queue.Empty:
            return None
