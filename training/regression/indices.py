"""The papers' measures of agreement between predicted and measured values."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from granaryd.daemon.grain.arrays import Floats

CONFIDENCE = 0.95
TINY = 1e-30


def rmse(predicted: Floats, measured: Floats) -> float:
    return float(np.sqrt(np.mean((predicted - measured) ** 2)))


def indices(predicted: Floats, measured: Floats) -> dict[str, float | None]:
    """The relative ones are None unless every value is above 0."""
    errors = measured - predicted
    relative: dict[str, float | None] = dict.fromkeys(
        ("mape_pct", "mrpe_pct", "bias_factor", "accuracy_factor")
    )
    if (measured > 0).all():
        relative["mape_pct"] = float(100 * np.mean(abs(errors) / measured))
        relative["mrpe_pct"] = float(100 * np.mean(errors / measured))
        if (predicted > 0).all():
            logs = np.log(predicted / measured)
            relative["bias_factor"] = float(np.exp(logs.mean()))
            relative["accuracy_factor"] = float(np.exp(abs(logs).mean()))
    return {
        "rmse": rmse(predicted, measured),
        "mae": float(abs(errors).mean()),
        "r2": float(1 - np.mean(errors**2) / measured.var()),
    } | relative


@dataclass(frozen=True)
class JointRegion:
    """The EJCR: an ellipse round the intercept and slope of predicted on measured values."""

    centre: Floats
    covariance: Floats
    radius: float

    @classmethod
    def of(cls, predicted: Floats, measured: Floats) -> JointRegion:
        line, freedom = np.column_stack([np.ones(len(measured)), measured]), len(measured) - 2
        inverse = np.linalg.pinv(line)
        centre = inverse @ predicted
        noise = max(np.sum((line @ centre - predicted) ** 2) / freedom, TINY)
        radius = np.sqrt(2 * stats.f.ppf(CONFIDENCE, 2, freedom))
        return cls(centre, noise * inverse @ inverse.T, float(radius))

    @property
    def holds_ideal(self) -> bool:
        """If it holds an intercept of 0 and a slope of 1, no bias has been shown."""
        offset = self.centre - (0, 1)
        return bool(offset @ np.linalg.pinv(self.covariance) @ offset <= self.radius**2)

    def outline(self) -> Floats:
        """A row of intercepts and a row of slopes."""
        angles = np.linspace(0, 2 * np.pi, 120)
        variances, axes = np.linalg.eigh(self.covariance)
        circle = self.radius * np.array([np.cos(angles), np.sin(angles)])
        points: Floats = self.centre[:, None] + axes * np.sqrt(abs(variances)) @ circle
        return points
