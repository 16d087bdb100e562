"""What every method shares while it makes its choices: inner folds, and how to pick a winner."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.training.mould.scores import brier
from granaryd.training.samples import Samples

EQUAL_WITHIN = 1e-3  # of the Brier score
# On a small set, a rival that leads by less than these mostly does worse on new groups.
CLEAR_LEAD = 0.005
CLEAR_LEAD_SHARE = 0.1


@dataclass(frozen=True)
class Tuned:
    shares: Callable[[Floats], Floats]  # from rows of features, by label
    held_out: Floats  # the shares of each inner fold's test rows in turn
    settings: dict[str, str | int | float]
    details: dict[str, Any] = field(default_factory=dict)


class InnerFolds:
    def __init__(self, samples: Samples, most: int, seed: int) -> None:
        """A label with one group is split, or a method that never gave it would look perfect.

        That sways choices only, and never the score.
        """
        groups = samples.groups.copy()
        for is_own in samples.targets.T.astype(bool):
            if len(np.unique(groups[is_own])) == 1:
                groups[is_own] = groups.max() + 1 + np.arange(is_own.sum())
        self.samples = samples
        self.splits: list[tuple[Samples, Indices]] = [
            (samples[train], test)
            for train, test in Samples(samples.inputs, samples.targets, groups).folds(most, seed)
        ]
        self.targets = np.vstack([samples.targets[test] for _, test in self.splits])

    def loss(self, held_out: Floats) -> Floats:
        return brier(held_out, self.targets)


def first_best(losses: Floats) -> int:
    return int((losses <= losses.min() + EQUAL_WITHIN).argmax())


def as_a_rival(loss: float) -> float:
    """A loss as it counts against the first choice's."""
    return (loss + CLEAR_LEAD) / (1 - CLEAR_LEAD_SHARE)
