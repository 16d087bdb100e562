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

    def refused(self, latest: int, went_live: bool) -> None:
        """The disk has not taken the latest so many."""
        if latest and went_live:
            earlier, sent = self.waiters[:-latest], self.waiters[-latest:]
            # An older alert is still to be sent, so these must follow it and have the last word.
            needs_seq = any(each.needs_seq and _is_alert(each) for each in earlier)
            alerts = [each._replace(needs_seq=needs_seq) for each in sent if _is_alert(each)]
            self.waiters = earlier + alerts
            self.lost += latest - len(alerts)
        for is_alert, most in ((True, MOST_ALERTS), (False, MOST_READINGS)):
            places = [at for at, each in enumerate(self.waiters) if _is_alert(each) == is_alert]
            for at in reversed(places[:-most]):
                del self.waiters[at]
                self.lost += 1


def _is_alert(waiter: Waiter) -> bool:
    return waiter.event.kind == "alert"
