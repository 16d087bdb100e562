"""Readings over time. Condensing them keeps each column's extremes, so no peak is lost."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from granaryd.daemon.grain.arrays import Flags, Floats

Table = NDArray[np.float32]


class Series(NamedTuple):
    """A row is one sweep or a run of them, in order of time. NaN is what was not read."""

    columns: tuple[str, ...]
    first_s: Floats
    last_s: Floats
    counts: Table
    low: Table
    mean: Table
    high: Table

    @classmethod
    def of_sweeps(cls, columns: tuple[str, ...], times_s: Floats, values: Table) -> Self:
        counts = np.isfinite(values).astype(np.float32)
        return cls(columns, times_s, times_s, counts, values, values, values)

    @classmethod
    def empty(cls, columns: tuple[str, ...]) -> Self:
        return cls.of_sweeps(columns, np.zeros(0), np.zeros((0, len(columns)), np.float32))

    @property
    def times_s(self) -> Floats:
        return (self.first_s + self.last_s) / 2

    @property
    def tables(self) -> tuple[Table, Table, Table, Table]:
        return self.counts, self.low, self.mean, self.high

    def select(self, columns: Sequence[str]) -> Series:
        """A column that it lacks was never read."""
        if tuple(columns) == self.columns:
            return self
        place = {name: number for number, name in enumerate(self.columns)}
        is_known = np.array([name in place for name in columns], bool)
        sources = [place[name] for name in columns if name in place]
        picked = Series.of_sweeps(
            tuple(columns), self.first_s, np.full((len(self.first_s), len(columns)), np.nan, "f4")
        )
        tables = [each.copy() for each in picked.tables]
        for table, own in zip(tables, self.tables, strict=True):
            table[:, is_known] = own[:, sources]
        return Series(picked.columns, self.first_s, self.last_s, *tables)

    def read_rows(self) -> Series:
        return self.rows(np.asarray(self.counts.any(axis=1)))

    def rows(self, which: slice | Flags) -> Series:
        tables = (each[which] for each in self.tables)
        return Series(self.columns, self.first_s[which], self.last_s[which], *tables)

    def merged(self, origin_s: float, step_s: float) -> Series:
        """One row for each step that has any."""
        steps = np.floor((self.first_s - origin_s) / step_s)
        starts = np.flatnonzero(np.diff(steps, prepend=-np.inf))
        if len(starts) == len(steps):
            return self
        counts = np.add.reduceat(self.counts, starts)
        sums = np.add.reduceat(np.where(self.counts > 0, self.mean * self.counts, 0), starts)
        with np.errstate(invalid="ignore"):
            mean = (sums / counts).astype(np.float32)
        return Series(
            self.columns,
            self.first_s[starts],
            np.maximum.reduceat(self.last_s, starts),
            counts,
            np.fmin.reduceat(self.low, starts),
            mean,
            np.fmax.reduceat(self.high, starts),
        )


def condense(
    parts: Iterable[Series], columns: Sequence[str], origin_s: float, step_s: float
) -> Series:
    """The parts may come in any order and with any columns. Only one is held whole at a time."""
    merged = [Series.empty(tuple(columns))]
    merged += (each.select(columns).merged(origin_s, step_s) for each in parts)
    order = np.argsort(np.concatenate([each.first_s for each in merged]), kind="stable")
    arrays = (np.concatenate(each)[order] for each in list(zip(*merged, strict=True))[1:])
    return Series(tuple(columns), *arrays).merged(origin_s, step_s)
