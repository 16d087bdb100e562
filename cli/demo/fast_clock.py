"""A clock that jumps over the daemon's waits."""

from granaryd.daemon.clock import Action, Clock, Inbox
from granaryd.daemon.records import Moment

# Each jump takes this long, so that a person can follow.
BEAT_S = 0.12


class FastClock(Clock):
    """While anything is on the wire it runs in real time, as the drivers do."""

    def __init__(self) -> None:
        super().__init__()
        self._skipped_s = 0.0

    def monotonic_s(self) -> float:
        return super().monotonic_s() + self._skipped_s

    def now(self) -> Moment:
        return Moment(self.monotonic_s(), super().now().utc_s + self._skipped_s, False)

    def wait(self, inbox: Inbox, duration_s: float, wire_is_idle: bool) -> Action | None:
        if not wire_is_idle or duration_s <= BEAT_S:
            return super().wait(inbox, duration_s, wire_is_idle)
        if not (action := super().wait(inbox, BEAT_S, wire_is_idle)):
            self._skipped_s += duration_s - BEAT_S
        return action
