"""Specht's probabilistic neural network: the mean of a Gaussian kernel over each label's sniffs."""

from collections.abc import Callable

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.formulas import squared_distances
from granaryd.training.mould.scores import label_weights
from granaryd.training.samples import Samples

LEAST_LOG_KERNEL = -50


class Pnn:
    def __init__(self, view: Callable[[Floats], Floats], samples: Samples) -> None:
        """`view` turns rows of features into the points whose distances count."""
        self._view = view
        self._patterns = view(samples.inputs).astype(np.float32)  # which halves the file
        self._votes = (samples.targets * label_weights(samples.targets)[:, None]).astype(np.float32)

    def shares(self, rows: Floats, spread: float) -> Floats:
        return self._vote(self._squares(rows), spread)

    def shares_by_spread(self, rows: Floats, spreads: Floats) -> Floats:
        squares = self._squares(rows)
        return np.array([self._vote(squares, spread) for spread in spreads.tolist()])

    def _squares(self, rows: Floats) -> Floats:
        return squared_distances(self._view(rows), self._patterns)  # type: ignore[arg-type]

    def _vote(self, squares: Floats, spread: float) -> Floats:
        # Relative to the nearest, no spread is so narrow that every kernel underflows.
        nearest = squares.min(axis=1, keepdims=True)
        logs = np.maximum((nearest - squares) / (2 * spread**2), LEAST_LOG_KERNEL)
        votes = np.exp(logs) @ self._votes
        shares: Floats = votes / votes.sum(axis=1, keepdims=True)
        return shares
