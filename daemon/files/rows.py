"""The rows of a CSV file, a gzipped one or a workbook, as text. CSV is streamed."""

import csv
import gzip
import inspect
import io
import zlib
from collections.abc import Generator, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from granaryd.daemon.errors import InputError, read_bytes
from granaryd.daemon.files.hints import Hints
from granaryd.daemon.files.number_text import StoredNumber

if TYPE_CHECKING:
    from granaryd.daemon.files.workbook import Workbook

DELIMITERS = ",;\t|"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
USUAL_ENCODINGS = ["gbk", "cp1252", "utf-16"]

Row = tuple[int, list[str]]  # its line and its cells
Rows = Iterator[Row]


class Form(NamedTuple):
    delimiter: str = ""
    sheet: str = ""


class TableFile:
    """It can be read more than once, even if it is a pipe."""

    def __init__(self, path: Path, hints: Hints) -> None:
        self.path, self.hints = path, hints
        self.ends_mid_line = False  # known once it has been read to its end
        self._content = None if path.is_file() else read_bytes(path)

    def ways_to_read(self) -> Iterator[tuple[Rows, Form]]:
        """With each delimiter, or each sheet. Only a header can tell which is right."""
        if self.path.suffix.lower() == ".zip":
            raise InputError(self.path, "", "is an archive", "Unpack it, and name the table in it.")
        if self.path.suffix.lower() in WORKBOOK_SUFFIXES:
            book = self._workbook
            return ((enumerate(book.rows(name), 1), Form(sheet=name)) for name in book.sheets)
        return ((self._csv_rows(delimiter), Form(delimiter)) for delimiter in DELIMITERS)

    def restore_percents(self, form: Form, row: Row, columns: Iterable[int]) -> None:
        """In these columns of percentages. A workbook holds what it shows as 14 % as 0.14."""
        line, cells = row
        for column in columns:
            is_share = isinstance(cell := cells[column], StoredNumber) and 0 < float(cell) <= 1
            if is_share and self._workbook.shows_percent(form.sheet, line, column):
                cells[column] = StoredNumber(round(100 * float(cell), 10))

    def _open(self) -> BinaryIO:
        return self.path.open("rb") if self._content is None else io.BytesIO(self._content)

    @property
    def _encoding(self) -> str:
        return self.hints.value("encoding", self.path) or "UTF-8"

    def _text_lines(self) -> Generator[str, None, None]:
        with self._open() as file:
            content = gzip.GzipFile(fileobj=file) if self.path.suffix.lower() == ".gz" else file
            with io.TextIOWrapper(content, self._encoding, newline="") as text:
                line = "\n"
                for line in text:
                    yield line.removeprefix("\ufeff")  # joined files have one in each part
                self.ends_mid_line = not line.endswith(("\n", "\r"))

    def _csv_rows(self, delimiter: str) -> Rows:
        lines, line = self._text_lines(), 1
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                # Only an open quote makes the reader look past the last line for a row's end.
                is_at_end = inspect.getgeneratorstate(lines) == inspect.GEN_CLOSED
                if is_at_end and reader.line_num > line:
                    raise csv.Error("a quote is never closed")
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(self.path, f"line {line}", str(error), "Check its quotes.") from error
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            otherwise = "save it as UTF-8; in Excel, as CSV UTF-8"
            cure = self.hints.cure("encoding", self.path, USUAL_ENCODINGS, otherwise)
            problem = f"not {self._encoding} text"
            raise InputError(self.path, f"line {line}", problem, cure) from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(self.path, "", f"damaged gzip ({error})", "Copy it again.") from error

    @cached_property
    def _workbook(self) -> "Workbook":
        from granaryd.daemon.files.workbook import Workbook

        with self._open() as file:
            return Workbook(self.path, file.read(), self.hints.value("sheet", self.path))


def padded(row: list[str], width: int) -> list[str]:
    """Some programs leave out a row's last empty cells."""
    return row + [""] * (width - len(row))
