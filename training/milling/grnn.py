"""The generalised regression network: a mean of known targets, weighted by nearness."""

from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.formulas import Scale, softmax, squared_distances
from granaryd.training.samples import Samples

SPREADS = np.geomspace(0.02, 1.0, 18)


@dataclass(frozen=True)
class Grnn:
    scale: Scale
    known: Floats
    targets: Floats
    rmse_by_spread: Floats

    @classmethod
    def fit(cls, samples: Samples) -> Grnn:
        """Tries each spread with each group left out in turn. Inputs are scaled to [-1, 1]."""
        unit = Scale.min_max(samples.inputs)
        scale = Scale(unit.centre + unit.unit / 2, unit.unit / 2)
        known = scale.apply(samples.inputs)
        squares = squared_distances(known, known)
        squares[samples.groups[:, None] == samples.groups] = np.inf
        errors = [_estimate(squares, each, samples.targets) - samples.targets for each in SPREADS]
        return cls(scale, known, samples.targets, np.sqrt(np.square(errors).mean(axis=1)))

    @property
    def spread(self) -> float:
        return float(SPREADS[self.rmse_by_spread.argmin()])

    def predict(self, rows: Floats) -> Floats:
        squares = squared_distances(self.scale.apply(rows), self.known)
        return _estimate(squares, self.spread, self.targets)


def _estimate(squares: Floats, spread: float, targets: Floats) -> Floats:
    estimates: Floats = softmax(squares / (-2 * spread**2)) @ targets
    return estimates
