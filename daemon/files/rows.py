"""The rows of a CSV, gzipped CSV or xlsx file, as people save them. CSV is streamed."""

import csv
import gzip
import inspect
import io
import itertools
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from granaryd.daemon.errors import InputError, read_bytes

DELIMITERS = ",;\t|"
MOST_TITLE_ROWS = 30

Row = tuple[int, list[str]]  # its line and its cells
Rows = Iterator[Row]


class Form(NamedTuple):
    delimiter: str = ""
    sheet: str = ""


class Sheet(NamedTuple):
    header_line: int
    headings: list[str]
    rows: Rows  # those under the header that are not blank, none longer than the header
    form: Form


class TableFile:
    """It can be read more than once, even if it is a pipe."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ends_mid_line = False  # known once it has been read to its end
        self._content = None if path.is_file() else read_bytes(path)

    def sheet(
        self, lacking: Callable[[list[str]], list[str]], cure: str, may_be_empty: bool = False
    ) -> Sheet:
        """The header is the first row that lacks no column."""
        nearest = 1, lacking([])
        for rows, form in self._ways_to_read():
            for line, row in itertools.islice(rows, MOST_TITLE_ROWS):
                if not (missing := lacking(row)):
                    while not row[-1].strip():
                        row.pop()
                    return Sheet(line, row, self._body(rows, line, len(row), may_be_empty), form)
                if len(missing) < len(nearest[1]):
                    nearest = line, missing
        line, missing = nearest
        raise InputError(self.path, f"line {line}", f"no column {', '.join(missing)}", cure)

    def _body(self, rows: Rows, header_line: int, width: int, may_be_empty: bool) -> Rows:
        is_empty = True
        for line, row in rows:
            if "".join(row[width:]).strip():
                cure = "Remove the extra cells, or put quotes round a cell with a comma."
                raise InputError(self.path, f"line {line}", "more cells than the header has", cure)
            if any(map(str.strip, row)):
                is_empty = False
                yield line, row[:width]
        if is_empty and not may_be_empty:
            place = f"line {header_line}"
            raise InputError(self.path, place, "no rows under the header", "Add the rows.")

    def _open(self) -> BinaryIO:
        return self.path.open("rb") if self._content is None else io.BytesIO(self._content)

    def _ways_to_read(self) -> Iterator[tuple[Rows, Form]]:
        if self.path.suffix.lower() == ".xlsx":
            return self._workbook()
        return ((self._csv_rows(delimiter), Form(delimiter)) for delimiter in DELIMITERS)

    def _text_lines(self) -> Generator[str, None, None]:
        with self._open() as file:
            content = gzip.GzipFile(fileobj=file) if self.path.suffix.lower() == ".gz" else file
            with io.TextIOWrapper(content, "utf-8-sig", newline="") as text:
                line = "\n"
                for line in text:
                    yield line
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
        except UnicodeDecodeError as error:
            place = "line " + str(line + error.object.count(b"\n", 0, error.start))
            raise InputError(
                self.path, place, "not UTF-8 text", "Save it as UTF-8; in Excel, as CSV UTF-8."
            ) from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(self.path, "", f"damaged gzip ({error})", "Copy it again.") from error

    def _workbook(self) -> Iterator[tuple[Rows, Form]]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with self._open() as file:
                book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                rows = (list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False))
                yield enumerate(rows, 1), Form(sheet=name)
        except CalamineError as error:
            problem = f"not a workbook ({error})"
            raise InputError(self.path, "", problem, "Save it as xlsx again.") from error


def padded(row: list[str], width: int) -> list[str]:
    """Some programs leave out a row's last empty cells."""
    return row + [""] * (width - len(row))


def _text(cell: object) -> str:
    """A workbook holds the sensor name 12 as 12.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
