"""Whether a smell is like those that bore the label it is about to get."""

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.formulas import reach, squared_distances
from granaryd.training.mould.curves import Curves
from granaryd.training.samples import Samples

# However alike the training sniffs, every response may be off by this much, in logarithms.
LEAST_REACH = 0.27
# A few groups can be alike by chance, so a label's reach is no less than this share of the usual.
LEAST_SHARE_OF_USUAL_REACH = 0.7
# Or one contaminated sniff would stretch its label over nearly any new smell.
ODD_BEYOND = 3
# More or less of the same smell is only half as strange as another smell.
STRENGTH_DISCOUNT = 0.5
# A graph cannot branch, so other labels' sniffs are pushed out of reach once 1 % less likely.
SHARPNESS = 100


class Familiarity:
    """Distances are between whole responses, since a classifier's own view hides what is new.

    Only sniffs of the verdict's label count, each label with its own reach. So a new smell does
    not pass for sound because spoiled grain is varied, or because it is near spoiled grain.
    """

    def __init__(self, samples: Samples) -> None:
        self._curves = Curves.of(samples.inputs)
        points = self._points(samples.inputs)
        self._known = points.astype(np.float32)
        self._classes = samples.targets.argmax(axis=1)
        labels, own = np.unique(self._classes, return_inverse=True)
        of_labels = labels[:, None] == self._classes
        reaches = np.array(
            [reach(points[each], samples.groups[each], ODD_BEYOND) for each in of_labels]
        )
        least = max(
            LEAST_REACH * np.sqrt(points.shape[1]), LEAST_SHARE_OF_USUAL_REACH * np.median(reaches)
        )
        self._reaches = np.maximum(reaches, least)[own]

    def strangeness(self, rows: Floats, shares: Floats) -> Floats:
        """Over 1 is unfamiliar."""
        squares = squared_distances(self._points(rows), self._known)  # type: ignore[arg-type]
        behind = SHARPNESS * (shares.max(axis=1, keepdims=True) - shares)
        nearest: Floats = (np.sqrt(squares) / self._reaches + behind[:, self._classes]).min(axis=1)
        return nearest

    def _points(self, rows: Floats) -> Floats:
        logs = self._curves.compressed(rows)
        strengths = logs.sum(axis=1, keepdims=True) / self._curves.columns.size
        points: Floats = logs - STRENGTH_DISCOUNT * strengths
        return points
