"""Condenses sweeps, however often they come, into at most about one mean a day."""

import math
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Floats

ALONE_AFTER_DAYS = 0.9
# With sweeps this far apart, waiting for the next one to confirm a leap would cost too long.
UNCONFIRMED_FROM_DAYS = 0.5
LEAP_K = 0.5
LEAP_IN_USUAL_MOVES = 4
USUAL_MOVE_WEIGHT = 0.1
ROUNDING_K = 1e-6


class Air(NamedTuple):
    """NaN for what is not read."""

    ambient_c: float
    headspace_c: float
    fan: float


class Day(NamedTuple):
    day: float  # the middle of its sweeps
    sweeps: int
    temps_c: Floats
    falls_k: Floats  # the largest within the day
    air: Air
    step_k: float  # the smallest move of any reading, or inf


class Despiker(Struct):
    """Holds a leap back for one sweep, so that a spike never reaches a mean."""

    raw_c: Floats
    believed_c: Floats
    usual_move_k: Floats
    was_read: Floats  # 1, 0, or -1 while its first reading after an outage is held back
    period_days: float = math.inf  # between the last two sweeps

    @classmethod
    def start(cls, count: int) -> Self:
        return cls(np.full(count, np.nan), np.full(count, np.nan), np.zeros(count), np.zeros(count))

    def take(self, temps_c: Floats, elapsed_days: float) -> tuple[Floats, float] | None:
        """The believed readings, and the smallest move. One missing reading repeats the last.

        None if this is the first sweep after an outage, and the next must bear it out.
        """
        # Silence does not refute a reading that was held back.
        temps_c = np.where(np.isnan(temps_c) & (self.was_read < 0), self.raw_c, temps_c)
        is_read, moves_k = ~np.isnan(temps_c), np.abs(temps_c - self.raw_c)
        believed_c, is_known, is_awaited = temps_c, is_read, False
        if min(elapsed_days, self.period_days) < UNCONFIRMED_FROM_DAYS:
            is_recent = (self.was_read > 0) & (elapsed_days < UNCONFIRMED_FROM_DAYS)
            leap_k = LEAP_K + LEAP_IN_USUAL_MOVES * self.usual_move_k
            last_two_c = np.sort([self.raw_c, self.believed_c], axis=0)
            is_leap = moves_k > leap_k
            believed_c = np.where(is_leap, np.clip(temps_c, *last_two_c), temps_c)
            surprise_k = np.minimum(moves_k, leap_k) - self.usual_move_k
            self.usual_move_k += USUAL_MOVE_WEIGHT * np.where(np.isnan(moves_k), 0, surprise_k)
            # What was read before an outage is too old to stand in for a leap.
            is_stale = is_leap & ~is_recent & (self.was_read >= 0)
            is_known = (is_read | is_recent) & ~is_stale
            is_awaited = bool(is_stale.any() and not is_recent.any())
        self.believed_c = np.where(is_read, believed_c, self.believed_c)
        self.raw_c = np.where(is_read, temps_c, self.raw_c)
        self.was_read = np.where(is_known, 1.0, -1.0) * is_read
        self.period_days = elapsed_days
        step_k = float(moves_k.min(where=moves_k > ROUNDING_K, initial=math.inf))
        return None if is_awaited else (np.where(is_known, self.believed_c, np.nan), step_k)


class Today(Struct):
    sums_c: Floats
    counts: Floats
    highs_c: Floats
    falls_k: Floats
    sweeps: list[float] = []  # the first and the latest
    sweep_count: int = 0
    air_sums: list[float] = []
    air_counts: list[float] = []
    step_k: float = math.inf

    @classmethod
    def start(cls, count: int) -> Self:
        no_air = [0.0] * len(Air._fields)
        return cls(
            np.zeros(count),
            np.zeros(count),
            np.full(count, np.nan),
            np.zeros(count),
            air_sums=no_air,
            air_counts=no_air.copy(),
        )

    def add(self, day: float, temps_c: Floats, air: Air, step_k: float) -> None:
        is_read = ~np.isnan(temps_c)
        np.add(self.sums_c, temps_c, out=self.sums_c, where=is_read)
        self.counts += is_read
        np.fmax(self.highs_c, temps_c, out=self.highs_c)
        np.fmax(self.falls_k, self.highs_c - temps_c, out=self.falls_k)
        for column, value in enumerate(air):
            if not math.isnan(value):
                self.air_sums[column] += value
                self.air_counts[column] += 1
        self.sweeps = [self.sweeps[0] if self.sweeps else day, day]
        self.sweep_count += 1
        self.step_k = min(self.step_k, step_k)

    def mean(self) -> Day:
        with np.errstate(invalid="ignore"):
            air = Air(*np.divide(self.air_sums, self.air_counts).tolist())
            temps_c = self.sums_c / self.counts
        return Day(sum(self.sweeps) / 2, self.sweep_count, temps_c, self.falls_k, air, self.step_k)
