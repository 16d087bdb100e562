"""How good a set of answers is. Targets and shares have a row a sniff and a column a label."""

from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.daemon.mould import verdict_numbers
from granaryd.training.samples import Samples

BIN_EDGES = (0.5, 0.7, 0.85, 0.95)  # of the probability given to the verdict
SHUFFLES = 2000


def label_weights(targets: Floats) -> Floats:
    """They sum to 1. Each label weighs the same, however many of its sniffs were collected."""
    weights: Floats = 1 / (targets @ targets.sum(axis=0))
    return weights / float(weights.sum())


def brier(shares: Floats, targets: Floats) -> Floats:
    """0 is perfect and 2 is sure and wrong. Any leading axes of `shares` are kept."""
    scores: Floats = ((shares - targets) ** 2).sum(axis=-1) @ label_weights(targets)
    return scores


@dataclass(frozen=True)
class Answers:
    """A method's answers for some samples: each label's probability, and then the strangeness."""

    predicted: Floats
    samples: Samples

    @property
    def shares(self) -> Floats:
        return self.predicted[:, :-1]

    @property
    def said(self) -> Floats:
        """A 1 in the column of each verdict. The last is `unfamiliar`."""
        return np.eye(self.predicted.shape[1])[verdict_numbers(self.shares, self.predicted[:, -1])]

    @property
    def confusion(self) -> Indices:
        """Counts by label and verdict."""
        counts: Indices = (self.samples.targets.T @ self.said).astype(np.int64)
        return counts

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / len(self.samples))

    @property
    def balanced_accuracy(self) -> float:
        return float((self.confusion.diagonal() / self.confusion.sum(axis=1)).mean())

    @property
    def brier(self) -> float:
        return float(brier(self.shares, self.samples.targets))

    @property
    def calibration_error(self) -> float:
        claimed, right, weights = self.reliability()
        return float(np.abs(claimed - right) @ weights)

    def reliability(self) -> tuple[Floats, Floats, Floats]:
        """For answers of like probability: that probability, the share right, and their weight."""
        targets, claimed = self.samples.targets, self.shares.max(axis=1)
        is_right = self.shares.argmax(axis=1) == targets.argmax(axis=1)
        _, bins = np.unique(np.digitize(claimed, BIN_EDGES), return_inverse=True)
        claims, hits, totals = (
            np.bincount(bins, label_weights(targets) * each).astype(float)
            for each in (claimed, is_right, np.ones(len(bins)))
        )
        return claims / totals, hits / totals, totals

    def luck(self, seed: int) -> float:
        """How often other labellings of the same sniffs would suit these verdicts as well.

        A group's sniffs are right or wrong together, so whole groups swap labels. That says little
        if there are only a handful, so single sniffs swap labels too, and the worse figure counts.
        """
        random, said = np.random.default_rng(seed), self.said
        classes = self.samples.targets.argmax(axis=1)
        pairs = np.column_stack([classes, self.samples.groups])
        groups, own = np.unique(pairs, axis=0, return_inverse=True)
        said_of_groups = np.zeros((len(groups), said.shape[1]))
        np.add.at(said_of_groups, own, said / np.bincount(own)[own, None])
        return max(_luck(said, classes, random), _luck(said_of_groups, groups[:, 0], random))


def _luck(said: Floats, classes: Indices, random: np.random.Generator) -> float:
    credits, rows = said[:, :-1] / np.bincount(classes), np.arange(len(classes))
    earned = credits[rows, classes].sum()
    shuffles = (random.permutation(classes) for _ in range(SHUFFLES))
    # Or no set of few groups could pass. `groupings` tells the user how little that proves.
    rivals = [credits[rows, each].sum() for each in shuffles if (each != classes).any()]
    return float((1 + np.sum(np.array(rivals) >= earned - 1e-9)) / (1 + len(rivals)))
