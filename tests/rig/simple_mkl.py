"""SimpleMKL as the fatty-acid paper gives it, over libsvm: the yardstick for our own solver."""

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.svm import SVR


def simple_mkl(kernels, targets, cost, epsilon, most_gap=1e-3, most_steps=300):
    """The kernels' weights, the objective, and the fitted values."""

    def solve(weights):
        mix = np.tensordot(weights, kernels, 1)
        svr = SVR(kernel="precomputed", C=cost, epsilon=epsilon, tol=1e-6).fit(mix, targets)
        beta = np.zeros(len(targets))
        beta[svr.support_] = svr.dual_coef_[0]
        slopes = -(kernels @ beta @ beta) / 2
        objective = targets @ beta - epsilon * abs(beta).sum() + weights @ slopes
        return objective, slopes, mix @ beta + svr.intercept_

    weights = np.full(len(kernels), 1 / len(kernels))
    for _ in range(most_steps):
        objective, slopes, fitted = solve(weights)
        if weights @ slopes - slopes.min() < most_gap * objective:
            break
        largest = weights.argmax()
        descent = slopes[largest] - slopes
        descent[(weights == 0) & (descent < 0)] = 0
        descent[largest] = -descent.sum()
        longest = descent * np.min(-weights[descent < 0] / descent[descent < 0])

        def moved(share, start=weights, longest=longest):
            return np.where((each := start + share * longest) > 1e-12, each, 0)

        best = minimize_scalar(
            lambda share: solve(moved(share))[0], bounds=(0, 1), options={"xatol": 1e-3}
        )
        weights = moved(1 if solve(moved(1))[0] <= best.fun else best.x)
    return weights, objective, fitted
