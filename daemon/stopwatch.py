"""Time for what is learnt: it outlasts a reboot, and never jumps as a Pi's wall clock does."""

from granaryd.daemon.records import Moment

DAY_S = 86400.0

# The days counted so far, and the moment when they were.
Lap = tuple[float, Moment]


class Stopwatch:
    """Save `lap` with what was learnt, and hand it back after a restart."""

    def __init__(self, lap: Lap | None = None) -> None:
        self.lap = lap
        self._is_running = False

    def day(self, now: Moment) -> float:
        """Days since the first call. It never falls."""
        day, then = self.lap or (0.0, now)
        if self._is_running:
            if now.monotonic_s < then.monotonic_s:  # a sweep is dated by its first bus
                return day
            day += (now.monotonic_s - then.monotonic_s) / DAY_S
        elif then.clock_trusted and now.clock_trusted:
            # Only the wall clock spans a reboot. If it may be wrong, the outage counts for nothing.
            day += max(0.0, now.utc_s - then.utc_s) / DAY_S
        self.lap, self._is_running = (day, now), True
        return day
