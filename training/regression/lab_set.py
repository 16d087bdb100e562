"""A laboratory's table as samples to train on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.lab_table import is_simulated, lab_key, quantity_column
from granaryd.daemon.files.table import Table, column_key, read_table
from granaryd.daemon.files.text import SUMMARY_WORDS, word_key
from granaryd.training.regression.slips import far_out
from granaryd.training.samples import Samples

LEAST_ROWS = 20
LEAST_GROUPS = 3  # one to test on, and two to choose the settings between
GROUP_KEYS = ("lot", "experiment", "group")
TO_ADD_A_COLUMN = (
    "Add it, or rename the heading that holds it; `granaryd example` writes a template. "
    "`granaryd factors` works out storage factors from logs, and --inputs trains on fewer columns."
)


@dataclass(frozen=True)
class Columns:
    inputs: Sequence[str]
    target: str
    groups: Sequence[str]  # the first of these that the table has; with none, no groups


@dataclass(frozen=True)
class LabSet:
    path: Path
    columns: Columns
    samples: Samples
    lines: list[int]
    left_out: list[str]  # in words
    simulated: bool


def read_lab_set(path: Path, columns: Columns, hints: Hints = NO_HINTS) -> LabSet:
    """Rows with no result yet are left out, and so are those with a wild input."""
    table = read_table(
        path, [*columns.inputs, columns.target], TO_ADD_A_COLUMN, lab_key, hints=hints
    )
    simulated, group_key = is_simulated(table), _group_key(table, columns.groups)
    is_measured = ~np.isnan(quantity_column(table, columns.target, required=False))
    left_out = []
    if lines := ", ".join(map(str, np.array(table.lines)[~is_measured])):
        left_out.append(f"These lines have no {columns.target}, and are left out: {lines}.")
    table = _enough(table.only(is_measured.tolist()), columns.target)
    for row, name in enumerate(table.texts(group_key) if group_key else ()):
        if (word := word_key(name)) in SUMMARY_WORDS:
            raise table.error(row, group_key, f"{word!r} is no sample", "Delete the row.")
    inputs = np.column_stack([quantity_column(table, key) for key in columns.inputs])
    is_wild = np.column_stack([far_out(each) for each in inputs.T])
    left_out += [
        f"Line {table.lines[row]} is left out: its {columns.inputs[column]} of "
        f"{inputs[row, column]:g} is far from every other. Check it for a slip."
        for row, column in np.argwhere(is_wild).tolist()
    ]
    is_kept = np.asarray(~is_wild.any(axis=1))
    table, inputs = _enough(table.only(is_kept.tolist()), columns.target), inputs[is_kept]
    targets = quantity_column(table, columns.target)
    names = [column_key(name) for name in table.texts(group_key)] if group_key else []
    if not np.ptp(targets):
        cure = "Add samples with other results."
        raise InputError(path, f"column {columns.target}", "the same in every row", cure)
    if not np.ptp(inputs, axis=0).any():
        raise InputError(path, "", "no input varies", "Add samples from other conditions.")
    # With no groups, replicates must still stay together.
    groups = np.unique(names or inputs, axis=0, return_inverse=True)[1].ravel()
    samples = Samples(inputs, targets, groups)
    if (count := samples.group_count) < LEAST_GROUPS:
        cure = f"Add rows from {LEAST_GROUPS - count} more, since the score holds out whole ones."
        raise InputError(
            path, group_key and f"column {group_key}", f"too few groups: {count}", cure
        )
    return LabSet(path, columns, samples, table.lines, left_out, simulated)


def _enough(table: Table, target: str) -> Table:
    if (count := len(table.lines)) < LEAST_ROWS:
        cure = f"Add {LEAST_ROWS - count} or more, from at least {LEAST_GROUPS} groups."
        raise InputError(table.path, f"column {target}", f"too few usable rows: {count}", cure)
    return table


def _group_key(table: Table, wanted: Sequence[str]) -> str:
    if not wanted:
        return ""
    if key := next((each for each in wanted if each in table.columns), None):
        return key
    cure = (
        "Add one that names what each row's sample was taken from, so that the score can hold out "
        "whole groups. Name another column with --group, or give --ungrouped if every sample "
        "stands alone."
    )
    if wanted[0] not in GROUP_KEYS:
        cure = suggest(wanted[0], table.columns)
    raise InputError(table.path, "header", f"no column {wanted[0]}", cure)
