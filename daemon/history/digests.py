"""Each day's sweeps in one row, so that years can be drawn without reading them all.

A bin's latest sweep leaves its day open, and the first sweep of any other day closes it. That holds
when the clock is set back too.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.history.series import Series, condense
from granaryd.daemon.history.sweeps import LayoutOf, read_sweeps
from granaryd.daemon.store.archive import Query

OPEN_DAYS = "SELECT bin, day FROM digests WHERE packed IS NULL"
PAGE_DAYS = 400


def note_sweep(query: Query, layout_of: LayoutOf, bin_name: str, utc_s: float) -> None:
    today = bin_name, math.floor(utc_s / DAY_S)
    if (were_open := query(f"{OPEN_DAYS} AND bin = ?", [bin_name])) != [today]:
        for _, day in were_open:
            _close(query, layout_of, bin_name, day)
        query("DELETE FROM digests WHERE bin = ? AND day = ?", today)
        query("INSERT INTO digests (bin, day) VALUES (?, ?)", today)


def close_past_days(query: Query, layout_of: LayoutOf) -> None:
    """The conversion from format 3 leaves every day open."""
    latest = dict(open_days := sorted(query(OPEN_DAYS, ())))
    for bin_name, day in open_days:
        if day != latest[bin_name]:
            _close(query, layout_of, bin_name, day)


def close_before(query: Query, layout_of: LayoutOf, before_day: int) -> None:
    """A bin that is no longer swept has left its last day open."""
    for bin_name, day in query(f"{OPEN_DAYS} AND day < ?", [before_day]):
        _close(query, layout_of, bin_name, day)


def versions(query: Query, bin_name: str, from_s: float, before_s: float) -> list[int]:
    """Of the layouts in force on the closed days of that span, the latest first."""
    found = """
        SELECT layout_version FROM digests WHERE bin = ? AND last_s >= ? AND first_s < ?
        GROUP BY layout_version ORDER BY max(last_s) DESC
    """
    return [version for (version,) in query(found, [bin_name, from_s, before_s])]


def read_days(
    query: Query, layout_of: LayoutOf, bin_name: str, from_day: int, before_day: int
) -> Iterator[Series]:
    page = """
        SELECT day, layout_version, first_s, last_s, packed FROM digests
        WHERE bin = ? AND day >= ? AND day < ? ORDER BY day
    """
    for first in range(from_day, before_day, PAGE_DAYS):
        by_version = defaultdict(list)
        last = min(first + PAGE_DAYS, before_day)
        for day, version, *digest in query(page, [bin_name, first, last]):
            if version:
                by_version[version].append(digest)
            else:
                sweeps = read_sweeps(query, layout_of, bin_name, day * DAY_S, (day + 1) * DAY_S)
                yield from (each.series.merged(0, DAY_S) for each in sweeps)
        for version, digests in by_version.items():
            first_s, last_s, packed = zip(*digests, strict=True)
            tables = np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), 4, -1)
            columns = layout_of(version).columns
            yield Series(columns, np.array(first_s), np.array(last_s), *tables.swapaxes(0, 1))


def _close(query: Query, layout_of: LayoutOf, bin_name: str, day: int) -> None:
    by_version = defaultdict(list)
    for sweeps in read_sweeps(query, layout_of, bin_name, day * DAY_S, (day + 1) * DAY_S):
        by_version[sweeps.version].append(sweeps.series.merged(0, DAY_S))
    query("DELETE FROM digests WHERE bin = ? AND day = ?", [bin_name, day])
    for version, parts in by_version.items():
        whole = condense(parts, parts[0].columns, 0, DAY_S)
        packed = np.array(whole.tables, "<f4").tobytes()
        row = bin_name, day, version, whole.first_s[0], whole.last_s[0], packed
        query("INSERT INTO digests VALUES (?, ?, ?, ?, ?, ?)", row)
