"""Labelled sniffs, read from an index and reduced to features."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.files.sniff_file import Circuit, read_sniff
from granaryd.daemon.files.table import read_table
from granaryd.daemon.mould import UNFAMILIAR, explain, is_same_sample_time
from granaryd.daemon.nose.features import sniff_features
from granaryd.daemon.nose.quality import find_problems
from granaryd.daemon.nose.sniff import Floats

BASES = ("site", "simulated")

Progress = Callable[[range, str], Iterable[int]]


@dataclass(frozen=True)
class SniffSet:
    index: Path
    channels: tuple[str, ...]
    sample_s: float
    features: Floats
    labels: list[str]
    groups: list[str]
    simulated: bool
    left_out: dict[Path, str]


def read_sniff_set(index: Path, circuit: Circuit | None, progress: Progress) -> SniffSet:
    """A bad sniff would get no verdict, so it is left out, with the reason."""
    table = read_table(index, ("file", "label", "group"))
    paths = [index.parent / name.replace("\\", "/") for name in table.texts("file")]
    labels, groups = _one_spelling(table.texts("label")), _one_spelling(table.texts("group"))
    bases = [basis.lower() or "site" for basis in table.texts("basis", required=False)]
    first_rows: dict[Path, int] = {}
    for row, path in enumerate(paths):
        if not path.is_file():
            cure = "Paths are relative to the index."
            raise table.error(row, "file", f"{path} does not exist", cure)
        if (first := first_rows.setdefault(path.resolve(), row)) != row:
            problem = f"{path.name} is also on line {table.lines[first]}"
            raise table.error(row, "file", problem, "List each sniff once.")
        if labels[row].casefold() == UNFAMILIAR:
            raise table.error(row, "label", f"{UNFAMILIAR!r} is reserved", "Use another label.")
        if bases[row] not in BASES:
            raise table.error(row, "basis", f"unknown {bases[row]!r}", suggest(bases[row], BASES))

    channels: tuple[str, ...] = ()
    features, durations_s, left_out = {}, {}, {}
    for row in progress(range(len(paths)), "Reading sniffs"):
        sniff = read_sniff(paths[row], circuit)
        channels = channels or sniff.channels
        if odd := set(channels) ^ set(sniff.channels):
            problem = f"its channels differ from {paths[0].name}'s in {', '.join(sorted(odd))}"
            raise InputError(paths[row], "header", problem, "Train on one nose at a time.")
        sniff = sniff.select(channels)
        each = sniff_features(sniff)
        if problems := find_problems(sniff, each):
            left_out[paths[row]] = explain(problems)
        else:
            features[row], durations_s[row] = each.ravel(), sniff.sample.duration_s
    if not features:
        raise InputError(
            index, "", f"every sniff is bad, {paths[0].name} first", left_out[paths[0]]
        )
    sample_s = float(np.median(list(durations_s.values())))
    for row, duration_s in durations_s.items():
        if not is_same_sample_time(duration_s, sample_s):
            problem = f"{paths[row].name} samples for {duration_s:.3g} s, most for {sample_s:.3g} s"
            raise table.error(row, "file", problem, "Train on one way of sampling at a time.")
    return SniffSet(
        index,
        channels,
        round(sample_s, 2),
        np.array(list(features.values())),
        [labels[row] for row in features],
        [groups[row] for row in features],
        "simulated" in bases,
        left_out,
    )


def _one_spelling(words: list[str]) -> list[str]:
    """A "Spoiled" among many "spoiled" must not become a class that raises no alert."""
    commonest = {word.casefold(): word for word, _ in reversed(Counter(words).most_common())}
    return [commonest[word.casefold()] for word in words]
