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


def insect_text(density=lambda lot, days, temp_c: 5 * np.exp(days * temp_c / 1000)):
    """A table of six lots, with 3 % of noise."""
    random, rows = (
        np.random.default_rng(0),
        ["lot,days,sugar_pct,moisture_pct,temp_c,insects_per_kg"],
    )
    for lot, temp_c in enumerate((24, 32, 26, 30, 22, 28)):
        for days in range(0, 81, 20):
            count = density(lot, days, temp_c) * random.lognormal(0, 0.03)
            rows.append(f"lot{lot},{days},2,{7 + lot % 2},{temp_c},{count:.2f}")
    return "\n".join([*rows, ""])
