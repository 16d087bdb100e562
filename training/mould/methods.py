"""The rival classifiers. Each is tuned on inner folds of what it is given, and then calibrated."""

from collections.abc import Callable
from functools import partial

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.comparison import Fit, Method
from granaryd.training.mould.calibration import Calibration
from granaryd.training.mould.familiarity import Familiarity
from granaryd.training.mould.lda_pnn import lda_pnn
from granaryd.training.mould.paper import paper_bp, paper_pnn
from granaryd.training.mould.tuning import InnerFolds, Tuned, as_a_rival
from granaryd.training.samples import Samples

FIRST_CHOICE = "lda-pnn"
# A large set hardly misses a fifth of itself, and takes long to fit.
LARGE_SNIFFS = 500
LARGE_FOLDS = 5
# This bounds time, memory and the model's size. A larger set is still scored whole.
MOST_SNIFFS = 2000

# Each with its count of inner folds. The network is slow, and has only its calibration to choose.
TUNERS: dict[str, tuple[Callable[[InnerFolds, int], Tuned], int]] = {
    FIRST_CHOICE: (lda_pnn, 10),
    "paper-pnn": (paper_pnn, 10),
    "paper-bp": (paper_bp, 4),
}


def fold_count(samples: Samples, most: int) -> int:
    return most if len(samples) <= LARGE_SNIFFS else min(most, LARGE_FOLDS)


def ranking_loss(name: str, brier: float) -> float:
    return brier if name == FIRST_CHOICE else as_a_rival(brier)


def _fit(name: str, samples: Samples, seed: int) -> Fit:
    """Its prediction holds each label's probability, and then the strangeness."""
    samples, (tune, most_folds) = _thinned(samples, seed), TUNERS[name]
    folds = InnerFolds(samples, fold_count(samples, most_folds), seed)
    tuned = tune(folds, seed)
    calibration, familiarity = Calibration.fit(tuned.held_out, folds.targets), Familiarity(samples)
    places = np.eye(samples.targets.shape[1] + 1)

    def predict(rows: Floats) -> Floats:
        shares = calibration.apply(tuned.shares(rows))
        known: Floats = shares @ places[:-1]
        return known + familiarity.strangeness(rows, shares)[:, None] * places[-1:]

    return Fit(
        predict,
        ranking_loss(name, float(folds.loss(calibration.apply(tuned.held_out)))),
        tuned.settings | {"temperature": calibration.temperature},
        tuned.details | {"uncalibrated": tuned.shares},
    )


METHODS: dict[str, Method] = {name: partial(_fit, name) for name in TUNERS}


def _thinned(samples: Samples, seed: int) -> Samples:
    """The commonest labels lose sniffs first."""
    order = np.random.default_rng(seed).permutation(len(samples))
    shuffled = samples.targets[order]
    ranks = (shuffled.cumsum(axis=0) * shuffled).sum(axis=1)
    return samples[np.sort(order[np.argsort(ranks, kind="stable")[:MOST_SNIFFS]])]
