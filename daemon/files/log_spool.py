"""Puts a log's rows in order of time, on disk, so that memory does not grow with its length."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

import numpy as np

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.log_notes import Note
from granaryd.daemon.grain.arrays import Floats

COLUMNS = "utc_s REAL PRIMARY KEY, line INTEGER, cells BLOB, trusted INTEGER, faults TEXT"
STEPS = "SELECT utc_s - lag(utc_s) OVER (ORDER BY utc_s) AS step_s, utc_s FROM rows"
# A file whose rows turn back more often than this is in no order.
MOST_TURNS_SHARE = 0.1


class Entry(NamedTuple):
    line: int
    time: datetime
    values: Floats
    note: Note


class Gap(NamedTuple):
    duration_s: float
    end_utc_s: float


class Spool:
    def __init__(self, path: Path, zone: tzinfo | None) -> None:
        """`zone` is for naive times, and None is the system's."""
        self._path, self._zone = path, zone
        self._db = sqlite3.connect("")  # a temporary file, gone with the process
        self._db.execute(f"CREATE TABLE rows ({COLUMNS})")
        self._in_repeated_hours: dict[date, list[Entry]] = defaultdict(list)
        self._last_s: float | None = None
        self._steps_on = self._steps_back = 0
        self.count = self.repeats = 0

    def add(self, entry: Entry) -> None:
        first_s, second_s = self._utc_s(entry, fold=0), self._utc_s(entry, fold=1)
        if first_s > second_s:
            problem = f"{entry.time:%Y-%m-%d %H:%M} is skipped when the clocks go forward"
            cure = "If the logger ignores daylight saving, give its offset, as in --timezone UTC+1."
            raise InputError(self._path, f"line {entry.line}, time", problem, cure)
        if self._last_s is not None:
            self._steps_on += first_s > self._last_s
            self._steps_back += first_s < self._last_s
        self._last_s = first_s
        if first_s < second_s:
            self._in_repeated_hours[entry.time.date()].append(entry)
        else:
            self._insert(first_s, entry)

    def finish(self) -> None:
        """When the clocks go back, only the order of the rows tells an hour from its repeat."""
        fewer, more = sorted((self._steps_on, self._steps_back))
        is_shuffled = fewer > max(1, MOST_TURNS_SHARE * more)
        for entries in self._in_repeated_hours.values():
            if is_shuffled and len(entries) > 1:
                problem = "in the hour that daylight saving repeats, and the rows are in no order"
                cure = "Keep the logger's order, or write offsets, as in 02:30+01:00."
                raise InputError(self._path, f"line {entries[0].line}, time", problem, cure)
            fold, last = 0, None
            for entry in entries[:: -1 if self._steps_back > self._steps_on else 1]:
                fold |= last is not None and entry.time <= last
                last = entry.time
                self._insert(self._utc_s(entry, fold), entry)

    def rows(self) -> Iterator[tuple[float, Floats, Note]]:
        query = "SELECT utc_s, cells, trusted, faults FROM rows ORDER BY utc_s"
        for utc_s, cells, trusted, faults in self._db.execute(query):
            yield utc_s, np.frombuffer(cells), Note(bool(trusted), faults)

    def span_utc_s(self) -> tuple[float, float]:
        first_s, last_s = self._db.execute("SELECT min(utc_s), max(utc_s) FROM rows").fetchone()
        return first_s, last_s

    def median_step_s(self) -> float | None:
        query = f"SELECT step_s FROM ({STEPS}) WHERE step_s ORDER BY step_s LIMIT 1 OFFSET ?"
        found = self._db.execute(query, [max(0, self.count - 2) // 2]).fetchone()
        return float(found[0]) if found else None

    def gaps(self, longer_than_s: float) -> Iterator[Gap]:
        """The longest first."""
        query = f"SELECT * FROM ({STEPS}) WHERE step_s > ? ORDER BY step_s DESC, utc_s"
        return map(Gap._make, self._db.execute(query, [longer_than_s]))

    def close(self) -> None:
        self._db.close()

    def _utc_s(self, entry: Entry, fold: int) -> float:
        zone = entry.time.tzinfo or self._zone
        return round(entry.time.replace(tzinfo=zone, fold=fold).timestamp(), 3)

    def _insert(self, utc_s: float, entry: Entry) -> None:
        """Rows of one time are one sweep, as long as they agree."""
        values = entry.values
        query = "SELECT line, cells FROM rows WHERE utc_s = ?"
        if earlier := self._db.execute(query, [utc_s]).fetchone():
            known = np.frombuffer(earlier[1])
            values = np.where(np.isnan(values), known, values)
            if (~np.isnan(known) & (known != values)).any():
                problem = f"the same time as line {earlier[0]}, but other readings"
                cure = "Correct its time, or delete one of the rows."
                if not entry.time.tzinfo:
                    cure += " If the clocks went back then, check --timezone."
                raise InputError(self._path, f"line {entry.line}", problem, cure)
            self.repeats += 1
        else:
            self.count += 1
        row = utc_s, entry.line, values.tobytes(), *entry.note
        self._db.execute("REPLACE INTO rows VALUES (?, ?, ?, ?, ?)", row)
