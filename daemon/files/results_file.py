"""A laboratory's table of results, as deeds for the ledger."""

import math
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.lab_table import date_columns, lab_key, quantity_column
from granaryd.daemon.files.log_times import DateOrder
from granaryd.daemon.files.table import find_table
from granaryd.daemon.files.text import SUMMARY_WORDS, word_key
from granaryd.daemon.lots.deeds import MEASURES, Result
from granaryd.daemon.lots.times import deed_time_s

NUMBERS = ("depth_m", *MEASURES)
SYNONYMS = dict.fromkeys(("date", "sampled_on", "sample_date", "sampling_date"), "sampled") | {
    "depth": "depth_m",
    "notes": "note",
    "ffa": "ffa_mg_koh_per_100g",
    "moisture": "moisture_pct",
    "insects": "insects_per_kg",
}
CURE = f"The header needs lot, sampled and at least one of {', '.join(MEASURES)}."


class ResultsFile(NamedTuple):
    results: list[Result]
    lines: list[int]
    rows_without_value: int
    unused_columns: list[str]


def read_results(
    path: Path, zone: tzinfo | None, order: DateOrder | None, hints: Hints = NO_HINTS
) -> ResultsFile:
    def lacking(keys: set[str]) -> list[str]:
        needed = [key for key in ("lot", "sampled") if key not in keys]
        return needed + ["for a result"] * keys.isdisjoint(MEASURES)

    table = find_table(path, lacking, CURE, _key, hints=hints, drops_summaries=False)
    unused = [key for key in table.columns if key not in ("lot", "sampled", "note", *NUMBERS)]
    for key in unused:
        meant = next((each for each in NUMBERS if _stem(each) == _stem(key)), None)
        if meant and meant not in table.columns:
            cure = f"If it holds {meant}, in that unit, name it so. If not, remove it."
            raise InputError(path, "header", f"the column {key} would be lost", cure)
    lots, dates = (table.texts(key, required=False) for key in ("lot", "sampled"))
    is_subtotal = (
        word_key(lot) in SUMMARY_WORDS and not date for lot, date in zip(lots, dates, strict=True)
    )
    table = table.only([not each for each in is_subtotal])
    keys = [key for key in NUMBERS if key in table.columns]
    rows = zip(*(quantity_column(table, key, required=False).tolist() for key in keys), strict=True)
    values = [{k: v for k, v in zip(keys, row, strict=True) if not math.isnan(v)} for row in rows]
    has_value = [not each.keys().isdisjoint(MEASURES) for each in values]
    table, values = (
        table.only(has_value),
        [v for v, has in zip(values, has_value, strict=True) if has],
    )
    (times,), notes = date_columns(table, ["sampled"], order), table.texts("note", required=False)
    results = [
        Result(lot=lot, at_s=deed_time_s(time, zone), note=" ".join(note.split()), **row)
        for lot, time, note, row in zip(table.texts("lot"), times, notes, values, strict=True)
    ]
    return ResultsFile(results, table.lines, has_value.count(False), unused)


def _key(heading: str) -> str:
    return SYNONYMS.get(key := lab_key(heading), key)


def _stem(key: str) -> str:
    return key.partition("_")[0].removesuffix("s")
