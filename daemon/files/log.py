"""A log: a time and a bin's readings in each row. All of it is checked before any is used."""

import contextlib
import sqlite3
from collections.abc import Iterator
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np

from granaryd.daemon import limits
from granaryd.daemon.config.schema import AIR_UNITS, Layout
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.header import Sheet, find_sheet
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.log_cells import CellReader
from granaryd.daemon.files.log_columns import ColumnFinder
from granaryd.daemon.files.log_headings import ForeignHeadings
from granaryd.daemon.files.log_notes import NoteColumns
from granaryd.daemon.files.log_spool import Entry, Spool
from granaryd.daemon.files.log_times import DATE, DateOrder, parse_time, shown_order
from granaryd.daemon.files.rows import Row, TableFile, padded
from granaryd.daemon.files.table import column_key
from granaryd.daemon.files.text import SUMMARY_WORDS, plain_text
from granaryd.drivers.readings import Fault, Reading

# A last cell this many times smaller than the one above it has lost a digit.
CUT_NUMBER_RATIO = 5


@contextlib.contextmanager
def open_log(
    path: Path,
    layout: Layout,
    zone: tzinfo | None,
    order: DateOrder | None,
    hints: Hints = NO_HINTS,
    foreign: ForeignHeadings | None = None,
) -> Iterator[Log]:
    """`zone` is for times that name none, and None is the system's."""
    try:
        with contextlib.closing(Spool(path, zone)) as spool:
            finder = ColumnFinder(path, layout, foreign or {})
            yield Log(TableFile(path, hints, limits.LOG), finder, layout, spool, order)
    except sqlite3.OperationalError as error:
        cure = "Set TMPDIR to a folder with room for 8 bytes a reading."
        raise InputError(path, "", f"cannot be sorted on disk ({error})", cure) from error


class Log:
    def __init__(
        self,
        file: TableFile,
        finder: ColumnFinder,
        layout: Layout,
        spool: Spool,
        order: DateOrder | None,
    ) -> None:
        self.path, self.spool = file.path, spool
        self._file, self._finder = file, finder
        sheet = self._sheet()
        self._width = len(sheet.headings)
        self.columns = self._finder.columns(sheet)
        self._notes = NoteColumns([each.text for each in sheet.headings], self.columns.ignored)
        self.ignored = [each for each in self.columns.ignored if each not in self._notes.own]
        self.absent = [sensor for sensor in layout if sensor not in self.columns.readings]
        self.air = [key for key in AIR_UNITS if key in self.columns.readings]
        self.cells = CellReader(file, self.columns.readings, sheet.form)
        self.cut_line: int | None = None
        self.remarks = self.first_remark_line = 0  # rows that are neither a sweep nor the header
        self._load(sheet, order or shown_order(self.path, self._dates))
        spool.finish()
        if not spool.count:
            place = f"line {sheet.header_line}"
            raise InputError(
                self.path, place, "no row with a time under the header", "Add the rows."
            )

    def sweeps(self) -> Iterator[tuple[float, dict[str, Reading]]]:
        """Oldest first, each with its time in UTC."""
        return ((utc_s, readings) for utc_s, _, readings in self.stamped_sweeps())

    def stamped_sweeps(self) -> Iterator[tuple[float, bool, dict[str, Reading]]]:
        """The same, and whether that time can be trusted."""
        names, absent = list(self.columns.readings), dict.fromkeys(self.absent, Fault.NOT_LOGGED)
        for utc_s, values, note in self.spool.rows():
            cells, faults = values.tolist(), note.faults()
            for index in np.flatnonzero(~np.isfinite(values)).tolist():
                why_empty = faults.get(names[index], Fault.NOT_LOGGED)
                cells[index] = Fault.FAULT_CODE if abs(cells[index]) > 0 else why_empty
            yield utc_s, note.clock_trusted, dict(zip(names, cells, strict=True), **absent)

    def _sheet(self) -> Sheet:
        return find_sheet(self._file, self._finder.lacking, self._finder.cure)

    def _time_text(self, row: list[str]) -> str:
        row = padded(row, self._width)
        text = plain_text(row[self.columns.time]).removeprefix("'")
        if self.columns.date is None or DATE.match(text.lower()):
            return text
        return f"{plain_text(row[self.columns.date]).removesuffix(' 00:00:00')} {text}".strip()

    def _dates(self) -> Iterator[tuple[str, str]]:
        return ((f"line {line}, time", self._time_text(row)) for line, row in self._sheet().rows)

    def _load(self, sheet: Sheet, order: DateOrder) -> None:
        time_key = self.columns.time_key
        for line, row in self._whole_rows(sheet):
            text = self._time_text(row)
            try:
                time = parse_time(text, order)
            except ValueError, OverflowError:
                if time_key and column_key(row[self.columns.time]) == time_key:
                    cure = "Replay each part by itself, or give them the same columns."
                    raise InputError(self.path, f"line {line}", "another header", cure) from None
                self._pass_remark(line, row, text)
                continue
            if time_key.rpartition("_")[2] == "utc":
                time = time.replace(tzinfo=time.tzinfo or UTC)
            self.spool.add(Entry(line, time, self.cells.values(line, row), self._notes.note(row)))

    def _pass_remark(self, line: int, row: list[str], text: str) -> None:
        """Units, a note or a footer are passed over, but readings must have a time."""
        is_summary = SUMMARY_WORDS.intersection(column_key(text.rstrip(":.")).split("_"))
        codes = list(self.cells.text_codes)
        if not is_summary and np.isfinite(self.cells.values(line, row)).any():
            problem = f"{text!r} is not a date and time" if text else "empty"
            cure = "Write it as 2026-01-31 14:30, with every date in the same order."
            raise InputError(self.path, f"line {line}, time", problem, cure)
        self.cells.text_codes = codes
        self.remarks += 1
        self.first_remark_line = self.first_remark_line or line

    def _whole_rows(self, sheet: Sheet) -> Iterator[Row]:
        """Without a last line that was cut short, as when a log is copied while it is written."""
        above: list[str] = []
        line, row = next(sheet.rows)
        for following in sheet.rows:
            yield line, padded(row, self._width)
            above, (line, row) = row, following
        if self._file.ends_mid_line and _is_cut(row, above):
            self.cut_line = line
        else:
            yield line, padded(row, self._width)


def _is_cut(row: list[str], above: list[str]) -> bool:
    if len(row) != len(above):
        return len(row) < len(above)
    last, last_above = row[-1].strip().lstrip("-"), above[-1].strip().lstrip("-")
    whole_above = last_above.replace(",", ".").partition(".")[0]
    if not (last.isdecimal() and whole_above.isdecimal()):
        return False
    return len(last) < len(whole_above) and CUT_NUMBER_RATIO * float(last) < float(whole_above)
