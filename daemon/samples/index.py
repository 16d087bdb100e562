"""A training folder's index. It is the user's file too, so its form and contents are kept."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from granaryd.daemon.files.table import read_table
from granaryd.daemon.files.table_edit import check_editable, edit_table

REQUIRED = ("file", "label", "group")
COLUMNS = (*REQUIRED, "basis", "nose", "source", "time")
# What training needs; the groups are of each label.
LEAST_SNIFFS, LEAST_LABELS, LEAST_GROUPS = 10, 2, 2

Row = dict[str, str]


class Index:
    def __init__(self, path: Path) -> None:
        self._table = read_table(path, REQUIRED, may_be_empty=True)
        check_editable(self._table)

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each with its line."""
        columns = [self._table.file_names("file", required=False)]
        columns += [self._table.texts(key, required=False) for key in COLUMNS[1:]]
        for line, *cells in zip(self._table.lines, *columns, strict=True):
            yield line, dict(zip(COLUMNS, cells, strict=True))

    def save(self, changes: Mapping[int, Row], added: Sequence[Row]) -> None:
        """Columns that it lacks go on the right."""
        lacking = [key for key in COLUMNS if key not in self._table.keys]
        table = dataclasses.replace(self._table, keys=self._table.keys + lacking)
        header = {table.header_line: {key: key for key in lacking}}
        edit_table(table, {**changes, **header}, added)
