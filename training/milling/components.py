"""Principal components of the standardised properties, and their varimax rotation."""

import itertools
from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.formulas import Scale

LEAST_EIGENVALUE = 1.0
LEAST_SHARE = 0.85
FEWEST_ROTATED = 2  # for people to see: one component alone cannot be rotated
SETTLED_RAD = 1e-9
MOST_SWEEPS = 200
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Components:
    eigenvalues: Floats  # of the correlations, falling
    vectors: Floats  # property by kept component
    rotated: Floats  # loadings, property by rotated component
    telling: Floats  # the same of the kept components alone; the next one is mostly noise

    @property
    def shares(self) -> Floats:
        return self.eigenvalues / float(self.eigenvalues.sum())


def components(values: Floats) -> Components:
    points = Scale.standard(values).apply(values)
    eigenvalues, vectors = np.linalg.eigh(points.T @ points / len(points))
    eigenvalues, vectors = np.maximum(eigenvalues[::-1], 0), _signed(vectors[:, ::-1])
    enough = 1 + int(np.argmax(eigenvalues.cumsum() >= LEAST_SHARE * eigenvalues.sum()))
    kept = max(enough, int((eigenvalues > LEAST_EIGENVALUE).sum()))
    loadings = vectors * np.sqrt(eigenvalues)
    rotated = varimax(loadings[:, : max(kept, FEWEST_ROTATED)])
    return Components(eigenvalues, vectors[:, :kept], rotated, varimax(loadings[:, :kept]))


def varimax(loadings: Floats) -> Floats:
    """Kaiser's, pair by pair, with rows normalised as in SPSS. The strongest comes first.

    scikit-learn offers it only inside factor analysis, and without the normalisation.
    """
    lengths = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), NEGLIGIBLE)
    rotated = loadings / lengths
    for _ in range(MOST_SWEEPS):
        largest_rad = 0.0
        for first, second in itertools.combinations(range(rotated.shape[1]), 2):
            plane = rotated[:, first] + 1j * rotated[:, second]
            angle_rad = np.angle((plane**4).mean() - (plane**2).mean() ** 2) / 4
            plane *= np.exp(-1j * angle_rad)
            rotated[:, first], rotated[:, second] = plane.real, plane.imag
            largest_rad = max(largest_rad, abs(angle_rad))
        if largest_rad < SETTLED_RAD:
            break
    rotated *= lengths
    return _signed(rotated[:, np.argsort(-(rotated**2).sum(axis=0), kind="stable")])


def _signed(columns: Floats) -> Floats:
    """A column's sign is arbitrary. Fix it, so that every machine gives the same."""
    return np.where(columns.sum(axis=0) < 0, -columns, columns)
