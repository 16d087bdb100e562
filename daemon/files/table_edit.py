"""Changing or adding to a user's table, whose other rows, columns and form stay as they are."""

import codecs
import csv
import gzip
import io
import os
import re
from collections.abc import Mapping, Sequence

from granaryd.daemon.errors import InputError, read_bytes
from granaryd.daemon.files.replace import replace_file
from granaryd.daemon.files.table import Table

Cells = Mapping[int, Mapping[int, str]]  # by line, then by column
Rows = Sequence[Sequence[str]]


def check_editable(table: Table) -> None:
    if not os.access(table.path.resolve().parent, os.W_OK):
        raise InputError(table.path, "", "cannot be written", "Use sudo.")
    if table.form.sheet:
        if table.path.suffix.lower() != ".xlsx":
            raise InputError(table.path, "", "cannot be written in this form", "Save it as xlsx.")
        import openpyxl

        # Saving drops the results of formulas, and only a spreadsheet can work them out again.
        rows = openpyxl.load_workbook(table.path)[table.form.sheet].iter_rows()
        if cell := next((each for row in rows for each in row if each.data_type == "f"), None):
            cure = "Paste the sheet as values, or save it as CSV."
            raise InputError(table.path, cell.coordinate, "a formula, which would be lost", cure)


def edit_table(
    table: Table, changes: Mapping[int, Mapping[str, str]], added: Sequence[Mapping[str, str]] = ()
) -> None:
    """`changes` are by line, then by column key. `added` rows go at the end."""
    check_editable(table)
    path = table.path.resolve()
    cells = {
        line: {table.keys.index(key): text for key, text in row.items()}
        for line, row in changes.items()
    }
    rows = [[row.get(key, "") for key in table.keys] for row in added]
    content, suffix = read_bytes(path), table.path.suffix.lower()
    if suffix == ".xlsx":
        content = _edit_workbook(content, table.form.sheet, cells, rows)
    elif suffix == ".gz":
        content = gzip.compress(
            _edit_csv(gzip.decompress(content), table.form.delimiter, cells, rows)
        )
    else:
        content = _edit_csv(content, table.form.delimiter, cells, rows)
    try:
        replace_file(path, content)
    except OSError as error:
        problem = f"cannot be written ({error.strerror})"
        raise InputError(path, "", problem, "Check its permissions, or use sudo.") from error


def _edit_csv(content: bytes, delimiter: str, cells: Cells, added: Rows) -> bytes:
    lines = io.StringIO(content.decode("utf-8-sig"), newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    edited, start = io.StringIO(newline=""), 0
    for row in reader:
        original = "".join(lines[start : reader.line_num])
        if own := cells.get(start + 1):
            row += [""] * (max(own) + 1 - len(row))
            csv.writer(edited, delimiter=delimiter).writerow(
                [own.get(column, cell) for column, cell in enumerate(row)]
            )
            edited.seek(edited.tell() - len("\r\n"))
            edited.truncate()
            edited.write(original[len(original.rstrip("\r\n")) :])
        else:
            edited.write(original)
        start = reader.line_num
    if added:
        ending = match[0] if (match := re.search(r"\r\n?|\n", lines[0])) else "\n"
        edited.write("" if lines[-1].endswith(("\r", "\n")) else ending)
        csv.writer(edited, delimiter=delimiter, lineterminator=ending).writerows(added)
    text = edited.getvalue()
    # Excel takes a file for UTF-8 only by this mark, so the first other script brings it.
    has_mark = content.startswith(codecs.BOM_UTF8) or (content.isascii() and not text.isascii())
    return text.encode("utf-8-sig" if has_mark else "utf-8")


def _edit_workbook(content: bytes, sheet: str, cells: Cells, added: Rows) -> bytes:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content))
    for line, row in cells.items():
        for column, text in row.items():
            book[sheet].cell(line, column + 1).value = text or None
    for texts in added:
        book[sheet].append([text or None for text in texts])
    book.save(edited := io.BytesIO())
    return edited.getvalue()
