"""Making probabilities mean what they say: verdicts given at 90 % are right nine times in ten."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.formulas import softmax
from granaryd.training.mould.scores import label_weights

TEMPERATURES = 2 ** np.arange(-1, 6.1, 0.5)
DOUBTS = 2 ** np.arange(0, 7.0)  # times the least
TINY = 1e-30


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling, and a share of every answer that is spread over all labels.

    Neither can change which label is the likeliest.
    """

    temperature: float
    doubt: float
    label_count: int

    @classmethod
    def fit(cls, held_out: Floats, targets: Floats) -> Calibration:
        count, labels = targets.shape
        # Laplace's rule: after n right answers, the next is still wrong once in n + 2.
        doubts = DOUBTS / (count + 2) * labels / (labels - 1)
        weights = count * label_weights(targets)

        def surprise(calibration: Calibration) -> float:
            given = (calibration.apply(held_out) * targets).sum(axis=1)
            # It takes evidence to move the temperature from 1.
            return float(np.log(calibration.temperature) ** 2 / 2 - weights @ np.log(given))

        pairs = product(TEMPERATURES.tolist(), doubts[doubts < 1].tolist())
        return min((cls(*pair, labels) for pair in pairs), key=surprise)

    def apply(self, shares: Floats) -> Floats:
        cooled = softmax(np.log(shares + TINY) / self.temperature)
        return (1 - self.doubt) * cooled + self.doubt / self.label_count
