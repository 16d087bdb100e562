"""One-way ANOVA, and Tukey's test as letters."""

import functools
import string
from dataclasses import dataclass

import numpy as np
from scipy import stats

from granaryd.daemon.grain.arrays import Flags, Floats, Indices
from granaryd.training.milling.trial import level_means

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Anova:
    f: float
    p: float
    letters: list[str]  # by level; two that share a letter do not differ. `a` is the highest


def anova(values: Floats, levels: Indices) -> Anova | None:
    """None without replicates. Every level needs a value."""
    known = ~np.isnan(values)
    values, levels = values[known], levels[known]
    groups = [values[levels == each] for each in np.unique(levels)]
    if not any(np.ptp(each) for each in groups):  # a mean copied down is no replicate
        return None
    means, counts = level_means(values, levels), np.bincount(levels)
    freedom = len(values) - len(means)
    variance = ((values - means[levels]) ** 2).sum() / freedom
    # Tukey-Kramer. scipy's `tukey_hsd` integrates for every pair, which takes seconds.
    errors = np.sqrt(variance / 2 * (1 / counts[:, None] + 1 / counts))
    differ = np.abs(means[:, None] - means) > _critical_range(len(means), freedom) * errors
    result = stats.f_oneway(*groups)
    return Anova(float(result.statistic), float(result.pvalue), _letters(differ, means))


@functools.cache
def _critical_range(levels: int, freedom: int) -> float:
    return float(stats.studentized_range.isf(SIGNIFICANCE, levels, freedom))


def _letters(differ: Flags, means: Floats) -> list[str]:
    """A letter for each largest set of levels in which no two differ."""
    order = np.argsort(-means, kind="stable")
    sets: set[frozenset[int]] = {frozenset()}
    for place, level in enumerate(order):
        alike = {each for each in range(place) if not differ[level, order[each]]}
        sets |= {each & alike | {place} for each in sets}
        sets = {each for each in sets if not any(each < other for other in sets)}
    letters = [""] * len(means)
    for number, members in enumerate(sorted(map(sorted, sets))):
        lap, letter = divmod(number, len(string.ascii_lowercase))
        for level in order[members]:
            letters[level] += f"{string.ascii_lowercase[letter]}{lap or ''}"
    return letters
