"""How much each input matters, so that a kernel's distances can heed the ones that do."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.formulas import Scale, squared_distances
from granaryd.training.regression.kernels import gaussian
from granaryd.training.samples import Samples

MOST_ROWS = 300
MOST_STEPS = 20
# Few rows should not make the weights differ wildly: the standard deviation of their logarithms.
PRIOR_LOG_SPREAD = 1.0
LOG_BOUNDS = (-8.0, 5.0)
FIRST_LOG_NOISE = -2.0


def input_weights(samples: Samples, seed: int) -> Floats:
    """Up to 1: the inverse widths under which a Gaussian process finds the targets likeliest."""
    some = samples.at_most(MOST_ROWS, seed)
    points = some.inputs - some.inputs.mean(axis=0)
    targets = Scale.standard(some.targets).apply(some.targets)
    start = np.append(np.zeros(points.shape[1] + 1), FIRST_LOG_NOISE)
    found = minimize(
        _surprise,
        start,
        (points, targets),
        "L-BFGS-B",
        jac=True,
        bounds=[LOG_BOUNDS] * len(start),
        options={"maxiter": MOST_STEPS},
    )
    weights: Floats = np.exp(found.x[:-2] - found.x[:-2].max())
    return weights


def _surprise(logs: Floats, points: Floats, targets: Floats) -> tuple[float, Floats]:
    """The negative log likelihood, and its slope in the logarithms of weights, signal and noise."""
    weighted, (signal, noise) = points * np.exp(logs[:-2]), np.exp(logs[-2:])
    kernel = signal * gaussian(squared_distances(weighted, weighted), 1)
    identity = np.eye(len(targets))
    factor = cho_factor(kernel + noise * identity, check_finite=False)
    inverse = cho_solve(factor, identity, check_finite=False)
    fitted = inverse @ targets
    slack = inverse - np.outer(fitted, fitted)
    pull = slack * kernel
    by_weight = 2 * ((pull @ weighted) * weighted).sum(axis=0) - 2 * pull.sum(axis=0) @ weighted**2
    spread = (logs[:-2] - logs[:-2].mean()) / PRIOR_LOG_SPREAD
    surprise = targets @ fitted / 2 + np.log(factor[0].diagonal()).sum() + spread @ spread / 2
    slopes = [*(by_weight + spread / PRIOR_LOG_SPREAD), pull.sum() / 2, noise * slack.trace() / 2]
    return float(surprise), np.array(slopes)
