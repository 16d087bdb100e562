"""Whether a bin smells unlike its own past. It needs no labels and no model."""

import math
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from granaryd.daemon.nose.sniff import Floats
from granaryd.daemon.nose.strangeness import DAY, LAGS_DAYS, WINDOW_DAYS, Comparison, compare

# Sniffs are pooled over 6 hours, so that their period changes neither the sums nor the thresholds.
POOL_DAYS = 5.5 / 24
LEAST_STEP_DAYS = 5 / 1440
KEPT_ROWS = math.ceil((max(LAGS_DAYS) + WINDOW_DAYS) / POOL_DAYS)

CHANGED_SCORE = 7.0
USUAL_SCORE = 5.0
DILUTED_BELOW = 0.5
HOLDS_DAYS = 1.0
LEAST_POOLS = 3

STEADY_DAYS = 21
GROWN_BY = 1.1
DILUTED_TIME_SHARE = 1 / 3  # thin air may be an emptied bin, but is more likely a fan


class Smell(NamedTuple):
    comparison: Comparison  # the middle one of the last day's
    is_changed: bool
    is_usual: bool
    is_accepted: bool  # acknowledged, and it has not grown since


class OdourRecord(Struct):
    past: bytes = b""  # rows of float32, as `strangeness` describes them
    pool: list[list[float]] = []
    pooled_day: float | None = None
    recent: list[tuple[float, Comparison]] = []
    # While an alert is open, time stands still: nothing is learnt, and no more drift is allowed.
    changed_day: float | None = None
    steady_score: float = 0.0
    steady_days: float = 0.0

    def observe(
        self,
        day: float,
        air: Sequence[float],
        responses: Sequence[float],
        is_open: bool,
        is_acknowledged: bool,
    ) -> Smell | None:
        """Takes a good sniff. None if there is nothing new to judge."""
        step_days = POOL_DAYS if self.pooled_day is None else day - self.pooled_day
        if not self.pool or day - self.pool[-1][DAY] >= LEAST_STEP_DAYS:
            self.pool.append([day, *air, *responses])
        if step_days < POOL_DAYS:
            return None
        row, self.pool, self.pooled_day = np.median(self.pool, axis=0), [], day
        self.changed_day = (self.changed_day or day) if is_open else None
        past = np.frombuffer(self.past, "<f4").reshape(-1, len(row)).astype(float)
        if not (comparisons := compare(past, row, self.changed_day or day)):
            self._learn(row)
            return None

        is_diluted = comparisons[0].strength < DILUTED_BELOW
        if not is_diluted:
            self._note(day, worst := max(comparisons))
            if not is_open and worst.gain_score < CHANGED_SCORE:
                self._learn(row)
        if len(self.recent) < LEAST_POOLS:
            return None
        middle = median_low(each for _, each in self.recent)
        if not is_acknowledged or middle.score > GROWN_BY * self.steady_score:
            self.steady_score, self.steady_days = middle.score, 0.0
        else:
            self.steady_days += min(step_days, 1) * (DILUTED_TIME_SHARE if is_diluted else 1)
        is_accepted = self.steady_days >= STEADY_DAYS
        if is_diluted and not is_accepted:
            return None
        is_usual = median_low(each.score for _, each in self.recent) < USUAL_SCORE
        # Passing fumes can spoil a pool or two, so all must agree.
        is_changed = all(each.gain_score >= CHANGED_SCORE for _, each in self.recent)
        return Smell(middle, is_changed, is_usual, is_accepted)

    def _note(self, day: float, comparison: Comparison) -> None:
        self.recent.append((day, comparison))
        while len(self.recent) > LEAST_POOLS and day - self.recent[0][0] >= HOLDS_DAYS:
            del self.recent[0]

    def _learn(self, row: Floats) -> None:
        packed = row.astype("<f4").tobytes()
        self.past = (self.past + packed)[-KEPT_ROWS * len(packed) :]
