"""The stored sweeps of a bin, a page at a time."""

import itertools
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.history.series import Series, Table
from granaryd.daemon.store.archive import Query, StoredLayout

PAGE_ROWS = 500
OF_BIN = "FROM events JOIN sweeps USING (seq) WHERE bin = ? AND kind = 'sweep'"
FIELDS = "utc_s, seq, clock_trusted, layout_version, packed, faults_json"
PAGE = f"""
    SELECT {FIELDS} {OF_BIN} AND (utc_s, seq) > (?, ?) AND utc_s < ?
    ORDER BY utc_s, seq LIMIT {PAGE_ROWS}
"""

LayoutOf = Callable[[int], StoredLayout]
Row = tuple[float, int, int, int, bytes, str]


class Sweeps(NamedTuple):
    """Some that follow each other under one layout."""

    version: int
    layout: StoredLayout
    times_s: Floats
    clock_trusted: Flags
    values: Table  # by sweep and by the layout's column
    faults_json: tuple[str, ...]  # the reason for each NaN, by column

    @property
    def series(self) -> Series:
        return Series.of_sweeps(self.layout.columns, self.times_s, self.values)


def unpack(rows: list[Row], layout_of: LayoutOf) -> Iterator[Sweeps]:
    for version, run in itertools.groupby(rows, itemgetter(3)):
        times_s, _, trusted, _, packed, faults = zip(*run, strict=True)
        values = np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), -1)
        layout = layout_of(version)
        yield Sweeps(version, layout, np.array(times_s), np.array(trusted, bool), values, faults)


def read_sweeps(
    query: Query, layout_of: LayoutOf, bin_name: str, from_s: float, before_s: float
) -> Iterator[Sweeps]:
    """In order of time. Between pages no lock is held, so the daemon's checkpoints go on."""
    after = from_s, 0
    while rows := query(PAGE, [bin_name, *after, before_s]):
        yield from unpack(rows, layout_of)
        if len(rows) < PAGE_ROWS:
            return
        after = rows[-1][:2]
