"""Support vector regression, on the paper's mix of kernels and on a single Gaussian."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.comparison import Fit
from granaryd.training.formulas import squared_distances
from granaryd.training.regression.kernels import (
    gaussian,
    kernel_stack,
    mixed_kernel,
    variances_and_ranks,
)
from granaryd.training.regression.relevance import input_weights
from granaryd.training.regression.search import Member, Predict, Settings, search
from granaryd.training.regression.svr_solver import solve_svr
from granaryd.training.samples import Samples

EPSILON = 0.001  # of the targets' span, as in the paper's single-kernel SVR
# Memory grows with the square of the rows: 32 kernels of 700 take 125 MB, and one of 3000 takes 72.
MOST_ROWS_FOR_WEIGHTS = 700
MOST_ROWS = 3000
LEAST_WEIGHT = 1e-4
# Each kernel is divided by its effective rank to the power `thrift`. At 0, the narrowest kernels
# are so cheap that they soak up the signal with the noise.
MIXES = [
    {"inputs": inputs, "thrift": thrift, "C": cost}
    for inputs in ("weighted", "equal")
    for thrift, cost in ((0.5, 0.1), (0.5, 3), (1, 1), (1, 10), (1.5, 3), (1.5, 30))
]
# Inside the ranges that the paper's particle swarm searches.
SINGLES = [
    {"width": width, "C": cost}
    for width in (16, 8, 4, 2, 1, 0.5, 0.25, 0.125)
    for cost in (1, 10, 100, 1000)
]


def mksvr(samples: Samples, seed: int) -> Fit:
    return search(mixes, MIXES, samples, seed)


def svr(samples: Samples, seed: int) -> Fit:
    return search(_singles, SINGLES, samples, seed)


def mixes(samples: Samples, candidates: Sequence[Settings], seed: int) -> Iterator[Member]:
    """The kernels' weights are learnt on some of the rows, then the SVR on all."""
    samples = samples.at_most(MOST_ROWS, seed)
    some = samples.at_most(MOST_ROWS_FOR_WEIGHTS, seed)
    for inputs, alike in itertools.groupby(candidates, lambda each: each["inputs"]):
        heed = input_weights(some, seed) if inputs == "weighted" else np.ones(some.inputs.shape[1])
        stack = kernel_stack(some.inputs * heed)
        variances, ranks = variances_and_ranks(stack)
        scales = np.ones(len(stack))
        for each in alike:
            earlier, scales = scales, 1 / (variances * (ranks / ranks.min()) ** each["thrift"])
            stack *= (scales / earlier)[:, None, None]
            weights = solve_svr(stack, some.targets, each["C"], EPSILON).weights
            weights = np.where(weights > LEAST_WEIGHT, weights, 0)
            kernel = partial(mixed_kernel, weights=weights * scales)
            details = {"kernel_weights": weights, "input_weights": heed}
            yield Member(_fit(kernel, heed, samples, each["C"]), details)


def _singles(samples: Samples, candidates: Sequence[Settings], seed: int) -> Iterator[Member]:
    samples = samples.at_most(MOST_ROWS, seed)
    for each in candidates:
        kernel = partial(_single_kernel, width=each["width"])
        yield Member(_fit(kernel, np.ones(samples.inputs.shape[1]), samples, each["C"]))


def _single_kernel(rows: Floats, known: Floats, width: float) -> Floats:
    return gaussian(squared_distances(rows, known), width)


def _fit(
    kernel: Callable[[Floats, Floats], Floats], heed: Floats, samples: Samples, cost: float
) -> Predict:
    known = samples.inputs * heed
    solution = solve_svr(kernel(known, known)[None], samples.targets, cost, EPSILON)
    return lambda rows: kernel(rows * heed, known) @ solution.coefficients + solution.bias
