"""A few properties that group the levels as all of them do."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.training.milling.grouping import cut, ward

SHORTLIST = 8
SIZES = (3, 4, 5)  # with fewer, one bad reading would decide a grade

Columns = tuple[int, ...]


@dataclass(frozen=True)
class Reduction:
    columns: Columns
    labels: Indices  # what clustering on these alone gives
    is_same: bool
    sets_tried: int


def candidates(loadings: Floats) -> Iterator[Columns]:
    """Small sets first, and among those the highest loadings, the components taking turns."""
    by_turns = np.argsort(-np.abs(loadings), axis=0, kind="stable").ravel()
    shortlist = list(dict.fromkeys(map(int, by_turns)))[:SHORTLIST]
    for size in sorted({min(size, len(shortlist)) for size in SIZES}):
        for places in sorted(itertools.combinations(range(len(shortlist)), size), key=sum):
            yield tuple(sorted(shortlist[place] for place in places))


def reduce(means: Floats, labels: Indices, sets: Iterable[Columns]) -> Reduction:
    """The first set that gives the labels again, or else the one that comes closest."""
    together, tried = labels[:, None] == labels, []
    for columns in sets:
        own = cut(ward(means[:, columns]), len(set(labels)))
        wrong_pairs = int(((own[:, None] == own) != together).sum())
        tried.append((wrong_pairs, columns, own))
        if not wrong_pairs:
            break
    wrong_pairs, columns, own = min(tried, key=lambda each: each[0])
    return Reduction(columns, own, not wrong_pairs, len(tried))
