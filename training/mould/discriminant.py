"""Shrinkage LDA: the few directions that part the labels, in units of the scatter within one."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from sklearn.covariance import ledoit_wolf_shrinkage, shrunk_covariance

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.training.formulas import nearest_distance, squared_distances
from granaryd.training.mould.curves import Curves
from granaryd.training.samples import Samples

# Nothing is trusted more finely than a 12-bit ADC reads it: about 1 % of the resistance.
LEAST_SCATTER = 0.01
# A sniff's neighbours are this share of its label's sniffs.
NEIGHBOURS_SHARE = 1 / 6
LOCAL_SPARE_DIRECTIONS = 5
SMALL_GAIN = 0.01


class Discriminant:
    def __init__(self, samples: Samples, is_local: bool) -> None:
        """The usual analysis takes each label for one cloud around its mean.

        A local one measures scatter from a sniff's neighbours in other groups, by the curves'
        shapes and strengths. So it copes with a label that has several smells, as spoiled rice
        and spoiled oats do.
        """
        curves = Curves.of(samples.inputs)
        self._view = curves.shapes_and_strengths if is_local else lambda rows: rows
        self._mean = self._view(samples.inputs).mean(axis=0)
        points, classes = self._points(samples.inputs), samples.targets.argmax(axis=1)
        centres = np.zeros_like(points)
        for is_own in np.unique(classes)[:, None] == classes:
            own = points[is_own]
            centres[is_own] = _local_means(own, samples.groups[is_own]) if is_local else own.mean(0)
        self._between, self._within = _scatter(centres), _shrunk_scatter(points - centres)
        self._direction_count = samples.targets.shape[1] - 1 + LOCAL_SPARE_DIRECTIONS * is_local
        self._is_local = is_local

        # The scatter that gains of unit variance would add, each channel's on its own.
        moved = (self._points(samples.inputs * (1 + SMALL_GAIN)) - points) / SMALL_GAIN
        channel_count = len(curves.columns)
        channels = np.arange(points.shape[1]) * channel_count // points.shape[1]
        self._gain_scatter = _scatter(moved) * (channels[:, None] == channels)
        self._gain_directions = _leading(self._gain_scatter, self._within, channel_count)[1]
        self._gain_centres = np.unique(centres @ self._gain_directions, axis=0)

    def projection(self, gain_sd: float) -> Callable[[Floats], Floats]:
        """For sensors whose sensitivities stray by `gain_sd` more than the samples show."""
        within = self._within + gain_sd**2 * self._gain_scatter
        variances, directions = _leading(self._between, within, self._direction_count)
        if self._is_local:  # a direction counts by the share of its variance that is not scatter
            directions = directions * np.sqrt(variances / (1 + variances))
        return lambda rows: self._points(rows) @ directions

    def imbalance(self, rows: Floats) -> Floats:
        """How far the channels' strengths are from fitting any label, as after a change of gain."""
        return nearest_distance(self._points(rows) @ self._gain_directions, self._gain_centres)

    def _points(self, rows: Floats) -> Floats:
        points: Floats = self._view(rows) - self._mean
        return points


def _leading(scatter: Floats, within: Floats, count: int) -> tuple[Floats, Floats]:
    """The directions in which the first is largest beside the second, and the ratio in each."""
    variances, directions = eigh(scatter, within, check_finite=False)
    return np.abs(variances[-count:]), directions[:, -count:]


def _local_means(points: Floats, groups: Indices) -> Floats:
    squares = squared_distances(points, points)
    squares[groups[:, None] == groups] = np.inf  # with no other group, all are equally near
    rank = int(NEIGHBOURS_SHARE * (len(points) - 1))
    is_near = squares <= np.partition(squares, rank, axis=1)[:, rank, None]
    means: Floats = is_near @ points / is_near.sum(axis=1, keepdims=True)
    return means


def _scatter(offsets: Floats) -> Floats:
    scatter: Floats = offsets.T @ offsets / len(offsets)
    return scatter


def _shrunk_scatter(offsets: Floats) -> Floats:
    shrinkage = ledoit_wolf_shrinkage(offsets, assume_centered=True) if offsets.any() else 1
    shrunk: Floats = shrunk_covariance(_scatter(offsets), max(shrinkage, 0))
    return shrunk + LEAST_SCATTER**2 * np.eye(len(shrunk))
