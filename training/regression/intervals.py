"""90 % intervals, from the errors made on held-out groups."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from granaryd.daemon.grain.arrays import Floats, Indices

COVERAGE = 0.9
# However the errors grow with the value, the smallest values keep this share of the mean error.
LEAST_SHARE = 0.25


@dataclass(frozen=True)
class Margin:
    """Half an interval's width: `base`, and `growth` for each unit of the value above `start`."""

    base: float
    growth: float
    start: float

    def at(self, values: Floats) -> Floats:
        margins: Floats = self.base + self.growth * np.maximum(values - self.start, 0)
        return margins


def fit_margin(predicted: Floats, measured: Floats, groups: Indices) -> Margin:
    errors, start = predicted - measured, float(np.quantile(predicted, 1 - COVERAGE))
    sizes = np.minimum(abs(errors), np.quantile(abs(errors), 0.98))  # one slip must not steer it
    if not sizes.any():
        return Margin(0, 0, start)
    least = LEAST_SHARE * sizes.mean()
    terms = np.column_stack([np.ones(len(sizes)), np.maximum(predicted - start, 0)])
    base, growth = optimize.nnls(terms, sizes - least)[0]
    shape = Margin(least + base, growth, start)
    scores = errors / shape.at(predicted)
    tail = (1 + COVERAGE) / 2
    # Few lots leave the size of the errors itself in doubt.
    caution = stats.t.ppf(tail, independent_rows(scores, groups)) / stats.norm.ppf(tail)
    factor = float(np.quantile(abs(scores), COVERAGE) * caution)
    return Margin(factor * shape.base, factor * shape.growth, start)


def independent_rows(errors: Floats, groups: Indices) -> float:
    """Where a lot's rows all err alike, they are worth one row."""
    _, own, counts = np.unique(groups, return_inverse=True, return_counts=True)
    pairs = (counts * (counts - 1)).sum()
    shared = (np.bincount(own, errors) ** 2).sum() - errors @ errors
    alike = np.clip(shared / pairs / np.mean(errors**2), 0, 1) if pairs else 0.0
    return float(len(errors) ** 2 / (len(errors) + pairs * alike**2))
