"""Complete samples, from readings of unequal count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.training.milling.trial import Trial
from granaryd.training.samples import Samples

FEWEST_RUNS = 3  # with one held out, two must remain to choose the spread


@dataclass(frozen=True)
class Pooled:
    samples: Samples  # each target is a degree of milling
    readings: Indices  # by property, how many a sample usually averages
    millings: int
    held_out: str  # what the samples' groups are


def pool(trial: Trial, names: Sequence[str]) -> Pooled:
    """Replicates of one milling are near copies, so no fold may split them."""
    if trial.runs is not None:
        by_run = _pool(trial, names, trial.runs, "runs")
        samples = by_run.samples
        runs_by_level = (set(samples.groups[samples.targets == each]) for each in trial.dom_pct)
        if samples.group_count >= FEWEST_RUNS and min(map(len, runs_by_level)) > 1:
            return by_run
    return _pool(trial, names, trial.levels, "levels")


def _pool(trial: Trial, names: Sequence[str], groups: Indices, held_out: str) -> Pooled:
    """100 kernels beside 5 densities make 5 samples of 20 kernels. No reading is used twice."""
    values = np.column_stack([trial.values[name] for name in names])
    inputs: list[Floats] = []
    millings: list[tuple[int, int]] = []
    readings = []
    for group, level in sorted(set(zip(groups, trial.levels, strict=True))):
        rows = values[(groups == group) & (trial.levels == level)]
        columns = [each[~np.isnan(each)] for each in rows.T]
        if count := min(map(len, columns)):
            parts = zip(*(np.array_split(each, count) for each in columns), strict=True)
            inputs += [np.array([each.mean() for each in part]) for part in parts]
            millings += [(group, level)] * count
            readings.append([len(each) // count for each in columns])
    own_groups, own_levels = np.array(millings, np.int64).reshape(-1, 2).T
    usual = np.median(readings or [[1] * len(names)], axis=0).astype(np.int64)
    samples = Samples(np.array(inputs), trial.dom_pct[own_levels], own_groups)
    return Pooled(samples, usual, len(readings), held_out)
