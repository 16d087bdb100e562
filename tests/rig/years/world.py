"""Simulated time: the true one, and what the Pi's clock makes of it."""

import heapq
import itertools
import math

from granaryd.daemon.clock import Clock
from granaryd.daemon.records import Moment

MINUTE_S, HOUR_S, DAY_S = 60.0, 3600.0, 86400.0
YEAR_S = 365 * DAY_S
LATE_S = 1e-4  # a wait ends this late, or rounding could keep it from ever ending


class HaltError(BaseException):
    """The daemon stops dead, wherever it is."""


def between(random, least, most):
    """Each order of magnitude is as likely as another."""
    return math.exp(random.uniform(math.log(least), math.log(most)))


class World:
    """Times are seconds since its start."""

    def __init__(self, start_utc_s, narrate=None):
        self.now_s, self._start_utc_s, self._narrate = 0.0, start_utc_s, narrate
        self._agenda, self._numbers = [], itertools.count()

    @property
    def utc_s(self):
        return self._start_utc_s + self.now_s

    def at(self, when_s, action, *arguments):
        heapq.heappush(self._agenda, (when_s, next(self._numbers), action, arguments))

    def after(self, delay_s, action, *arguments):
        self.at(self.now_s + delay_s, action, *arguments)

    def step(self, until_s):
        """Does the next thing that is due by then. False if there was none."""
        if not self._agenda or self._agenda[0][0] > until_s:
            self.now_s = until_s
            return False
        when_s, _, action, arguments = heapq.heappop(self._agenda)
        self.now_s = max(self.now_s, when_s)
        action(*arguments)
        return True

    def tell(self, words):
        if self._narrate:
            self._narrate(f"day {self.now_s / DAY_S:8.3f}  {words}")


class PiClock:
    """Stands in for the daemon's `Clock`. The world moves only while the daemon waits."""

    def __init__(self, world, is_perfect=False):
        self._world, self._boots, self._is_perfect = world, itertools.count(1), is_perfect
        self.boot(0.0)

    def boot(self, ahead_s):
        self.boot_id, self._booted_s = f"boot-{next(self._boots)}", self._world.now_s
        self.ahead_s, self.is_trusted = ahead_s, False

    def monotonic_s(self):
        return self._world.now_s - self._booted_s

    def now(self):
        if self._is_perfect:
            return Moment(self.monotonic_s(), self._world.utc_s, True)
        return Moment(self.monotonic_s(), self._world.utc_s + self.ahead_s, self.is_trusted)

    kept_now = Clock.kept_now

    def wait(self, inbox, duration_s, wire_is_idle):
        until_s = self._world.now_s + max(duration_s, 0) + LATE_S
        while inbox.empty():
            if not self._world.step(until_s):
                return None
        return inbox.get()
