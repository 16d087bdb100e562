"""Telling systemd that long work on the store is moving, so that it is not taken for a hang."""

import time

from granaryd.daemon.notify import notify

EVERY_S = 2.0
MORE_TIME_US = 90 * 10**6


class Busy:
    def __init__(self) -> None:
        self._told_s = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._told_s >= EVERY_S:
            self._told_s = time.monotonic()
            notify(f"EXTEND_TIMEOUT_USEC={MORE_TIME_US}\nWATCHDOG=1")
