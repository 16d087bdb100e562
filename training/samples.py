"""Labelled rows, and their division into folds that never split a group."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices


@dataclass(frozen=True)
class Samples:
    """A regression has one target a row. A classifier has a 1 in its class's column."""

    inputs: Floats
    targets: Floats
    groups: Indices

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: Indices) -> Samples:
        return Samples(self.inputs[rows], self.targets[rows], self.groups[rows])

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    def folds(self, most: int, seed: int) -> Iterator[tuple[Indices, Indices]]:
        """Rows to fit and rows to test. Up to `most` groups, each is left out alone.

        Groups are dealt out class by class, so that no fold takes all of one class.
        """
        _, first_rows, own = np.unique(self.groups, return_index=True, return_inverse=True)
        order = np.random.default_rng(seed).permutation(len(first_rows))
        if self.targets.ndim == 2:
            order = order[np.argsort(self.targets[first_rows[order]].argmax(axis=1), kind="stable")]
        if (count := min(len(order), most)) > 1:
            fold_of_row = (np.argsort(order) % count)[own]
            for fold in range(count):
                yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)

    def at_most(self, count: int, seed: int) -> Samples:
        if len(self) <= count:
            return self
        return self[np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False))]
