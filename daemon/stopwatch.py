"""Time for what is learnt: it outlasts a reboot, and never jumps as a Pi's wall clock does."""

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.records import Moment

NTP_USUALLY_WITHIN_S = 600.0  # of a boot

# The days counted so far, and the moment when they were.
Lap = tuple[float, Moment]


class Stopwatch:
    """Save `lap` with what was learnt, and hand it back after a restart."""

    def __init__(self, lap: Lap | None = None) -> None:
        self.lap = lap
        self._is_running = False
        self._may_lack_outage = bool(lap)

    def awaits_ntp(self, now: Moment) -> bool:
        """Whether NTP may yet tell how long the Pi was off."""
        is_unknown = bool(self.lap) and not (self._is_running or now.clock_trusted)
        return is_unknown and (now.monotonic_s < NTP_USUALLY_WITHIN_S or self.misses_ntp(now))

    def misses_ntp(self, now: Moment) -> bool:
        """It was at hand for the last lap, and less than a day has been counted since."""
        then = self.lap[1] if self.lap else now
        return then.clock_trusted and abs(now.utc_s - then.utc_s) < DAY_S

    def day(self, now: Moment) -> float:
        """Days since the first call. It never falls."""
        day, then = self.lap or (0.0, now)
        elapsed_s = now.monotonic_s - then.monotonic_s
        if not self._is_running:  # only the time of day spans a reboot
            elapsed_s = max(0.0, now.utc_s - then.utc_s)
        elif elapsed_s < 0:  # a sweep is dated by its first bus
            return day
        elif self._may_lack_outage and now.clock_trusted:  # NTP has told how long it was
            elapsed_s = max(elapsed_s, now.utc_s - then.utc_s)
        self._may_lack_outage &= not now.clock_trusted
        self.lap, self._is_running = (day + elapsed_s / DAY_S, now), True
        return self.lap[0]
