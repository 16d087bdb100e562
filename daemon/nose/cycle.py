"""Whose turn it is on a nose, and what the nose does next.

    STOPPING -> RESTING -> RECORDING -> STARTING_PURGE -> PURGING -> STOPPING

RESTING (which includes the warm-up) and PURGING are waits. In the other states an order is with
the wire process, which times the baseline and the sample itself.

A sample for training takes a turn too, once each bin that is due has had one since it was asked
for. So neither can starve the other.
"""

import copy
import math
from collections.abc import Mapping, Set
from enum import Enum, auto
from typing import NamedTuple

RETRY_STOP_S = 10.0
SAMPLE = ""  # in place of a bin's name


class State(Enum):
    STOPPING = auto()
    RESTING = auto()
    RECORDING = auto()
    STARTING_PURGE = auto()
    PURGING = auto()


class Order(NamedTuple):
    state: State
    bin: str = ""


class SniffCycle:
    """Its times are monotonic seconds."""

    def __init__(
        self,
        periods_s: Mapping[str, float],
        warm_up_s: float,
        purge_s: float,
        now_s: float,
        earlier: SniffCycle | None = None,
    ) -> None:
        """After a reload, `earlier` is the same nose's: its warmth and its turns go on."""
        self._periods_s = periods_s
        self._purge_s = purge_s
        self._heated_since_s: float = earlier._heated_since_s if earlier else now_s
        self._sniffed_s: dict[str, float] = earlier._sniffed_s if earlier else {}
        self._began = "", now_s  # the latest recording's bin and time
        self.warm_s = max(now_s, self._heated_since_s + warm_up_s)
        self._turns_s = {
            name: max(self.warm_s, self._sniffed_s.get(name, -math.inf) + period_s)
            for name, period_s in periods_s.items()
        }
        self._state = State.RESTING
        self._stop_at_s = now_s  # nothing is known to be off yet
        self.owes_purge = bool(earlier and earlier._state not in (State.RESTING, State.STOPPING))
        self.held_bins: Set[str] = set()  # these get no turn, since a jar is on their line
        self.sealed_bins: Set[str] = set()  # nor these, from which no air may be drawn
        self._ahead_of_sample: set[str] | None = None  # None while no sample waits

    @property
    def has_sample_waiting(self) -> bool:
        return self._ahead_of_sample is not None

    def queue_sample(self) -> None:
        self._ahead_of_sample = set(self._turns_s)

    def drop_sample(self) -> None:
        self._ahead_of_sample = None

    def turn_s(self, bin_name: str) -> float:
        return self._turns_s[bin_name]

    def is_recording(self, bin_name: str) -> bool:
        return self._state is State.RECORDING and self._began[0] == bin_name

    @property
    def may_be_drawing(self) -> str | None:
        """From the start of a recording until the outputs are seen to have changed."""
        is_unconfirmed = self._state is State.RESTING and self._stop_at_s < math.inf
        is_busy = self._state in (State.RECORDING, State.STARTING_PURGE)
        return self._began[0] if is_busy or is_unconfirmed else None

    def forecast_s(
        self, count: int, record_s: float, now_s: float, without: str | None = None
    ) -> list[float]:
        """When so many samples in a row would start, with the bin `without` held as well."""
        cycle, starts_s = copy.deepcopy(self), list[float]()
        cycle.held_bins |= {without} if without else set()
        while len(starts_s) < count:
            if not cycle.has_sample_waiting:
                cycle.queue_sample()
            if cycle._state is State.RECORDING:
                now_s = max(now_s, cycle._began[1] + record_s)
                cycle.recorded()
            elif cycle._state in (State.STOPPING, State.STARTING_PURGE):
                cycle.switched(True, now_s)
            else:
                now_s = max(now_s, cycle.due_s)
                if cycle.advance(now_s) == Order(State.RECORDING, SAMPLE):
                    starts_s.append(now_s)
        return starts_s

    def describe(self, now_s: float) -> str:
        serves = f"serves {', '.join(self._turns_s) or 'no bin'}"
        for name in self._turns_s.keys() & self.held_bins:
            serves += f"; {name} waits while a jar is on its line"
        for name in sorted(self._turns_s.keys() & self.sealed_bins):
            serves += f"; {name} is not pumped, for fear of fumigant"
        if self.has_sample_waiting:
            serves += "; a sample waits"
        if self._state is State.RECORDING:
            return f"{serves}; sniffing {self._began[0] or 'a sample'}"
        if self._state in (State.STARTING_PURGE, State.PURGING):
            return f"{serves}; purging with clean air"
        if self._state is State.STOPPING:
            return f"{serves}; switching its pumps off"
        if not (turns_s := self._open_turns_s()):
            return serves
        return f"{serves}; next sniff in {max(0.0, min(turns_s.values()) - now_s):.0f} s"

    @property
    def due_s(self) -> float:
        """When `advance` next has an order to give."""
        if self._state is State.PURGING:
            return self._stop_at_s
        if self._state is State.RESTING:
            sample_s = self.warm_s if self.has_sample_waiting else math.inf
            return min([self._stop_at_s, sample_s, *self._open_turns_s().values()])
        return math.inf

    def advance(self, now_s: float) -> Order | None:
        if now_s < self.due_s:
            return None
        if self.owes_purge:
            self.owes_purge = False
            return self._order(State.STARTING_PURGE)
        if now_s >= self._stop_at_s:
            return self._order(State.STOPPING)
        due_s = {name: each for name, each in self._open_turns_s().items() if each <= now_s}
        if self._ahead_of_sample is not None and self._ahead_of_sample.isdisjoint(due_s):
            self._ahead_of_sample, self._began = None, (SAMPLE, now_s)
            return self._order(State.RECORDING, SAMPLE)
        longest_waiting = min(due_s, key=due_s.__getitem__)
        if self._ahead_of_sample:
            self._ahead_of_sample.discard(longest_waiting)
        self._turns_s[longest_waiting] = next_turn_s(
            self._turns_s[longest_waiting], self._periods_s[longest_waiting], now_s
        )
        self._began = longest_waiting, now_s
        return self._order(State.RECORDING, longest_waiting)

    def recorded(self) -> Order:
        """Even a failed recording may have let a smell in, so a purge always follows."""
        bin_name, began_s = self._began
        self._sniffed_s[bin_name] = began_s
        return self._order(State.STARTING_PURGE)

    def switched(self, confirmed: bool, now_s: float) -> None:
        if self._state is State.STARTING_PURGE:
            self._state = State.PURGING
            self._stop_at_s = now_s + (self._purge_s if confirmed else 0)
        else:
            self._state = State.RESTING
            self._stop_at_s = math.inf if confirmed else now_s + RETRY_STOP_S

    def _open_turns_s(self) -> dict[str, float]:
        closed = {*self.held_bins, *self.sealed_bins}
        return {name: each for name, each in self._turns_s.items() if name not in closed}

    def _order(self, state: State, bin_name: str = "") -> Order:
        self._state = state
        return Order(state, bin_name)


def next_turn_s(due_s: float, period_s: float, now_s: float) -> float:
    """Keeps to the beat, but never hurries to make up for lost turns."""
    return due_s + period_s if due_s + period_s > now_s else now_s + period_s
