"""The rows of a CSV file, a gzipped one or a workbook, as text. CSV is streamed."""

import contextlib
import csv
import gzip
import inspect
import io
import zlib
from collections.abc import Generator, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from granaryd.daemon import limits
from granaryd.daemon.errors import InputError, check_limit, over_limit, reading
from granaryd.daemon.files.hints import Hints
from granaryd.daemon.files.number_text import StoredNumber
from granaryd.daemon.files.source import Source

if TYPE_CHECKING:
    from granaryd.daemon.files.workbook import Workbook

DELIMITERS = ",;\t|"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
USUAL_ENCODINGS = ["gbk", "cp1252", "utf-16"]

Row = tuple[int, list[str]]  # its line and its cells
Rows = Iterator[Row]

csv.field_size_limit(limits.ROW_LENGTH.most)  # an export lists every fault of a sweep in one cell


class Form(NamedTuple):
    delimiter: str = ""
    sheet: str = ""


class TableFile:
    """It can be read more than once, even if it is a pipe."""

    def __init__(self, path: Path, hints: Hints, room: limits.Room) -> None:
        self.path, self.hints, self._room = path, hints, room
        self.ends_mid_line = False  # known once it has been read to its end
        self._source = Source(path, room.size, may_wait=hints.has_options)

    def ways_to_read(self) -> Iterator[tuple[Rows, Form]]:
        """With each delimiter, or each sheet. Only a header can tell which is right."""
        if self.path.suffix.lower() == ".zip":
            raise InputError(self.path, "", "is an archive", "Unpack it, and name the table in it.")
        if self.path.suffix.lower() in WORKBOOK_SUFFIXES:
            book = self._workbook
            return ((book.rows(name), Form(sheet=name)) for name in book.sheets)
        return ((self._csv_rows(delimiter), Form(delimiter)) for delimiter in DELIMITERS)

    def restore_percents(self, form: Form, row: Row, columns: Iterable[int]) -> None:
        """In these columns of percentages. A workbook holds what it shows as 14 % as 0.14."""
        line, cells = row
        for column in columns:
            is_share = isinstance(cell := cells[column], StoredNumber) and 0 < float(cell) <= 1
            if is_share and self._workbook.shows_percent(form.sheet, line, column):
                cells[column] = StoredNumber(round(100 * float(cell), 10))

    @property
    def _encoding(self) -> str:
        return self.hints.value("encoding", self.path) or "UTF-8"

    def _text_lines(self) -> Generator[str]:
        is_packed = self.path.suffix.lower() == ".gz"
        with reading(self.path), self._source.open() as file:
            content = gzip.GzipFile(fileobj=file) if is_packed else file
            with (
                self._gzip_explained(),
                io.TextIOWrapper(content, self._encoding, newline="") as text,
            ):
                last, size = "\n", 0
                while line := text.readline(limits.ROW_LENGTH.most + 1):
                    if (size := size + len(last := line)) > limits.PACKING_COUNTS_FROM_BYTES:
                        check_limit(self._room.size, size, self.path)
                        if is_packed:
                            check_limit(limits.PACKING, size / file.tell(), self.path)
                    yield line.removeprefix("\ufeff")  # joined files have one in each part
                self.ends_mid_line = not last.endswith(("\n", "\r"))

    @contextlib.contextmanager
    def _gzip_explained(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(self.path, "", f"damaged gzip ({error})", "Copy it again.") from error

    def _csv_rows(self, delimiter: str) -> Rows:
        lines, line, row_length = self._text_lines(), 1, 0

        def measured(text: str) -> str:
            """Within quotes, a row runs over any number of lines."""
            nonlocal row_length
            if (row_length := row_length + len(text)) >= limits.ROW_LENGTH.most:
                raise over_limit(limits.ROW_LENGTH, self.path, f"line {line}")
            if line > self._room.lines.most:
                raise over_limit(self._room.lines, self.path)
            return text

        reader = csv.reader(map(measured, lines), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                # Only an open quote makes the reader look past the last line for a row's end.
                is_long = reader.line_num > line
                if is_long and inspect.getgeneratorstate(lines) == inspect.GEN_CLOSED:
                    raise csv.Error("a quote is never closed")
                yield line, row
                line, row_length = reader.line_num + 1, 0
        except csv.Error as error:
            raise InputError(self.path, f"line {line}", str(error), "Check its quotes.") from error
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            otherwise = "save it as UTF-8; in Excel, as CSV UTF-8"
            cure = self.hints.cure("encoding", self.path, USUAL_ENCODINGS, otherwise)
            problem = f"not {self._encoding} text"
            raise InputError(self.path, f"line {line}", problem, cure) from error

    @cached_property
    def _workbook(self) -> Workbook:
        from granaryd.daemon.files.workbook import Workbook, WorkbookFile

        file = WorkbookFile(self.path, self._room, may_wait=self.hints.has_options)
        return Workbook(file, self.hints.value("sheet", self.path))


def padded(row: list[str], width: int) -> list[str]:
    """Some programs leave out a row's last empty cells."""
    return row + [""] * (width - len(row))
