"""A small table, read whole, and the meaning of any table's headings and names."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np

from granaryd.daemon import limits
from granaryd.daemon.errors import InputError, check_limit, over_limit
from granaryd.daemon.files.header import Heading, Sheet, find_sheet
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.number_text import (
    AmbiguousNumberError,
    Notation,
    has_unit,
    is_unit_of,
    notation_of,
    parse_number,
)
from granaryd.daemon.files.rows import Form, TableFile, padded
from granaryd.daemon.files.table_margins import footer_lines, is_units
from granaryd.daemon.files.text import MISSING_MARKS, plain_text, visible_text, word_key
from granaryd.daemon.grain.arrays import Floats

FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet runs a cell that starts with one
NAME_KEYS = ("lot", "experiment", "group", "label", "sensor", "sample", "name", "file", "note")

KeyOf = Callable[[str], str]


def column_key(heading: str) -> str:
    """What headings are compared by: "Depth (m)" and "depth_m" are one column."""
    text = plain_text(heading).casefold().replace("%", " pct").replace("kω", "kohm")
    return "_".join(re.findall(r"[^\s_()\[\]°-]+", text))


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts as a formula does. `name_in` undoes this."""
    return f"'{name}" if name.lstrip("'").startswith(FORMULA_STARTS) else name


def name_in(cell: str) -> str:
    name = visible_text(cell)
    return name.removeprefix("'") if name.lstrip("'").startswith(FORMULA_STARTS) else name


def named_path(folder: Path, cell: str) -> Path:
    """A table may have been written on Windows."""
    return folder / cell.replace("\\", "/")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, tuple[str, ...]]
    lines: list[int]
    keys: list[str]  # of every column, in order
    form: Form
    header_line: int
    units: dict[str, str]  # from a row of them under the header
    notation: Notation
    hints: Hints

    def texts(self, key: str, *, required: bool = True) -> list[str]:
        cells = self.file_names(key, required=False)
        names = {cell: name_in(cell) for cell in set(cells)}
        return self._filled(key, [names[cell] for cell in cells], required)

    def file_names(self, key: str, *, required: bool = True) -> list[str]:
        """A file is found only by the very characters of its name."""
        cells = self.columns.get(key, [""] * len(self.lines))
        return self._filled(key, [cell.strip() for cell in cells], required)

    def numbers(self, key: str, *, required: bool = True) -> Floats:
        """Where not required, an empty cell is NaN."""
        unit = self.units.get(key, "")
        if has_unit(key) and word_key(unit) not in MISSING_MARKS and not is_unit_of(unit, key):
            cure = "Convert the values to the heading's unit, and delete the row of units."
            raise InputError(self.path, f"column {key}", f"in another unit, {unit!r}", cure)
        values = self._parsed(key)
        if required and not (finite := np.isfinite(values)).all():
            raise self.error(
                int(finite.argmin()), key, "no number", "Fill it in, or delete the row."
            )
        return values

    def only(self, is_kept: Sequence[bool]) -> Table:
        columns = {key: tuple(compress(cells, is_kept)) for key, cells in self.columns.items()}
        return replace(self, columns=columns, lines=list(compress(self.lines, is_kept)))

    def check_lengths(self, key: str, limit: limits.Limit) -> None:
        for line, text in zip(self.lines, self.texts(key, required=False), strict=True):
            check_limit(limit, len(text), self.path, f"line {line}, {key}")

    def error(self, row: int, key: str, problem: str, cure: str) -> InputError:
        return InputError(self.path, f"line {self.lines[row]}, {key}", problem, cure)

    def _filled(self, key: str, texts: list[str], required: bool) -> list[str]:
        if required and "" in texts:
            raise self.error(texts.index(""), key, "empty", "Fill it in, or delete the row.")
        return texts

    def _parsed(self, key: str) -> Floats:
        if self.notation.decimal_marks == ".":
            with contextlib.suppress(ValueError):  # a tidy column is read many times faster
                return np.array(self.columns[key], dtype=np.float64)
        return np.array([self._number(row, key) for row in range(len(self.lines))])

    def _number(self, row: int, key: str) -> float:
        cell = self.columns[key][row]
        try:
            return parse_number(cell, key, self.notation)
        except AmbiguousNumberError as error:
            raise self.error(row, key, *error.explain(self.path, self.hints)) from None
        except ValueError:
            cure = "Write a plain number, such as 1234.5, in the heading's unit."
            raise self.error(row, key, f"{plain_text(cell)!r} is not a number", cure) from None


