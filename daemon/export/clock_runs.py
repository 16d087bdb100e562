"""Times for a bin's sweeps that only go forward, whatever its clock did.

Sweeps fall into runs over which the clock went steadily. A run keeps its times unless a set clock
of the same boot tells better ones, or it overlaps a neighbour.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.store.archive import Query

PAGE_ROWS = 5000
# The + keeps SQLite from the index by time, which it would have to sort for each page.
PAGE = f"""
    SELECT seq, utc_s, monotonic_s, boot_id, clock_trusted FROM events
    WHERE seq > ? AND +bin = ? AND kind = 'sweep' ORDER BY seq LIMIT {PAGE_ROWS}
"""
LEAST_JUMP_S = 2.0
LEAST_STEP_S = 0.01  # replay tells times apart to the millisecond
UNSET_BEFORE_S = 1e9  # the year 2001
SQUEEZED_PACE = 0.5


@dataclass(slots=True)
class Run:
    first_seq: int
    last_seq: int
    first_s: float  # as the clock read
    last_s: float
    first_monotonic_s: float
    last_monotonic_s: float
    boot_id: str
    is_trusted: bool
    shift_s: float = 0.0
    latest_s: float = math.inf  # a run that would end later is squeezed towards its end

    def times_s(self, clock_s: Floats) -> Floats:
        squeezed_s = self.latest_s - (self.last_s - clock_s) * SQUEEZED_PACE
        return np.minimum(clock_s + self.shift_s, squeezed_s)

    def clock_s(self, time_s: float) -> float:
        """The inverse of `times_s`."""
        if math.isinf(time_s):
            return time_s
        return max(time_s - self.shift_s, self.last_s - (self.latest_s - time_s) / SQUEEZED_PACE)

    @property
    def start_s(self) -> float:
        return float(self.times_s(np.array(self.first_s)))

    @property
    def end_s(self) -> float:
        return min(self.last_s + self.shift_s, self.latest_s)


def clock_runs(query: Query, bin_name: str) -> list[Run]:
    runs = list(_steady_runs(query, bin_name))
    for _, of_boot in itertools.groupby(runs, attrgetter("boot_id")):
        _follow_set_clock(list(of_boot))
    set_boots = {run.boot_id for run in runs if run.is_trusted}
    for before, run in itertools.pairwise(runs):
        # Within a boot, somebody has put the clock back, so the later times are the better ones.
        is_put_back = before.boot_id == run.boot_id and not before.shift_s
        is_behind = run.start_s < before.end_s + LEAST_STEP_S and run.boot_id not in set_boots
        if is_behind and (not is_put_back or run.first_s < UNSET_BEFORE_S):
            run.shift_s = before.end_s + _least_gap_s(before, run) - run.first_s
    for number in reversed(range(len(runs) - 1)):
        _end_before(runs[number], runs[number + 1], runs[number - 1].end_s if number else 0.0)
    return runs


def _steady_runs(query: Query, bin_name: str) -> Iterator[Run]:
    run = None
    while rows := query(PAGE, [run.last_seq if run else 0, bin_name]):
        for seq, utc_s, monotonic_s, boot_id, trusted in rows:
            if (
                run
                and (boot_id, trusted) == (run.boot_id, run.is_trusted)
                and (step_s := utc_s - run.last_s) >= LEAST_STEP_S
                and abs(step_s - (monotonic_s - run.last_monotonic_s)) < LEAST_JUMP_S
            ):
                run.last_seq, run.last_s, run.last_monotonic_s = seq, utc_s, monotonic_s
                continue
            if run:
                yield run
            run = Run(seq, seq, utc_s, utc_s, monotonic_s, monotonic_s, boot_id, bool(trusted))
    if run:
        yield run


def _follow_set_clock(runs: list[Run]) -> None:
    """Monotonic time links each unset run of a boot to its next trusted one, or to its last."""
    known = next((run for run in reversed(runs) if run.is_trusted), None)
    for run in reversed(runs):
        if run.is_trusted:
            known = run
        elif known:
            true_s = known.first_s + run.last_monotonic_s - known.first_monotonic_s
            if known.first_seq < run.first_seq:
                true_s = known.last_s + run.last_monotonic_s - known.last_monotonic_s
            run.shift_s = true_s - run.last_s if abs(true_s - run.last_s) >= LEAST_JUMP_S else 0.0


def _end_before(run: Run, following: Run, earliest_s: float) -> None:
    latest_s = following.start_s - _least_gap_s(run, following)
    is_unset = run.end_s < UNSET_BEFORE_S <= latest_s
    if is_unset or run.end_s > following.start_s - LEAST_STEP_S:
        is_wholly_off = is_unset or run.start_s > latest_s or not run.is_trusted
        if is_wholly_off and latest_s - (run.last_s - run.first_s) > earliest_s:
            run.shift_s = latest_s - run.last_s
        else:
            run.latest_s = following.start_s - _least_gap_s(run, following) * SQUEEZED_PACE


def _least_gap_s(run: Run, following: Run) -> float:
    """Nobody knows how long the power was off, but the time since it came back has passed."""
    since_s = run.last_monotonic_s if run.boot_id == following.boot_id else 0.0
    return max(following.first_monotonic_s - since_s, LEAST_STEP_S)
