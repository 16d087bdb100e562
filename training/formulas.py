"""Small formulas that several models share. Each can be traced into a graph."""

from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices

# A row is strange at twice the distance that nearly every training row keeps from other groups.
REACH_PERCENTILE = 99
REACH_FACTOR = 2
MOST_ROWS_FOR_REACH = 1000


@dataclass(frozen=True)
class Scale:
    """Maps each column to (value - centre) / unit. A column that never varied is only shifted."""

    centre: Floats
    unit: Floats

    @classmethod
    def min_max(cls, values: Floats) -> Scale:
        span = np.ptp(values, axis=0)
        return cls(values.min(axis=0), np.where(span > 0, span, 1.0))

    @classmethod
    def standard(cls, values: Floats) -> Scale:
        varies = np.ptp(values, axis=0) > 0
        return cls(values.mean(axis=0), np.where(varies, values.std(axis=0), 1.0))

    def apply(self, values: Floats) -> Floats:
        return (values - self.centre) / self.unit

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.unit + self.centre


def squared_distances(rows: Floats, known: Floats) -> Floats:
    """From each row to each known row. Centre both first, or rounding eats small distances."""
    known_squares = (known.astype(np.float64) ** 2).sum(axis=1)
    squares = (rows * rows).sum(axis=1, keepdims=True) - 2 * (rows @ known.T) + known_squares
    never_negative: Floats = np.maximum(squares, 0)
    return never_negative


def softmax(logs: Floats) -> Floats:
    """Kernels that come as logarithms cannot all underflow, however narrow they are."""
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def reach(points: Floats, groups: Indices, odd_beyond: float | None = None) -> float:
    """How far from the nearest of these points a new one may lie. With one group, it is 0.

    Points that keep over `odd_beyond` times the upper quartile's distance have no say.
    """
    some = slice(None, None, 1 + len(points) // MOST_ROWS_FOR_REACH)
    squares = squared_distances(points[some], points)
    squares[groups[some, None] == groups] = np.inf
    nearest = np.sqrt(squares.min(axis=1))
    if not np.isfinite(nearest).all():
        return 0.0
    if odd_beyond:
        nearest = nearest[nearest <= odd_beyond * np.percentile(nearest, 75)]
    return REACH_FACTOR * float(np.percentile(nearest, REACH_PERCENTILE))


def nearest_distance(rows: Floats, known: Floats) -> Floats:
    distances: Floats = np.sqrt(squared_distances(rows, known).min(axis=1))
    return distances