def read_table(
    path: Path,
    required: Sequence[str],
    cure: str = "",
    key_of: KeyOf = column_key,
    *,
    may_be_empty: bool = False,
    hints: Hints = NO_HINTS,
    drops_summaries: bool = True,
    room: limits.Room = limits.TABLE,
) -> Table:
    """`cure` is for a missing column."""

    def lacking(keys: set[str]) -> list[str]:
        return [key for key in required if key not in keys]

    cure = cure or f"The header needs {', '.join(required)}."
    return find_table(path, lacking, cure, key_of, may_be_empty, hints, drops_summaries, room)


def find_table(
    path: Path,
    lacking: Callable[[set[str]], list[str]],
    cure: str,
    key_of: KeyOf = column_key,
    may_be_empty: bool = False,
    hints: Hints = NO_HINTS,
    drops_summaries: bool = True,
    room: limits.Room = limits.TABLE,
) -> Table:
    """Its header is the first whose keys lack nothing."""

    def keys_of(headings: list[Heading]) -> list[str]:
        return [key_of(f"{name_in(each.above)} {name_in(each.text)}".strip()) for each in headings]

    file = TableFile(path, hints, room)
    sheet = find_sheet(file, lambda each: lacking(set(keys_of(each))), cure, may_be_empty)
    keys = keys_of(sheet.headings)
    for key, count in Counter(keys).items():
        if key and count > 1:
            raise InputError(path, f"line {sheet.header_line}", f"two columns {key}", "Remove one.")
    body, units = _body(path, sheet), {}
    if len(body) > 1 and is_units(body[min(body)], keys):
        units = dict(zip(keys, body.pop(min(body)), strict=True))
    for line in footer_lines(body, drops_summaries):
        del body[line]
    percentages = [column for column, key in enumerate(keys) if key.endswith("_pct")]
    for row in body.items():
        file.restore_percents(sheet.form, row, percentages)
    columns = dict(zip(keys, zip(*body.values(), strict=True), strict=True)) if body else {}
    columns.pop("", None)
    cells = chain.from_iterable(v for k, v in columns.items() if _holds_figures(k, v))
    notation = notation_of(cells, sheet.form.delimiter, hints.value("decimal", path))
    return Table(
        path, columns, list(body), keys, sheet.form, sheet.header_line, units, notation, hints
    )


def _body(path: Path, sheet: Sheet) -> dict[int, list[str]]:
    width, body = len(sheet.headings), {}
    most_rows = min(limits.TABLE_ROWS.most, limits.TABLE_CELLS.most // width)
    for line, row in islice(sheet.rows, most_rows + 1):
        if max(map(len, row)) > limits.CELL_LENGTH.most:
            raise over_limit(limits.CELL_LENGTH, path, f"line {line}")
        body[line] = padded(row, width)
    check_limit(limits.TABLE_ROWS, len(body), path)
    check_limit(limits.TABLE_CELLS, len(body) * width, path)
    return body


def _holds_figures(key: str, cells: Sequence[str]) -> bool:
    """A lot 2026.1 or a remark "2,5 kg taken" says nothing of the table's decimal mark."""
    return has_unit(key) or not (key in NAME_KEYS or re.search(r"\d ?[^\W\deE]", "\n".join(cells)))
