"""A sniff file: a time, a phase and each channel's resistance or voltage."""

import csv
import io
import itertools
import math
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from granaryd.daemon import limits
from granaryd.daemon.errors import InputError, check_limit, suggest
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.table import Table, read_table
from granaryd.daemon.files.text import word_key
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.nose.sniff import Curve, Sniff, resistance_kohm

PHASES = ("baseline", "sample", "purge")
DECIMALS = 6
LEAST_ROWS = {"baseline": 1, "sample": 4}


class Circuit(NamedTuple):
    """What turns a file's volts into resistance."""

    supply_v: float
    load_kohm: float


def read_sniff(path: Path, circuit: Circuit | None = None, hints: Hints = NO_HINTS) -> Sniff:
    table = read_table(path, ("t_s", "phase"), hints=hints)
    channels = _channels_kohm(table, circuit)
    times_s = table.numbers("t_s")
    line = table.lines[abs(times_s).argmax()]
    check_limit(limits.SNIFF_TIME_S, abs(times_s).max(), path, f"line {line}, t_s")
    phases = _phases(table)
    order = np.lexsort((phases, times_s))
    if (backwards := np.diff(phases[order]) < 0).any():
        row = int(order[backwards.argmax() + 1])
        cure = "A file holds one sniff, in which t_s runs on through baseline, sample and purge."
        raise table.error(row, "phase", f"{PHASES[phases[row]]} follows a later phase", cure)
    kohm = np.column_stack(list(channels.values()))
    curves = []
    for phase, least in LEAST_ROWS.items():
        rows = order[phases[order] == PHASES.index(phase)]
        if (count := len(np.unique(times_s[rows]))) < least:
            cure = f"A sniff needs {least} or more, each with its own t_s."
            raise InputError(path, "column phase", f"{count} {phase} rows", cure)
        curves.append(Curve(times_s[rows], kohm[rows]))
        check_limit(limits.SNIFF_RATE_HZ, 1 / (curves[-1].period_s or 1), path, "column t_s")
    return Sniff(tuple(channels), *curves)


def format_sniff(sniff: Sniff) -> bytes:
    """A missed reading is an empty cell, and an open sensor's is inf."""
    header = io.StringIO()
    headings = ["t_s", "phase", *(f"{channel}_kohm" for channel in sniff.channels)]
    csv.writer(header, lineterminator="\n").writerow(headings)
    rows: list[tuple[object, ...]] = []
    for phase, curve in (("baseline", sniff.baseline), ("sample", sniff.sample)):
        columns = curve.kohm.T.round(DECIMALS).tolist()
        for column, row in np.argwhere(~np.isfinite(curve.kohm.T)).tolist():
            columns[column][row] = "" if math.isnan(columns[column][row]) else "inf"
        rows += zip(curve.times_s.round(DECIMALS).tolist(), itertools.repeat(phase), *columns)
    # A JSON array is a CSV row but for its brackets and quotes, and is written far faster.
    body = msgspec.json.Encoder().encode_lines(rows).translate(None, b'[]"')
    return header.getvalue().encode() + body


def _phases(table: Table) -> np.ndarray[tuple[int], np.dtype[np.int64]]:
    texts = table.texts("phase")
    keys = {text: word_key(text) for text in set(texts)}
    words = [keys[text] for text in texts]
    if unknown := set(words) - set(PHASES):
        row = min(words.index(word) for word in unknown)
        raise table.error(
            row, "phase", f"unknown phase {words[row]!r}", suggest(words[row], PHASES)
        )
    return np.array([PHASES.index(word) for word in words])


def _channels_kohm(table: Table, circuit: Circuit | None) -> dict[str, Floats]:
    channels = {}
    for key in table.columns:
        name, _, unit = key.rpartition("_")
        if name and unit == "kohm":
            channels[name] = table.numbers(key, required=False)
            if (negative := channels[name] < 0).any():
                cure = "Leave the cell empty if there was no reading."
                raise table.error(int(negative.argmax()), key, "a negative resistance", cure)
    has_kohm = bool(channels)
    for key in table.columns:
        name, _, unit = key.rpartition("_")
        if name and unit == "v" and name not in channels:
            if circuit:
                channels[name] = resistance_kohm(table.numbers(key, required=False), *circuit)
            elif not has_kohm:
                cure = "Give --supply-v and --load-kohm."
                raise InputError(table.path, f"column {key}", "holds volts", cure)
    if not channels:
        cure = "Name each sensor's column <name>_kohm or <name>_v."
        raise InputError(table.path, "header", "no sensor columns", cure)
    check_limit(limits.NOSE_CHANNELS, len(channels), table.path, "header")
    return channels
