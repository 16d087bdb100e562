"""Events that are still to be written. While the disk refuses, only so many are kept."""

from typing import NamedTuple

from granaryd.daemon.records import Event
from granaryd.daemon.store.rows import BinForm

MOST_ALERTS = 5000
MOST_READINGS = 100


class Waiter(NamedTuple):
    event: Event
    form: BinForm | None
    needs_seq: bool = True


class Waiting:
    def __init__(self) -> None:
        self.waiters: list[Waiter] = []
        self.lost = 0  # since the start

    def take_unsent(self) -> list[Event]:
        """They go out live, and so never get a seq. Alerts wait on, for the history."""
        unsent = [each.event for each in self.waiters if each.needs_seq]
        alerts = [each._replace(needs_seq=False) for each in self.waiters if _is_alert(each)]
        self.lost += len(self.waiters) - len(alerts)
        self.waiters = alerts
        return unsent

    def trim(self) -> None:
        for is_alert, most in ((True, MOST_ALERTS), (False, MOST_READINGS)):
            places = [at for at, each in enumerate(self.waiters) if _is_alert(each) == is_alert]
            for at in reversed(places[:-most]):
                del self.waiters[at]
                self.lost += 1


def _is_alert(waiter: Waiter) -> bool:
    return waiter.event.kind == "alert"
