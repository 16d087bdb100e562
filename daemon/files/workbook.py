"""A workbook's sheets, as rows of text."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.files.number_text import StoredNumber
from granaryd.daemon.files.text import word_key

LITERAL = re.compile(r'"[^"]*"|\\.')  # in a number format, where it scales nothing


class Workbook:
    def __init__(self, path: Path, content: bytes, wanted: str) -> None:
        """It has the sheet that is `wanted`, or else those that a user sees."""
        self._path, self._content = path, content
        self._percent_cells: dict[str, set[tuple[int, int]]] = {}
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if wanted:
                names = [name for name in book.sheet_names if word_key(name) == word_key(wanted)]
                if not names:
                    cure = suggest(wanted, book.sheet_names)
                    raise InputError(path, "--sheet", f"no sheet {wanted!r}", cure)
            self.sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in names}
        except CalamineError as error:
            cure = "Save it as xlsx again. If it is text, end its name with .csv."
            raise InputError(path, "", f"not a workbook ({error})", cure) from error

    def rows(self, sheet: str) -> Iterator[list[str]]:
        if start := self.sheets[sheet].start:
            margin = [""] * start[1]  # the library leaves out empty columns on the left
            for row in self.sheets[sheet].iter_rows():
                yield margin + list(map(_text, row))

    def shows_percent(self, sheet: str, line: int, column: int) -> bool:
        """Only a slow reader sees formats, so the first question takes long."""
        if self._path.suffix.lower() not in (".xlsx", ".xlsm"):
            return False
        if sheet not in self._percent_cells:
            import openpyxl

            cells = openpyxl.load_workbook(io.BytesIO(self._content), read_only=True)[sheet]
            cells.reset_dimensions()  # some programs state them wrongly
            self._percent_cells[sheet] = {
                (row_line, index)
                for row_line, row in enumerate(cells.iter_rows(), 1)
                for index, cell in enumerate(row)
                if "%" in LITERAL.sub("", cell.number_format or "")
            }
        return (line, column) in self._percent_cells[sheet]


def _text(cell: object) -> str:
    """A workbook holds the sensor name 12 as 12.0."""
    if isinstance(cell, float):
        return StoredNumber(int(cell) if cell.is_integer() else cell)
    return str(cell)
