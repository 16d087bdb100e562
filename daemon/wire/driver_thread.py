"""A bus's drivers run on a thread that can be given up, so that a hang costs only that bus.

Restarting the process would not do: a call that hangs in the kernel outlasts SIGKILL, and keeps
every port of its process locked.
"""

import ctypes
import logging
import queue
import threading
import time
from collections.abc import Callable, Collection
from typing import Any

from granaryd.daemon.hangs import LOOKS, where_is, wire_patience_s
from granaryd.daemon.wire.activity import Activity
from granaryd.drivers.device import Device, Link
from granaryd.drivers.readings import DeviceError, Fault

TIMEOUTS_A_CALL = 20  # the most that a healthy driver spends between two signs of progress
MOST_LOOKS = 240 * LOOKS  # at a call that shows progress and yet never ends
PAUSE_GROWTH = 4  # with each thread that still hangs
MOST_THREADS = 1024  # half of the unit's TasksMax


log = logging.getLogger(__name__)


class _Runner(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.calls = queue.SimpleQueue[Callable[[], Any]]()
        self.outcomes = queue.SimpleQueue[tuple[Any, Exception | None]]()
        self.start()

    def run(self) -> None:
        while True:
            call = self.calls.get()
            try:
                self.outcomes.put((call(), None))
            except Exception as error:  # noqa: BLE001 - the caller raises it
                self.outcomes.put((None, error))

    def give_up(self) -> None:
        """Should its call ever return, it ends there, and so switches nothing late."""
        ident, ending = ctypes.c_ulong(self.ident or 0), ctypes.py_object(SystemExit)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ending)
        self.calls.put(time.monotonic)  # in case it has just finished


class DriverThread:
    """It is called by one thread at a time."""

    def __init__(self, link: Link, devices: Collection[Device], activity: Activity) -> None:
        self._link, self._devices, self._activity = link, devices, activity
        self._patience_s = wire_patience_s() + TIMEOUTS_A_CALL * link.timeout_s
        self._runner = _Runner()
        self._given_up: list[_Runner] = []
        self._hung_at_s = 0.0
        self.why_hung = ""

    @property
    def hanging_threads(self) -> int:
        return sum(each.is_alive() for each in self._given_up)

    def call[Answer](self, name: str, action: Callable[[], Answer]) -> Answer:
        """After a hang it fails at once, until it is time to open the port anew."""
        if self.why_hung:
            pause_s = self._patience_s * PAUSE_GROWTH ** max(0, self.hanging_threads - 1)
            is_due = time.monotonic() >= self._hung_at_s + pause_s
            if not is_due or threading.active_count() > MOST_THREADS:
                raise DeviceError(Fault.BUS_DOWN, self.why_hung)
            self._runner = _Runner()
            self._await(name, self._link.close)
        answer: Answer = self._await(name, action)
        return answer

    def _await(self, name: str, action: Callable[[], Any]) -> Any:
        quiet_looks, advanced_at_s = 0, self._advanced_at_s()
        with self._activity:
            self._runner.calls.put(action)
            for _ in range(MOST_LOOKS):
                try:
                    answer, error = self._runner.outcomes.get(timeout=self._patience_s / LOOKS)
                except queue.Empty:
                    before_s, advanced_at_s = advanced_at_s, self._advanced_at_s()
                    quiet_looks = quiet_looks + 1 if advanced_at_s == before_s else 0
                    if quiet_looks == LOOKS:
                        break
                else:
                    self.why_hung = ""
                    if error:
                        raise error
                    return answer
        raise self._give_up(name)

    def _advanced_at_s(self) -> float:
        return max((each.advanced_at_s for each in self._devices), default=0.0)

    def _give_up(self, name: str) -> DeviceError:
        words = "The driver of %s has hung for %.0f s in %s. Its bus is tried again later."
        log.error(words, name, self._patience_s, where_is(self._runner))
        self._runner.give_up()
        self._given_up = [*filter(_Runner.is_alive, self._given_up), self._runner]
        self._hung_at_s, self.why_hung = time.monotonic(), f"the driver of {name} hangs"
        return DeviceError(Fault.BUS_DOWN, self.why_hung)
