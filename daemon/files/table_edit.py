"""Changing or adding to a user's table, whose other rows, columns and form stay as they are."""

import codecs
import csv
import gzip
import io
import os
import re
from collections.abc import Mapping, Sequence

from granaryd.daemon.errors import InputError, read_bytes
from granaryd.daemon.files import workbook_jobs as jobs
from granaryd.daemon.files.replace import replace_file
from granaryd.daemon.files.table import Table
from granaryd.daemon.files.workbook import WorkbookFile
from granaryd.daemon.limits import TABLE

Rows = Sequence[Sequence[str]]


def check_editable(table: Table) -> None:
    if not table.path.is_file():
        raise InputError(table.path, "", "cannot be written", "Name a plain file.")
    if not os.access(table.path.resolve().parent, os.W_OK):
        raise InputError(table.path, "", "cannot be written", "Use sudo.")
    if table.form.sheet:
        if table.path.suffix.lower() != ".xlsx":
            raise InputError(table.path, "", "cannot be written in this form", "Save it as xlsx.")
        # Saving drops the results of formulas, and only a spreadsheet can work them out again.
        if cell := WorkbookFile(table.path, TABLE).run(jobs.first_formula, table.form.sheet):
            cure = "Paste the sheet as values, or save it as CSV."
            raise InputError(table.path, cell, "a formula, which would be lost", cure)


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
    content, suffix = read_bytes(path, TABLE.size), table.path.suffix.lower()
    if suffix == ".xlsx":
        content = WorkbookFile(path, TABLE).run(jobs.edited, table.form.sheet, cells, rows)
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


def _edit_csv(content: bytes, delimiter: str, cells: jobs.Cells, added: Rows) -> bytes:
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
