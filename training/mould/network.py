"""The e-nose paper's BP network: one hidden layer of sigmoid units, on curves scaled to 0-1."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.formulas import Scale, softmax
from granaryd.training.mould.curves import Curves
from granaryd.training.mould.scores import label_weights
from granaryd.training.samples import Samples

HIDDEN_UNITS = 16
WEIGHT_DECAY = 0.05
MOST_STEPS = 60


def back_propagate(samples: Samples, seed: int) -> Callable[[Floats], Floats]:
    """Gives the function from rows of features to each label's share."""
    curves = Curves.of(samples.inputs)
    scale = Scale.standard(scaled := curves.scaled_0_to_1(samples.inputs))
    inputs, targets = scale.apply(scaled), samples.targets
    weights = len(samples) * label_weights(targets)[:, None]
    cut = (inputs.shape[1] + 1) * HIDDEN_UNITS

    def layers(flat: Floats) -> tuple[Floats, Floats]:
        """The last row of each holds its biases."""
        return flat[:cut].reshape(-1, HIDDEN_UNITS), flat[cut:].reshape(HIDDEN_UNITS + 1, -1)

    def forward(flat: Floats, rows: Floats) -> tuple[Floats, Floats]:
        first, second = layers(flat)
        hidden = (1 + np.tanh((rows @ first[:-1] + first[-1]) / 2)) / 2  # a sigmoid
        return hidden, softmax(hidden @ second[:-1] + second[-1])

    def loss_and_slopes(flat: Floats) -> tuple[float, Floats]:
        hidden, shares = forward(flat, inputs)
        outer = weights * (shares - targets)
        inner = outer @ layers(flat)[1][:-1].T * hidden * (1 - hidden)
        slopes = [inputs.T @ inner, inner.sum(axis=0), hidden.T @ outer, outer.sum(axis=0)]
        loss = WEIGHT_DECAY / 2 * flat @ flat - (weights * targets * np.log(shares + 1e-300)).sum()
        return loss, WEIGHT_DECAY * flat + np.concatenate(slopes, axis=None)

    start = np.random.default_rng(seed).normal(0, 0.1, cut + (HIDDEN_UNITS + 1) * targets.shape[1])
    options = {"maxiter": MOST_STEPS, "ftol": 1e-3}
    best = minimize(loss_and_slopes, start, method="L-BFGS-B", jac=True, options=options).x
    return lambda rows: forward(best, scale.apply(curves.scaled_0_to_1(rows)))[1]
