"""What the monitor hands to the store and the broker."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.lots.deeds import Entry
from granaryd.daemon.nose.sniff import Sniff

Payload = dict[str, Any]

# A message is stale once two more were due, and slow wires have had their time.
STALE_AFTER_PERIODS = 2
STALE_MARGIN_S = 60


class Moment(NamedTuple):
    """Schedules use monotonic time, since a Pi's wall clock jumps."""

    monotonic_s: float
    utc_s: float
    clock_trusted: bool

    def earlier(self, by_s: float) -> Moment:
        return Moment(self.monotonic_s - by_s, self.utc_s - by_s, self.clock_trusted)

    def stamp(self) -> Payload:
        return {"time": iso_time(self.utc_s), "clock_trusted": self.clock_trusted}

    def stamp_fresh_for(self, duration_s: float) -> Payload:
        return self.stamp() | {"stale_after": iso_time(self.utc_s + duration_s)}


def iso_time(utc_s: float) -> str:
    text = datetime.fromtimestamp(utc_s, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def time_of(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).timestamp()


def lifetime_s(payload: Payload) -> float:
    return time_of(payload["stale_after"]) - time_of(payload["time"])


def stale_after_s[Period: (float, Floats)](period_s: Period) -> Period:
    return STALE_AFTER_PERIODS * period_s + STALE_MARGIN_S


def fresh(moment: Moment, period_s: float) -> Payload:
    return moment.stamp_fresh_for(stale_after_s(period_s))


class Day(NamedTuple):
    """The mean of each of a bin's readings on one day in UTC, or NaN."""

    bin: str
    day: int  # since 1970
    columns: tuple[str, ...]
    means: NDArray[np.float32]


class Through(NamedTuple):
    """The last event that retention gives up."""

    seq: int
    utc_s: float


@dataclass(frozen=True)
class Event:
    """A message that gets a `seq`, with whatever is stored beside its payload."""

    bin: str
    kind: Literal["sweep", "sniff", "alert"]
    moment: Moment
    payload: Payload
    values: dict[str, float | None] = field(default_factory=dict)
    sniff: Sniff | None = None

    @property
    def topic(self) -> str:
        return f"{self.bin}/{self.kind}"


@dataclass
class Update:
    """All that follows from one input; it is stored in one transaction. None deletes."""

    events: list[Event] = field(default_factory=list)
    retained: dict[str, Payload | None] = field(default_factory=dict)
    memory: dict[str, bytes | None] = field(default_factory=dict)
    days: list[Day] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, Through] = field(default_factory=dict)
