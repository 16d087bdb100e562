"""Writing a table as CSV, gzipped CSV or xlsx, a row at a time. Text never becomes a formula."""

import codecs
import gzip
import io
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from granaryd.daemon.files.table import as_text
from granaryd.daemon.grain.arrays import Floats

TableForm = Literal["csv", "csv.gz", "xlsx"]
# An array fills a cell with each of its numbers, and far faster. None and NaN are empty.
Cell = str | float | date | None | Floats

GZIP_LEVEL = 3
# A spreadsheet may split at semicolons and tabs too, and would run what follows one. It can be
# told to keep a quoted 007 or 1-2 as text.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^[\d.:/ %-]+$')


class NewTable(NamedTuple):
    name: str  # of its sheet
    headings: Sequence[str]
    rows: Iterable[Sequence[Cell]]
    row_count: int


def form_of(path: Path) -> TableForm | None:
    return next((k for k in get_args(TableForm) if path.name.lower().endswith(f".{k}")), None)


def write_table(table: NewTable, form: TableForm, file: BinaryIO) -> None:
    if form == "xlsx":
        from granaryd.daemon.files.workbook_writer import write_workbook

        write_workbook(table, file)
    elif form == "csv":
        _write_csv(table, file)
    else:
        with gzip.GzipFile("", "wb", GZIP_LEVEL, file) as packed:
            _write_csv(table, packed)


def csv_text(table: NewTable) -> str:
    write_table(table, "csv", content := io.BytesIO())
    return content.getvalue().decode("utf-8-sig")


def rounded(numbers: Iterable[float]) -> list[float]:
    """Without the figures that arithmetic adds."""
    return [float(f"{each:.7g}") for each in numbers]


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
    return b"" if cell is None or cell != cell else str(cell).removesuffix(".0").encode()
