"""The headings and numbers of a laboratory's table."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from granaryd.daemon.errors import suggest
from granaryd.daemon.files.log_times import DateOrder, parse_time, shown_order
from granaryd.daemon.files.table import Table, column_key
from granaryd.daemon.files.text import plain_text, word_key
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.quantities import ANY_NUMBER, QUANTITIES

BASES = ("site", "simulated")
SYNONYMS = {
    "temperature": "temp",
    "phytosterols": "sterols",
    "degree_of_milling": "dom",
    "water_content": "moisture",
    "sugar_content": "sugar",
    "moisture_content": "moisture",
}


def _bare(key: str) -> str:
    for word, usual in SYNONYMS.items():
        key = key.replace(word, usual)
    return re.sub(r"(?<![a-z])(per|deg)(?![a-z])|[_/]", "", key)


_KEYS = {_bare(key): key for key in (*QUANTITIES, "dom_pct")} | {"aw": "water_activity"}


def lab_key(heading: str) -> str:
    """So that "FFA (mg KOH/100 g)" is ffa_mg_koh_per_100g. The unit must still be the same."""
    return _KEYS.get(_bare(column_key(heading)), column_key(heading))


def quantity_column(table: Table, key: str, *, required: bool = True) -> Floats:
    """Where not required, an empty cell is NaN."""
    values = table.numbers(key, required=required)
    _, least, most = QUANTITIES.get(key, ANY_NUMBER)
    if (is_wrong := (values < least) | (values > most)).any():
        row = int(np.argmax(is_wrong))
        cure = f"Check it and its unit: it must lie from {least:g} to {most:g}."
        if key.endswith("_pct") and 0 < values[row] < least:
            cure = "A spreadsheet holds 14 % as 0.14. Type 14 in a cell with no percent format."
        raise table.error(row, key, f"{values[row]:g} is impossible", cure)
    return values


def date_columns(
    table: Table, keys: Sequence[str], order: DateOrder | None
) -> list[list[datetime]]:
    texts = {key: list(map(plain_text, table.texts(key))) for key in keys}
    dates = [
        (f"line {line}, {key}", text)
        for key, cells in texts.items()
        for line, text in zip(table.lines, cells, strict=True)
    ]
    settled = order or shown_order(table.path, lambda: dates)

    def parse(key: str, row: int, text: str) -> datetime:
        try:
            return parse_time(text, settled)
        except ValueError, OverflowError:
            cure = "Write it as 2026-01-31."
            raise table.error(row, key, f"{text!r} is not a date", cure) from None

    return [[parse(key, *each) for each in enumerate(cells)] for key, cells in texts.items()]


def is_simulated(table: Table) -> bool:
    """One simulated row is enough to keep a model away from real grain."""
    bases = [word_key(basis) or BASES[0] for basis in table.texts("basis", required=False)]
    for row, basis in enumerate(bases):
        if basis not in BASES:
            raise table.error(row, "basis", f"unknown {basis!r}", suggest(basis, BASES))
    return "simulated" in bases
