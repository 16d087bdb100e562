"""The e-nose paper's two classifiers, both on the features of curves scaled to 0-1."""

import numpy as np

from granaryd.training.mould.curves import Curves
from granaryd.training.mould.network import HIDDEN_UNITS, back_propagate
from granaryd.training.mould.pnn import Pnn
from granaryd.training.mould.tuning import InnerFolds, Tuned, first_best

SPREADS = np.geomspace(1.28, 0.0025, 19)  # the paper's own 0.005 is among them


def paper_pnn(folds: InnerFolds, _seed: int) -> Tuned:
    rows = folds.samples.inputs
    view = Curves.of(rows).scaled_0_to_1
    held_out = np.concatenate(
        [Pnn(view, train).shares_by_spread(rows[test], SPREADS) for train, test in folds.splits],
        axis=-2,
    )
    best, pnn = first_best(losses := folds.loss(held_out)), Pnn(view, folds.samples)
    return Tuned(
        lambda rows: pnn.shares(rows, SPREADS[best]),
        held_out[best],
        {"spread": float(SPREADS[best])},
        {"spreads": SPREADS, "losses": losses},
    )


def paper_bp(folds: InnerFolds, seed: int) -> Tuned:
    rows = folds.samples.inputs
    held_out = [back_propagate(train, seed)(rows[test]) for train, test in folds.splits]
    return Tuned(back_propagate(folds.samples, seed), np.vstack(held_out), {"units": HIDDEN_UNITS})
