"""A milling trial's table: properties measured at several degrees of milling, called levels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.lab_table import is_simulated, lab_key
from granaryd.daemon.files.number_text import is_number
from granaryd.daemon.files.table import Table, read_table
from granaryd.daemon.files.text import MISSING_MARKS, plain_text, word_key
from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.daemon.milling import properties
from granaryd.models_onnx.card import Basis

FEWEST_LEVELS = 4
MOST_LEVELS = 200
RUN_COLUMNS = ("run", "lot", "batch")
RESERVED = ("dom_pct", "time_s", "basis")
# Headings of labels, clocks and spreads. A clock would pass for the steadiest of properties.
NOT_A_PROPERTY = re.compile(
    r"(replicate|replication|rep|repeat|sample|kernel|n|notes?|run|lot|batch)"
    r"|(.*_)?(id|no\.?|nr|number|#|sd|std|stdev|se)|(.*_)?(time|date|dom)(_.*)?"
)
SLIP_FACTOR = 5  # a value this far from its column's median has probably lost its decimal point


@dataclass(frozen=True)
class Trial:
    path: Path
    dom_pct: Floats  # of each level, rising
    time_s: Floats  # of each level; NaN where unknown
    levels: Indices  # of each row
    runs: Indices | None  # of each row
    values: dict[str, Floats]  # by property, for each row; NaN where not measured
    derived: list[str]
    ignored: list[str]
    basis: Basis
    notes: list[str]

    @property
    def has_brown(self) -> bool:
        return bool(self.dom_pct[0] == 0)

    def means(self, names: Sequence[str]) -> Floats:
        return np.column_stack([level_means(self.values[name], self.levels) for name in names])


def level_means(values: Floats, levels: Indices) -> Floats:
    """NaN for a level with no value."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(levels, np.where(known, values, 0)) / np.bincount(levels, known)


def check_names(path: Path, option: str, names: Sequence[str], choices: Sequence[str]) -> list[str]:
    """The keys of the names that an option lists."""
    keys = list(dict.fromkeys(filter(None, map(lab_key, names))))
    for key in keys:
        if key not in choices:
            raise InputError(path, option, f"{key!r} is not a property here", suggest(key, choices))
    return keys


def read_trial(path: Path, ignore: Sequence[str] = (), hints: Hints = NO_HINTS) -> Trial:
    cure = "Name the degree of milling's column dom_pct."
    table = read_table(path, ["dom_pct"], cure, lab_key, hints=hints)
    dom_pct, levels = _read_levels(table)
    derivable = [
        name
        for name, formula in properties.DERIVED.items()
        if name not in table.columns and set(formula.sources) <= table.columns.keys()
    ]
    columns = [key for key in table.columns if key != "dom_pct"]
    ignored = check_names(path, "--ignore", ignore, columns + derivable)
    # An ignored column still serves as a source, as true density does for porosity.
    wanted = [key for key in columns + derivable if key not in (*ignored, *RESERVED)]
    names = [key for key in wanted if key in properties.KNOWN or _is_property(table, key, levels)]
    sources = [key for name in names for key in properties.sources_of(name)]
    measured = properties.read_columns(table, names + sources)
    notes = _doubts(table, measured, names)
    if others := [key for key in wanted if key not in (*names, *RUN_COLUMNS)]:
        notes.append(f"Not taken as properties: {', '.join(others)}.")
    values = properties.with_derived(measured)
    values = {name: values[name] for name in names if name not in properties.ONLY_SOURCES}
    for name in [name for name in values if name in properties.DERIVED]:
        if (wrong := values[name] < 0).any():
            cure = f"Check {', '.join(properties.sources_of(name))} and their units."
            raise table.error(int(wrong.argmax()), name, "comes out below 0", cure)
    if not values:
        cure = "Add columns of numbers, such as whiteness or length_mm, or ignore fewer."
        raise InputError(path, "header", "no property to plan by", cure)
    time_s = np.full(len(dom_pct), np.nan)
    if "time_s" not in ignored and (times := properties.read_columns(table, ["time_s"])):
        time_s = level_means(times["time_s"], levels)
    if (np.diff(time_s[~np.isnan(time_s)]) < 0).any():
        notes.append("time_s falls as dom_pct rises. It should count from brown rice.")
    if dom_pct[0] > 0:
        notes.append("There is no brown rice (dom_pct 0), so every group is taken as a break.")
    runs, derived = _read_runs(table, ignored), [name for name in derivable if name in values]
    basis: Basis = "simulated" if is_simulated(table) else "site"
    return Trial(path, dom_pct, time_s, levels, runs, values, derived, ignored, basis, notes)


def _read_levels(table: Table) -> tuple[Floats, Indices]:
    of_rows = table.numbers("dom_pct")
    if (wrong := (of_rows < 0) | (of_rows >= 100)).any():
        cure = "Give the percent of the brown rice's weight that was milled off, such as 8."
        raise table.error(int(wrong.argmax()), "dom_pct", "not between 0 and 100", cure)
    dom_pct, levels = np.unique(of_rows, return_inverse=True)
    if len(dom_pct) < FEWEST_LEVELS:
        cure = f"Add rows for at least {FEWEST_LEVELS}; brown rice and each whole percent is usual."
        raise InputError(
            table.path, "dom_pct", f"too few degrees of milling ({len(dom_pct)})", cure
        )
    if len(dom_pct) > MOST_LEVELS:
        cure = "Round them, so that replicates share one value."
        raise InputError(table.path, "dom_pct", f"over {MOST_LEVELS} different degrees", cure)
    return dom_pct, levels


def _is_property(table: Table, key: str, levels: Indices) -> bool:
    cells = [plain_text(cell).lower() for cell in table.columns[key]]
    filled = [cell for cell in cells if cell not in MISSING_MARKS]
    # Mostly numbers: then the rest are slips, which reading the column will point out.
    is_numeric = 2 * sum(is_number(cell, key) for cell in filled) > len(filled)
    if NOT_A_PROPERTY.fullmatch(key) or not is_numeric:
        return False
    values = table.numbers(key, required=False)
    return not (_counts_up(values) or all(_counts_up(values[levels == k]) for k in set(levels)))


def _counts_up(values: Floats) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _doubts(table: Table, measured: dict[str, Floats], names: list[str]) -> list[str]:
    notes = []
    for key in [key for key in measured if key in properties.POSITIVE]:
        values = measured[key]
        if (wrong := values <= 0).any():
            cure = "Correct it, or leave the cell empty if it was not measured."
            raise table.error(int(wrong.argmax()), key, "not above 0", cure)
        if np.isnan(values).all():
            continue
        if (far := np.abs(np.log(values / np.nanmedian(values))) > np.log(SLIP_FACTOR)).any():
            row = int(far.argmax())
            cure = "Check its decimal point, or leave the cell empty."
            raise table.error(row, key, f"{values[row]:g} is far from the rest", cure)
    for name, rows in properties.contradictions(measured).items():
        if name in names:
            row, words = next(iter(rows.items()))
            more = f" ({len(rows)} lines disagree)" * (len(rows) > 1)
            notes.append(f"Line {table.lines[row]}: {words}{more}. It is used as given.")
    return notes


def _read_runs(table: Table, ignored: list[str]) -> Indices | None:
    for key in RUN_COLUMNS:
        if key not in ignored and any(table.texts(key, required=False)):
            return np.unique([word_key(each) for each in table.texts(key)], return_inverse=True)[1]
    return None
