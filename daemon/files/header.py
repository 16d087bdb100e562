"""Finds a table in a file: its header, of one row or two, and the rows under it."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from granaryd.daemon import limits
from granaryd.daemon.errors import MOST_CHOICES_LISTED, InputError, check_limit
from granaryd.daemon.files.rows import Form, Rows, TableFile, padded

MOST_TITLE_ROWS = 30


class Heading(NamedTuple):
    text: str
    above: str = ""  # in a header of two rows
    group: str = ""  # the same, or the nearest to its left, since a merged cell fills only one


Lacking = Callable[[list[Heading]], list[str]]


class Sheet(NamedTuple):
    header_line: int
    headings: list[Heading]
    rows: Rows  # those under the header that are not blank, none longer than the header
    form: Form


def find_sheet(file: TableFile, lacking: Lacking, cure: str, may_be_empty: bool = False) -> Sheet:
    """The header is the first row that lacks no column, or failing that the first two."""
    found: list[Sheet] = []
    place, fewest = "line 1", lacking([])
    for rows, form in file.ways_to_read():
        head = list(_narrow(file, itertools.islice(rows, MOST_TITLE_ROWS)))
        for line, headings, header_rows in sorted(_possible_headers(iter(head)), key=_is_double):
            if not (missing := lacking(headings)):
                rest = itertools.chain([each for each in head if each[0] > line], rows)
                body = _body(file, rest, header_rows, len(headings))
                found.append(Sheet(line, headings, body, form))
                break
            if len(missing) < len(fewest):
                place, fewest = f"sheet {form.sheet}, " * bool(form.sheet) + f"line {line}", missing
        if found and form.delimiter:
            break
    if not found:
        more = ", ..." * (len(fewest) > MOST_CHOICES_LISTED)
        problem = f"no column {', '.join(fewest[:MOST_CHOICES_LISTED])}{more}"
        if encoding := file.hints.value("encoding", file.path):
            problem += f", when read as {encoding}"
        raise InputError(file.path, place, problem, cure)
    return _only_filled(file, found, may_be_empty)


def _narrow(file: TableFile, rows: Rows) -> Rows:
    """No row further down can be wider than the header."""
    for line, row in rows:
        check_limit(limits.COLUMNS, len(row), file.path, f"line {line}")
        yield line, row


def _only_filled(file: TableFile, sheets: list[Sheet], may_be_empty: bool) -> Sheet:
    filled = [
        sheet._replace(rows=itertools.chain([first], sheet.rows))
        for sheet in sheets
        if (first := next(sheet.rows, None))
    ]
    if len(filled) > 1:
        names = [sheet.form.sheet for sheet in filled]
        cure = file.hints.cure("sheet", file.path, names[:2], "hide or remove the others")
        raise InputError(file.path, "", f"the sheets {', '.join(names)} each hold a table", cure)
    if not (filled or may_be_empty):
        place = f"line {sheets[0].header_line}"
        raise InputError(file.path, place, "no rows under the header", "Add the rows.")
    return (filled or sheets)[0]


def _possible_headers(rows: Rows) -> Iterator[tuple[int, list[Heading], list[list[str]]]]:
    """Each with its last line, and the rows that it is made of."""
    above: list[str] = []
    for line, row in rows:
        if cells := _trimmed(row):
            # A last column may have its heading in the upper row alone.
            width = max(len(cells), min(len(above), len(row)))
            yield line, list(map(Heading, row[:width])), [cells, above]
            if above:
                lower, upper = (padded(each, max(width, len(above))) for each in (cells, above))
                groups = itertools.accumulate(upper, _own_or_left)
                yield line, list(map(Heading, lower, upper, groups, strict=True)), [cells, above]
            above = cells


def _is_double(header: tuple[int, list[Heading], list[list[str]]]) -> bool:
    return any(each.above for each in header[1])


def _own_or_left(left: str, own: str) -> str:
    return own.strip() or left


def _body(file: TableFile, rows: Rows, header_rows: list[list[str]], width: int) -> Rows:
    for line, row in rows:
        cells = _trimmed(row)
        if len(cells) > width:
            cure = "Remove the extra cells, or put quotes round a cell with a comma."
            raise InputError(file.path, f"line {line}", "more cells than the header has", cure)
        if cells and cells not in header_rows:  # files that were joined repeat their header
            yield line, row[:width]


def _trimmed(row: list[str]) -> list[str]:
    end = len(row) if any(row) else 0
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]
