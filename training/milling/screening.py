"""Which properties change steadily with milling, and so can place a breakpoint."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.milling.anova import SIGNIFICANCE, Anova, anova
from granaryd.training.milling.trial import Trial, level_means

LEAST_STEADINESS = 0.8
DOUBTFUL_STEADINESS = 0.95
ROUNDING_SHARE = 1e-9


@dataclass(frozen=True)
class Screened:
    name: str
    means: Floats
    steadiness: float | None
    anova: Anova | None
    is_used: bool
    why: str | None


def steadiness(means: Floats) -> float:
    """The share of the means' variation that a curve which only rises, or only falls, explains."""
    fits = (isotonic_regression(means, increasing=rises).x for rises in (True, False))
    return float(max(each.var() for each in fits) / means.var())


def screen(trial: Trial, keep: Sequence[str]) -> list[Screened]:
    return [_screen(trial, name, name in keep) for name in trial.values]


def _screen(trial: Trial, name: str, is_kept: bool) -> Screened:
    means = level_means(trial.values[name], trial.levels)
    if (unknown := np.isnan(means)).any():
        why = f"has no value at {trial.dom_pct[unknown.argmax()]:g} %"
        return Screened(name, means, None, None, False, why)
    if means.std() <= ROUNDING_SHARE * np.abs(means).max():
        return Screened(name, means, None, None, False, "does not change")
    share, test = steadiness(means), anova(trial.values[name], trial.levels)
    if test and test.p >= SIGNIFICANCE:
        return Screened(name, means, share, test, is_kept, "changes no more than replicates do")
    if share < LEAST_STEADINESS:
        return Screened(name, means, share, test, is_kept, "does not change steadily")
    doubt = "wavers" if share < DOUBTFUL_STEADINESS else None
    return Screened(name, means, share, test, True, doubt)
