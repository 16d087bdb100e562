"""The xlsx half of the table writer. Rows wait in a temporary file, and not in memory."""

import contextlib
import math
import tempfile
import unicodedata
from datetime import date, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec
import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.table import as_text
from granaryd.daemon.grain.arrays import Floats

if TYPE_CHECKING:
    from granaryd.daemon.files.table_writer import Cell, NewTable

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
MOST_CELLS = 50_000_000  # a gigabyte of XML, all of which a spreadsheet must load
LONGEST_AS_TEXT = 255  # Excel shows a longer cell of the text format as ####
NARROWEST, WIDEST, LONGEST_WRAPPED = 7, 70, 500  # in characters


def write_workbook(table: NewTable, file: BinaryIO) -> None:
    _check_size(table)
    with tempfile.TemporaryDirectory() as folder:
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet(table.name, _BulkSheet)
        try:
            _Filler(book, sheet, table).fill()
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps
        finally:
            with contextlib.suppress(OSError):
                sheet.row_data_fh.close()  # an error leaves it open


def _check_size(table: NewTable) -> None:
    for count, most, what in (
        (len(table.headings), MOST_COLUMNS, "columns"),
        (table.row_count, MOST_ROWS, "rows"),
        (table.row_count * len(table.headings), MOST_CELLS, "cells"),
    ):
        if count > most:
            problem = f"{count:,} {what} are too many for a workbook, which takes {most:,}"
            cure = "Choose CSV." if what == "columns" else "Choose CSV, or a shorter time."
            raise InputError(table.name, "", problem, cure)


class _BulkSheet(Worksheet):  # type: ignore[misc]
    """Writes a run of numbers in one go, where XlsxWriter takes many calls for each."""

    def write_numbers(self, row: int, column: int, numbers: Floats) -> None:
        self.write_number(row, column, 0)
        self.table[row][column] = numbers

    def _write_cell(self, row: int, column: int, cell: Any) -> None:
        if not isinstance(cell, np.ndarray):
            super()._write_cell(row, column, cell)
            return
        # A cell that names no place follows the one before it.
        values = msgspec.json.encode(cell.tolist())[1:-1].decode().replace(",", "</v></c><c><v>")
        cells = f'<c r="{xl_rowcol_to_cell(row, column)}"><v>{values}</v></c>'
        self.fh.write(cells.replace("<v>null</v>", ""))


class _Filler:
    def __init__(self, book: Workbook, sheet: _BulkSheet, table: NewTable) -> None:
        self._table, self._sheet = table, sheet
        self._format = cache(
            lambda code, **more: book.add_format({"num_format": code, "valign": "top"} | more)
        )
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
                self._cell(line, column, cell)
                column += len(cell) if isinstance(cell, np.ndarray) else 1
        for column, width in enumerate(self._widths):
            self._sheet.set_column(column, column, min(width + 1, WIDEST))
        self._sheet.freeze_panes(1, 1)
        self._sheet.autofilter(0, 0, line, len(self._widths) - 1)

    def _cell(self, line: int, column: int, cell: Cell) -> None:
        if isinstance(cell, np.ndarray):
            self._sheet.write_numbers(line, column, cell)
        elif isinstance(cell, str):
            # In the text format, it is no formula or number even after an edit.
            code = "@" if len(cell) <= LONGEST_AS_TEXT else "General"
            is_prose = WIDEST < len(cell) <= LONGEST_WRAPPED and " " in cell
            self._text(line, column, cell, self._format(code, text_wrap=is_prose))
        elif isinstance(cell, date):
            code = "yyyy-mm-dd"
            if isinstance(cell, datetime):
                # A cell has no zone. Its format shows the offset, and it stays a date.
                offset = cell.isoformat(" ", "seconds")[19:]
                code += f' hh:mm:ss"{offset}"' if offset else " hh:mm:ss"
                cell = cell.replace(tzinfo=None, microsecond=0)
            self._sheet.write_datetime(line, column, cell, self._format(code, align="left"))
            self._widths[column] = max(self._widths[column], len(code))
        elif isinstance(cell, bool):
            self._sheet.write_boolean(line, column, cell, self._format("General"))
        elif cell is not None and math.isfinite(cell):
            self._sheet.write_number(line, column, cell, self._format("General"))

    def _text(self, line: int, column: int, text: str, style: object) -> None:
        if len(text) > MOST_CHARACTERS:
            problem = f"a workbook's cell takes {MOST_CHARACTERS:,} characters, not {len(text):,}"
            raise InputError(self._table.name, f"row {line + 1}", problem, "Choose CSV.")
        if text.startswith("'"):  # our readers would take it for a guard
            text = as_text(text)
        if text:
            self._sheet.write_string(line, column, text, style)
        wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(k) in "WF" for k in text)
        self._widths[column] = max(self._widths[column], len(text) + wide)
