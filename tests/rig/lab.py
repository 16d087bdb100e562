"""Regressions trained on arrays, with no table or report between."""

from pathlib import Path

import numpy as np

from granaryd.daemon.grain.phytosterol import published_sterols_mg_per_g
from granaryd.training.regression.lab_set import Columns, LabSet
from granaryd.training.regression.trainer import METHODS, Request, train_regression
from granaryd.training.samples import Samples


def lab_set(inputs, targets, groups=None):
    """With no groups, rows with the same inputs stay together, as under --ungrouped."""
    if groups is None:
        groups = np.unique(inputs, axis=0, return_inverse=True)[1].ravel()
    columns = Columns([f"x{each}" for each in range(inputs.shape[1])], "y", [])
    lines = list(range(len(targets)))
    return LabSet(Path("arrays"), columns, Samples(inputs, targets, groups), lines, [], True)


def train(lab, task, method=None):
    """If a method is named, no other is tried."""
    methods = {method: METHODS[task][method]} if method else METHODS[task]
    return train_regression(lab, Request(task, "any", method, 0), methods, lambda steps, _: steps)


def sterol_samples(random, count):
    """Conditions drawn evenly from the published surface's range, and its values there."""
    inputs = random.uniform((0.75, 12, 0), (0.9, 30, 72), (3 * count, 3))
    sterols = published_sterols_mg_per_g(*inputs.T)
    inside = np.flatnonzero(np.isfinite(sterols))[:count]
    return inputs[inside], sterols[inside]
