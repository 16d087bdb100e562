"""Labelled sniffs, read from an index and reduced to features."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from granaryd.daemon import limits
from granaryd.daemon.errors import InputError, check_limit
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.lab_table import is_simulated
from granaryd.daemon.files.sniff_file import Circuit, read_sniff
from granaryd.daemon.files.table import named_path, read_table
from granaryd.daemon.files.text import word_key
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.mould import UNFAMILIAR, explain, is_same_sample_time
from granaryd.daemon.nose.features import sniff_features
from granaryd.daemon.nose.quality import Problem, find_problems
from granaryd.daemon.nose.sniff import Sniff
from granaryd.daemon.samples.index import REQUIRED
from granaryd.training.comparison import Progress

AMPLE_GROUPS = 5
# A fault in this many sniffs is a trait of the nose, and leaving them out would gut the set.
TRAIT_SHARE = 0.2
LEAST_TRAIT_SNIFFS = 5
# With a short purge every baseline slopes, and the held-out score shows whether that matters.
TOLERABLE = "spoilt_baseline"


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
    dropped_channels: tuple[str, ...]
    tolerated: tuple[str, ...]  # kinds of problem

    @property
    def remarks(self) -> list[str]:
        """What the user should know of the set, before the sniffs that were left out."""
        remarks = [
            f"Channel {channel} is faulty in many sniffs, so the model does without it. "
            "Take it out of the nose's config, or mend it and record again."
            for channel in self.dropped_channels
        ]
        if self.tolerated:
            remarks.append(
                "The baseline slopes in many sniffs, so they are kept and the model accepts such "
                "sniffs. A longer purge may give a better model."
            )
        if min(self.group_counts.values()) < AMPLE_GROUPS:
            remarks.append(
                f"A label has under {AMPLE_GROUPS} groups, so the score is rough, and ordinary "
                "smells may be unfamiliar. Aim for 25 sniffs of each label, from 5 groups."
            )
        return remarks

    @property
    def group_counts(self) -> Counter[str]:
        return Counter(label for label, _ in set(zip(self.labels, self.groups, strict=True)))


class _Read(NamedTuple):
    features: Floats
    duration_s: float
    problems: list[Problem]


def read_sniff_set(
    index: Path, circuit: Circuit | None, progress: Progress, hints: Hints = NO_HINTS
) -> SniffSet:
    """A bad sniff would get no verdict, so it is left out, with the reason."""
    table = read_table(index, REQUIRED, hints=hints)
    check_limit(limits.INDEX_SNIFFS, len(table.lines), index)
    for key in ("label", "group"):
        table.check_lengths(key, limits.LABEL_LENGTH)
    paths = [named_path(index.parent, name) for name in table.file_names("file")]
    labels, groups = _one_spelling(table.texts("label")), _one_spelling(table.texts("group"))
    simulated = is_simulated(table)
    first_rows: dict[Path, int] = {}
    for row, path in enumerate(paths):
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for too long a name
            cure = "Paths are relative to the index."
            raise table.error(row, "file", f"{path} does not exist", cure)
        if (first := first_rows.setdefault(path.resolve(), row)) != row:
            problem = f"{path.name} is also on line {table.lines[first]}"
            raise table.error(row, "file", problem, "List each sniff once.")
        if word_key(labels[row]) == UNFAMILIAR:
            raise table.error(row, "label", f"{UNFAMILIAR!r} is reserved", "Use another label.")

    read = partial(read_sniff, circuit=circuit, hints=hints.for_other_files())
    channels = read(paths[0]).channels
    reads = _read_all(paths, read, channels, (), progress)
    faults = Counter(problem.channel for each in reads for problem in each.problems)
    dropped = tuple(channel for channel in channels if _is_trait(faults[channel], len(paths)))
    if dropped == channels:
        dropped = ()
    elif dropped:
        channels = tuple(channel for channel in channels if channel not in dropped)
        reads = _read_all(paths, read, channels, dropped, progress)
    sloping = sum(problem.kind == TOLERABLE for each in reads for problem in each.problems)
    tolerated = (TOLERABLE,) if _is_trait(sloping, len(paths)) else ()

    features, durations_s, left_out = {}, {}, {}
    for row, each in enumerate(reads):
        if any(problem.kind not in tolerated for problem in each.problems):
            left_out[paths[row]] = explain(each.problems)
        else:
            features[row], durations_s[row] = each.features, each.duration_s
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
        simulated,
        left_out,
        dropped,
        tolerated,
    )


def _read_all(
    paths: Sequence[Path],
    read: Callable[[Path], Sniff],
    channels: Sequence[str],
    dropped: Iterable[str],
    progress: Progress,
) -> list[_Read]:
    reads = []
    for path in progress(paths, "Reading sniffs"):
        sniff = read(path)
        if odd := {*channels, *dropped} ^ set(sniff.channels):
            problem = f"its channels differ from {paths[0].name}'s in {', '.join(sorted(odd))}"
            raise InputError(path, "header", problem, "Train on one nose at a time.")
        features = sniff_features(sniff := sniff.select(channels))
        problems = find_problems(sniff, features)
        reads.append(_Read(features.ravel(), sniff.sample.duration_s, problems))
    return reads


def _is_trait(count: int, total: int) -> bool:
    return count >= max(LEAST_TRAIT_SNIFFS, TRAIT_SHARE * total)


def _one_spelling(words: list[str]) -> list[str]:
    """A "Spoiled" among many "spoiled" must not become a class that raises no alert."""
    counts = Counter(words)
    plainest_last = sorted(counts, key=lambda word: (counts[word], -len(word.encode()), word))
    commonest = {word_key(word): word for word in plainest_last}
    return [commonest[word_key(word)] for word in words]
