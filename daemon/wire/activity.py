"""A clock that runs only while the wire process does nothing that a job could be waiting for.

A healthy job waits only for drivers' calls and the sampler's beats, which have bounds of their own.
So however slow a bus or long a sniff, it sees almost none of this clock's time pass.
"""

import threading
import time

SHORTEST_GAP_S = 0.25  # shorter ones are the work between two calls


class Activity:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._active = 0
        self._ended_at_s = time.monotonic()
        self._idle_s = 0.0

    def __enter__(self) -> None:
        with self._lock:
            self._idle_s += self._gap_s()
            self._active += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._active -= 1
            self._ended_at_s = time.monotonic()

    def idle_s(self) -> float:
        with self._lock:
            return self._idle_s + self._gap_s()

    def _gap_s(self) -> float:
        gap_s = time.monotonic() - self._ended_at_s
        return 0.0 if self._active or gap_s < SHORTEST_GAP_S else gap_s
