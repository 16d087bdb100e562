"""The papers' networks, each with its own way of choosing a size."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.ndimage import maximum_filter1d

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.comparison import Fit
from granaryd.training.formulas import squared_distances
from granaryd.training.regression.kernels import gaussian
from granaryd.training.regression.linear import least_squares
from granaryd.training.regression.perceptron import perceptrons, weight_count
from granaryd.training.regression.search import (
    Family,
    Member,
    Settings,
    fit_scaled,
    inner_errors,
    search,
)
from granaryd.training.samples import Samples

BPNN_SIZE = 15
MLP_SIZES = range(2, 17)
RBF_SIZES = range(2, 51)
RBF_WIDTHS = (2.4, 1.2, 0.6, 0.3)
TANH_SIZES = range(1, 16)
LEAST_ROWS_A_WEIGHT = 2
CORRELATION_TOLERANCE = 0.01
# Added before the logarithm, as a share of the mean, so that a count of 0 has one.
LOG_SHIFT_SHARE = 0.05


def bpnn(samples: Samples, seed: int) -> Fit:
    return search(perceptrons, [{"activation": "tanh", "size": BPNN_SIZE}], samples, seed)


def mlp(samples: Samples, seed: int) -> Fit:
    """Linear units draw the same plane at any size, so they are tried once."""
    candidates: list[Settings] = [{"activation": "linear", "size": MLP_SIZES[0]}] + [
        {"activation": activation, "size": size}
        for size in _affordable(MLP_SIZES, samples)
        for activation in ("logistic", "tanh", "exponential")
    ]
    return search(perceptrons, candidates, samples, seed)


def rbf(samples: Samples, seed: int) -> Fit:
    sizes = [size for size in RBF_SIZES if LEAST_ROWS_A_WEIGHT * size <= len(samples)]
    candidates = [
        {"size": size, "width": width} for size in sizes or RBF_SIZES[:1] for width in RBF_WIDTHS
    ]
    return search(_radial_networks, candidates, samples, seed, _worst_of_neighbours)


def _worst_of_neighbours(errors: Floats) -> Floats:
    """The final fit has other centres, so a size that only just suffices may fail there."""
    return np.ravel(maximum_filter1d(errors.reshape(-1, len(RBF_WIDTHS)), 3, axis=0))


def tanh(samples: Samples, seed: int) -> Fit:
    return _by_correlation_then_aic(perceptrons, samples, samples, seed)


def tanh_log(samples: Samples, seed: int) -> Fit:
    """Insects multiply, and so do the errors of counting them."""
    return _by_correlation_then_aic(_log_perceptrons, samples, _logs(samples)[0], seed)


def _by_correlation_then_aic(family: Family, samples: Samples, learnt: Samples, seed: int) -> Fit:
    """`learnt` has the targets as the network sees them."""
    sizes, rows = _affordable(TANH_SIZES, samples), len(samples)
    candidates: list[Settings] = [{"activation": "tanh", "size": size} for size in sizes]
    members = fit_scaled(perceptrons, candidates, learnt, seed)
    errors = np.array([member.predict(learnt.inputs) - learnt.targets for member in members])
    tiny = np.finfo(float).tiny
    mean_squares = np.maximum((errors**2).mean(axis=1), tiny)
    correlations = np.sqrt(1 - mean_squares / np.maximum(learnt.targets.var(), mean_squares))
    counts = np.array([weight_count(samples.inputs.shape[1], size) for size in sizes])
    # With the correction for few rows, which vanishes when there are many.
    aics = rows * np.log(mean_squares) + 2 * counts * rows / np.maximum(rows - counts - 1, 1)
    is_fit_enough = correlations >= correlations.max() - CORRELATION_TOLERANCE
    best = candidates[int(np.where(is_fit_enough, aics, np.inf).argmin())]
    (member,) = fit_scaled(family, [best], samples, seed)
    details = {"sizes": list(zip(sizes, correlations, aics, strict=True))}
    return Fit(member.predict, inner_errors(family, [best], samples, seed)[0], best, details)


def _affordable(sizes: range, samples: Samples) -> Sequence[int]:
    most = len(samples) / LEAST_ROWS_A_WEIGHT
    affordable = [each for each in sizes if weight_count(samples.inputs.shape[1], each) <= most]
    return affordable or sizes[:1]


def _logs(samples: Samples) -> tuple[Samples, float]:
    least = samples.targets.min()
    shift = float((LOG_SHIFT_SHARE * (samples.targets.mean() - least) or 1) - least)
    return Samples(samples.inputs, np.log(samples.targets + shift), samples.groups), shift


def _log_perceptrons(
    samples: Samples, candidates: Sequence[Settings], seed: int
) -> Iterator[Member]:
    logs, shift = _logs(samples)

    def predict(member: Member, rows: Floats) -> Floats:
        return np.exp(member.predict(rows)) - shift

    for member in fit_scaled(perceptrons, candidates, logs, seed):
        yield Member(partial(predict, member))


def _radial_networks(
    samples: Samples, candidates: Sequence[Settings], seed: int
) -> Iterator[Member]:
    """Gaussian units at k-means centres, and a linear output."""
    places = np.random.default_rng(seed).permutation(np.unique(samples.inputs, axis=0))
    centres: dict[int, Floats] = {}
    for each in candidates:
        if (size := each["size"]) not in centres:
            with warnings.catch_warnings(action="ignore"):  # a centre with no rows stays put
                centres[size] = kmeans2(places, places[:size], minit="matrix")[0]
        units = partial(_radial_units, centres=centres[size], width=each["width"])
        yield Member(least_squares(units, samples))


def _radial_units(rows: Floats, centres: Floats, width: float) -> Floats:
    return gaussian(squared_distances(rows, centres), width)
