"""Writing a table as CSV, gzipped CSV or xlsx, a row at a time. Text never becomes a formula."""

import codecs
import contextlib
import gzip
import math
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.table import as_text

TableForm = Literal["csv", "csv.gz", "xlsx"]
# An array fills a cell with each of its numbers, and far faster. None and NaN are empty.
Cell = str | float | date | None | NDArray[np.float64]

MOST_XLSX_ROWS, MOST_XLSX_COLUMNS, MOST_XLSX_CHARACTERS = 1_048_575, 16_384, 32_767
MOST_XLSX_CELLS = 50_000_000  # more would pass the 2 GB of a plain zip
GZIP_LEVEL = 3
# A spreadsheet may split at semicolons and tabs too, and would run what follows one.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
NARROWEST, WIDEST = 7, 70  # in characters


class NewTable(NamedTuple):
    name: str  # of its sheet
    headings: Sequence[str]
    rows: Iterable[Sequence[Cell]]
    row_count: int


def form_of(path: Path) -> TableForm | None:
    return next((k for k in get_args(TableForm) if path.name.lower().endswith(f".{k}")), None)


def write_table(table: NewTable, form: TableForm, file: BinaryIO) -> None:
    if form == "xlsx":
        _check_size(table)
        _write_workbook(table, file)
    elif form == "csv":
        _write_csv(table, file)
    else:
        with gzip.GzipFile("", "wb", GZIP_LEVEL, file) as packed:
            _write_csv(table, packed)


def _csv_line(cells: Iterable[Cell]) -> bytes:
    return b",".join(map(_field, cells)) + b"\n"


def _write_csv(table: NewTable, file: BinaryIO | gzip.GzipFile) -> None:
    file.write(codecs.BOM_UTF8 + _csv_line(table.headings))  # Excel knows UTF-8 only by this mark
    file.writelines(map(_csv_line, table.rows))


def _field(cell: Cell) -> bytes:
    if isinstance(cell, str):
        text = as_text(cell.strip())
        return ('"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text).encode()
    if isinstance(cell, np.ndarray):
        return msgspec.json.encode(cell.tolist())[1:-1].replace(b"null", b"")
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds").encode()
    if isinstance(cell, bool):
        return b"true" if cell else b"false"
    return b"" if cell is None or cell != cell else str(cell).encode()


def _check_size(table: NewTable) -> None:
    for count, most, what in (
        (len(table.headings), MOST_XLSX_COLUMNS, "columns"),
        (table.row_count, MOST_XLSX_ROWS, "rows"),
        (table.row_count * len(table.headings), MOST_XLSX_CELLS, "cells"),
    ):
        if count > most:
            problem = f"{count:,} {what} are too many for xlsx, which takes {most:,}"
            cure = "Choose CSV." if what == "columns" else "Choose CSV, or a shorter time."
            raise InputError(table.name, "", problem, cure)


def _write_workbook(table: NewTable, file: BinaryIO) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder})
        sheet = _Sheet(book, table)
        try:
            sheet.fill()
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps
        finally:
            with contextlib.suppress(OSError):
                sheet.abandon()


class _Sheet:
    def __init__(self, book: Any, table: NewTable) -> None:
        self._table, self._sheet = table, book.add_worksheet(table.name)
        self._format = cache(lambda code: book.add_format({"num_format": code}))
        self._bold = book.add_format({"num_format": "@", "bold": True})
        self._widths = [NARROWEST] * len(table.headings)

    def fill(self) -> None:
        for column, heading in enumerate(self._table.headings):
            self._text(0, column, heading, self._bold)
            self._widths[column] += 2  # for the filter's button
        line = 0
        for line, row in enumerate(self._table.rows, 1):
            column = 0
            for cell in row:
                if isinstance(cell, np.ndarray):
                    self._numbers(line, column, cell)
                    column += len(cell)
                else:
                    self._cell(line, column, cell)
                    column += 1
        for column, width in enumerate(self._widths):
            self._sheet.set_column(column, column, min(width + 1, WIDEST))
        self._sheet.freeze_panes(1, 1)
        self._sheet.autofilter(0, 0, line, len(self._widths) - 1)

    def abandon(self) -> None:
        """After an error, the rows' temporary file is still open."""
        self._sheet.row_data_fh.close()

    def _numbers(self, line: int, first_column: int, numbers: NDArray[np.float64]) -> None:
        write = self._sheet.write_number
        for column, number in enumerate(numbers.tolist(), first_column):
            if math.isfinite(number):
                write(line, column, number)

    def _cell(self, line: int, column: int, cell: str | float | date | None) -> None:
        if isinstance(cell, str):
            # As text, it is no formula or number even after an edit.
            self._text(line, column, cell, self._format("@") if len(cell) < 256 else None)
        elif isinstance(cell, date):
            code = "yyyy-mm-dd"
            if isinstance(cell, datetime):
                # A cell has no zone. Its format shows the offset, and it stays a date.
                offset = cell.isoformat(" ", "seconds")[19:]
                code += f' hh:mm:ss"{offset}"' if offset else " hh:mm:ss"
                cell = cell.replace(tzinfo=None, microsecond=0)
            self._sheet.write_datetime(line, column, cell, self._format(code))
            self._widths[column] = max(self._widths[column], len(code))
        elif isinstance(cell, bool):
            self._sheet.write_boolean(line, column, cell)
        elif cell is not None and math.isfinite(cell):
            self._sheet.write_number(line, column, cell)

    def _text(self, line: int, column: int, text: str, style: object) -> None:
        if len(text) > MOST_XLSX_CHARACTERS:
            problem = f"a cell of xlsx takes {MOST_XLSX_CHARACTERS:,} characters, not {len(text):,}"
            raise InputError(self._table.name, f"row {line + 1}", problem, "Choose CSV.")
        if text.startswith("'"):  # our readers would take it for a guard
            text = as_text(text)
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes it for its own XML
            self._sheet.write_rich_string(line, column, text[:1], text[1:2], text[2:])
        elif text:
            self._sheet.write_string(line, column, text, style)
        wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(k) in "WF" for k in text)
        self._widths[column] = max(self._widths[column], len(text) + wide)
