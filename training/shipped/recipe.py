"""Making a model from published figures: fit a grid of them, score between its points, export."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from granaryd.daemon.grain.arrays import Floats
from granaryd.models_onnx.card import Basis
from granaryd.models_onnx.regression_card import Input
from granaryd.training.graph import export
from granaryd.training.regression.guessing import guessing
from granaryd.training.regression.search import Predict
from granaryd.training.regression.trainer import CARDS, FOLDS, METHODS, score_of
from granaryd.training.samples import Samples

SEED = 0
SCORED_POINTS = 2000
# A caller's grid may overshoot a limit by a rounding error.
ROUNDING = 1e-9

Bounded = tuple[Floats, Floats, Floats]  # value, low, high


@dataclass(frozen=True, kw_only=True)
class Recipe:
    task: str
    crop: str
    basis: Basis
    method: str
    inputs: tuple[Input, ...]
    target: str
    unit: str
    sources: tuple[str, ...]
    assumptions: tuple[str, ...]
    cited: Predict  # the target by the figures alone; NaN where they say nothing
    lessons: Callable[[], Samples]  # what the method is fitted to, which `answer` builds on
    answer: Callable[[Predict, Floats], Bounded]
    unstudied: Predict | None = None  # above 0 in a corner of the range that has no figures


def build(recipe: Recipe) -> bytes:
    fit = METHODS[recipe.task][recipe.method](recipe.lessons(), SEED)
    lows, highs = np.array([(each.low, each.high) for each in recipe.inputs]).T

    def answer(rows: Floats) -> tuple[Floats, ...]:
        beyond = (2 * np.maximum(lows - rows, rows - highs) / (highs - lows)).max(axis=1)
        if recipe.unstudied:
            beyond = np.maximum(beyond, recipe.unstudied(rows))
        return *recipe.answer(fit.predict, rows), beyond + (1 - ROUNDING)

    points = qmc.scale(qmc.Halton(len(lows), seed=SEED).random(SCORED_POINTS), lows, highs)
    unseen = known_samples(points, recipe.cited(points))
    card = CARDS[recipe.task](
        basis=recipe.basis,
        method=recipe.method,
        settings=fit.settings,
        crop=recipe.crop,
        inputs=recipe.inputs,
        target=recipe.target,
        unit=recipe.unit,
        score=score_of(answer(unseen.inputs)[0], unseen, guessing(unseen, FOLDS, SEED), folds=1),
        sources=recipe.sources,
        assumptions=recipe.assumptions,
    )
    return export(answer, card)


def grid(*axes: tuple[float, float, int]) -> Floats:
    """A row for each mix of levels. An axis is its first level, its last, and how many it has."""
    return np.array(list(itertools.product(*(np.linspace(*axis) for axis in axes))), float)


def known_samples(rows: Floats, targets: Floats) -> Samples:
    """Leaves out the rows whose target is NaN."""
    return Samples(rows, targets, np.arange(len(rows)))[np.flatnonzero(~np.isnan(targets))]
