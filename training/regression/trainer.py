"""Training a regression: compare the methods, fit the best, give it bounds and export it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.quantities import ANY_NUMBER, QUANTITIES, TASKS
from granaryd.models_onnx.regression_card import (
    FfaCard,
    Input,
    InsectsCard,
    PhytosterolCard,
    RegressionCard,
    RegressionScore,
)
from granaryd.training.comparison import Fit, Method, Progress, compare
from granaryd.training.formulas import Scale, nearest_distance, reach
from granaryd.training.graph import export
from granaryd.training.regression import linear, networks, svr
from granaryd.training.regression.guessing import Guessing, guessing
from granaryd.training.regression.indices import indices, rmse
from granaryd.training.regression.intervals import Margin, fit_margin
from granaryd.training.regression.lab_set import LabSet
from granaryd.training.regression.slips import badly_missed
from granaryd.training.samples import Samples

FOLDS = 5
# Samples seldom fall on the very edge of the conditions that they were drawn from.
RANGE_MARGIN_SHARE = 0.05
LEAST_REACH = 0.25  # in spans of an input
MOST_KNOWN_ROWS = 3000
CARDS = {"ffa": FfaCard, "phytosterol": PhytosterolCard, "insects": InsectsCard}
METHODS: dict[str, dict[str, Method]] = {
    "ffa": {"mlr": linear.mlr, "mksvr": svr.mksvr, "svr": svr.svr, "bpnn": networks.bpnn},
    "phytosterol": {"surface": linear.surface, "mlp": networks.mlp, "rbf": networks.rbf},
    "insects": {"mlr": linear.mlr, "tanh": networks.tanh, "tanh-log": networks.tanh_log},
}

Answer = Callable[[Floats], tuple[Floats, Floats, Floats, Floats]]


@dataclass(frozen=True)
class Request:
    task: str
    crop: str
    method: str | None
    seed: int


@dataclass(frozen=True)
class Trained:
    card: RegressionCard
    answer: Answer  # the card's outputs, by the trainer's own arithmetic
    fits: dict[str, Fit]
    held_out: dict[str, Floats]
    scored: Floats  # the held-out predictions behind the card's score
    doubts: list[str]  # about rows that may be mistyped

    def content(self) -> bytes:
        return export(self.answer, self.card)


def train_regression(
    lab: LabSet, request: Request, methods: Mapping[str, Method], progress: Progress
) -> Trained:
    samples, seed, names = lab.samples, request.seed, lab.columns.inputs
    # Fatty acids are learnt as a rise, since a new lot's own start tells more than other lots do.
    task = TASKS[request.task]
    is_start = np.array(
        [(name, lab.columns.target) == (task.start, task.target) for name in names], float
    )
    starts = samples.inputs @ is_start
    rises = Samples(samples.inputs, samples.targets - starts, samples.groups)
    floor = 0.0 if samples.targets.min() >= 0 else -np.inf

    comparison = compare(methods, rises, FOLDS, seed, progress)
    held_out = {
        name: np.maximum(each + starts, floor) for name, each in comparison.held_out.items()
    }
    scored = np.maximum(comparison.scored(request.method) + starts, floor)
    best = request.method or min(held_out, key=lambda name: rmse(held_out[name], samples.targets))
    fits = {name: methods[name](rises, seed) for name in progress(list(methods), "Fitting")}
    margin = fit_margin(scored - starts, rises.targets, samples.groups)

    guess = min(guessing(each, FOLDS, seed) for each in (samples, rises))
    card = CARDS[request.task](
        basis="simulated" if lab.simulated else "site",
        method=best,
        settings=fits[best].settings,
        crop=request.crop,
        inputs=tuple(map(_input, names, samples.inputs.T, strict=True)),
        target=lab.columns.target,
        unit=QUANTITIES.get(lab.columns.target, ANY_NUMBER).unit or lab.columns.target,
        score=score_of(scored, samples, guess, comparison.folds),
    )
    answer = _answer(fits[best], margin, is_start, floor, samples.at_most(MOST_KNOWN_ROWS, seed))
    doubts = [
        f"Line {lab.lines[row]} has {samples.targets[row]:.4g} where about {scored[row]:.3g} was "
        "expected. It is used; if it is a slip, correct it and train again."
        for row in badly_missed(scored - samples.targets, margin.at(scored - starts))
    ]
    return Trained(card, answer, fits, held_out, scored, doubts)


def score_of(predicted: Floats, samples: Samples, guess: Guessing, folds: int) -> RegressionScore:
    figures = indices(predicted, samples.targets)
    return RegressionScore(
        **{key: figures[key] or 0.0 for key in ("rmse", "mae", "r2")},
        guessing_rmse=guess.rmse,
        rmse_to_beat=guess.rmse_to_beat,
        rows=len(samples),
        groups=samples.group_count,
        folds=folds,
    )


def _answer(fit: Fit, margin: Margin, is_start: Floats, floor: float, known: Samples) -> Answer:
    scale = Scale.min_max(known.inputs)
    points = scale.apply(known.inputs)
    # A row between the levels of a designed experiment is not strange.
    half_gaps = [_widest_gap(each) / 2 for each in points.T]
    farthest = max(reach(points, known.groups), LEAST_REACH) + np.linalg.norm(half_gaps)

    def answer(rows: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        rises = fit.predict(rows)
        values, margins = np.maximum(rises + rows @ is_start, floor), margin.at(rises)
        strangeness = nearest_distance(scale.apply(rows), points) / farthest
        return values, np.maximum(values - margins, floor), values + margins, strangeness

    return answer


def _widest_gap(values: Floats) -> float:
    """Between levels. A lone row is no level, or it would vouch for all the way to it."""
    levels, counts = np.unique(values, return_counts=True)
    return float(np.diff(levels[counts > 1]).max(initial=0))


def _input(name: str, values: Floats) -> Input:
    unit, least, most = QUANTITIES.get(name, ANY_NUMBER)
    margin = RANGE_MARGIN_SHARE * np.ptp(values)
    low, high = max(values.min() - margin, least), min(values.max() + margin, most)
    return Input(name, unit, float(low), float(high))
