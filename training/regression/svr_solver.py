"""Support vector regression on the best convex mix of several kernels.

SimpleMKL descends on the kernels' weights, and solves a whole SVR at every step. This solves the
same problem at once, in its dual form, by a primal-dual interior-point method:

    maximise  y·β - ε Σ|β| - t   where  ½ β·K_m·β ≤ t for each kernel,  Σβ = 0,  |β| ≤ C

The multipliers of the first constraints are the kernels' weights, and that of the second is the
bias. With one kernel it is a plain SVR.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from granaryd.daemon.grain.arrays import Floats

MOST_STEPS = 80
TOLERANCE = 1e-5  # of the duality gap, as a share of the objective
LEAST_OBJECTIVE = 1e-6
TO_THE_EDGE = 0.99
JITTER = 1e-10
SIGNS = np.array([[1.0], [-1.0]])  # β is a positive part less a negative part


class Solution(NamedTuple):
    coefficients: Floats
    bias: float
    weights: Floats
    objective: float


@dataclass(frozen=True)
class _Point:
    """A place in the search, or a step from one.

    `gaps` are the distances to the constraints: β's two parts from 0, the same from C, and each
    kernel's from t. `prices` are their multipliers.
    """

    gaps: Floats
    prices: Floats
    bias: float
    ceiling: float  # t

    def moved(self, step: _Point, share: float) -> _Point:
        return _Point(
            self.gaps + share * step.gaps,
            self.prices + share * step.prices,
            self.bias + share * step.bias,
            self.ceiling + share * step.ceiling,
        )

    def room_for(self, step: _Point) -> float:
        shrinking = -min((step.gaps / self.gaps).min(), (step.prices / self.prices).min())
        return float(TO_THE_EDGE / max(shrinking, TO_THE_EDGE))


def solve_svr(kernels: Floats, targets: Floats, cost: float, epsilon: float) -> Solution:
    """`kernels` is a stack of square matrices. The targets should span about 0 to 1."""
    count, rows = len(kernels), len(targets)
    start = min(cost / 2, 1.0)
    gaps = np.repeat([start, cost - start, start * count], [2 * rows, 2 * rows, count])
    point = _Point(gaps, start / gaps, float(np.median(targets)), start * count)
    for _ in range(MOST_STEPS):
        system = _Newton(kernels, targets, cost, epsilon, point)
        if system.duality_gap <= TOLERANCE * max(system.objective, LEAST_OBJECTIVE):
            break
        point = system.next_point()
    return Solution(system.beta, system.point.bias, system.weights, system.objective)


class _Newton:
    """The optimality conditions, made linear about a point."""

    def __init__(
        self, kernels: Floats, targets: Floats, cost: float, epsilon: float, point: _Point
    ) -> None:
        self.point, self._kernels, self._rows = point, kernels, len(targets)
        positive, _, slacks = self._split(point.gaps)
        floor_prices, cap_prices, self.weights = self._split(point.prices)
        self.beta = positive[0] - positive[1]
        self._pulls = kernels @ self.beta
        norms = self._pulls @ self.beta / 2
        errors = self.weights @ self._pulls + point.bias - targets
        self._imbalance = SIGNS * errors + epsilon - floor_prices + cap_prices
        self._excess = norms - point.ceiling + slacks
        self.objective = float(targets @ self.beta - epsilon * abs(self.beta).sum() - norms.max())
        primal = self.weights @ norms + cost * np.maximum(abs(errors) - epsilon, 0).sum()
        self.duality_gap = float(primal - self.objective)

    def next_point(self) -> _Point:
        """Mehrotra's predictor and corrector."""
        point = self.point
        self._factorise()
        products = point.gaps * point.prices
        guess = self._step(-products)
        trial = point.moved(guess, point.room_for(guess))
        aim = products.mean() * (trial.gaps @ trial.prices / products.sum()) ** 3
        step = self._step(aim - products - guess.gaps * guess.prices)
        return point.moved(step, point.room_for(step))

    def _split(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        floors, caps = values[: 4 * self._rows].reshape(2, 2, -1)
        return floors, caps, values[4 * self._rows :]

    def _factorise(self) -> None:
        floors, caps, kernel_stiffness = self._split(self.point.prices / self.point.gaps)
        self._give = 1 / (floors + caps)
        self._stiffness = 1 / self._give.sum(axis=0)
        matrix = np.tensordot(self.weights, self._kernels, 1)
        matrix.flat[:: self._rows + 1] += self._stiffness + JITTER
        self._factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        self._border = np.vstack([self._pulls, np.ones(self._rows)])
        self._spread = cho_solve(self._factor, self._border.T, check_finite=False)
        # What is left is small: the steps of the weights, of the bias and of t.
        count = len(self.weights)
        self._small = np.zeros((count + 2, count + 2))
        self._small[:-1, :-1] = self._border @ self._spread
        self._small[range(count), range(count)] += 1 / kernel_stiffness
        self._small[:count, -1] = self._small[-1, :count] = 1

    def _step(self, wanted: Floats) -> _Point:
        """`wanted` is the change in each product of a gap and its price."""
        point = self.point
        floors, caps, _ = self._split(wanted / point.gaps)
        push = floors - caps - self._imbalance
        free_beta = (SIGNS * push * self._give).sum(axis=0)
        held_beta = cho_solve(self._factor, self._stiffness * free_beta, check_finite=False)
        misses = [*(self._excess + self._split(wanted)[2] / self.weights), self.beta.sum()]
        sides = [*(self._border @ held_beta + misses), 1 - self.weights.sum()]
        small = np.linalg.solve(self._small, sides)
        beta = held_beta - self._spread @ small[:-1]
        parts = ((push - SIGNS * (free_beta - beta) * self._stiffness) * self._give).ravel()
        slacks = (self._split(wanted)[2] - self._split(point.gaps)[2] * small[:-2]) / self.weights
        gaps = np.concatenate([parts, -parts, slacks])
        return _Point(gaps, (wanted - point.prices * gaps) / point.gaps, small[-2], small[-1])
