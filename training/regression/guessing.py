"""The error of guessing, and how far under it a model must come."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from granaryd.training.regression.indices import rmse
from granaryd.training.regression.intervals import independent_rows
from granaryd.training.samples import Samples

MOST_SHARE_OF_GUESSING = 0.9
LUCK = 0.025  # shared among the inputs


class Guessing(NamedTuple):
    rmse: float
    rmse_to_beat: float


def guessing(samples: Samples, folds: int, seed: int) -> Guessing:
    """The guess is the mean of the other groups.

    With few lots that differ by chance, some input will seem to explain it. So a model must also
    explain more than a correlation of that many independent rows would by luck.
    """
    guesses = np.zeros(len(samples))
    for train, test in samples.folds(folds, seed):
        guesses[test] = samples.targets[train].mean()
    if not (error := rmse(guesses, samples.targets)):
        return Guessing(0.0, 0.0)
    freedom = max(independent_rows(guesses - samples.targets, samples.groups) - 1, 1)
    chances = np.count_nonzero(np.ptp(samples.inputs, axis=0))
    unexplained = freedom / (freedom + stats.t.isf(LUCK / chances, freedom) ** 2)
    return Guessing(error, error * min(MOST_SHARE_OF_GUESSING, float(np.sqrt(unexplained))))
