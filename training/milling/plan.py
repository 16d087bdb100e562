"""From a trial to a plan: its breaks, its reduced set, and a grader with a held-out score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from granaryd.daemon.errors import InputError
from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.daemon.milling.grading import stage_places
from granaryd.models_onnx.mill_card import MillCard, MillScore, Stage
from granaryd.training.comparison import Fit, Progress, compare
from granaryd.training.graph import export
from granaryd.training.milling.components import Components, components
from granaryd.training.milling.grader import Grader, means_by_level
from granaryd.training.milling.grouping import Grouping, group_levels
from granaryd.training.milling.pooling import FEWEST_RUNS, Pooled, pool
from granaryd.training.milling.reduction import Columns, Reduction, candidates, reduce
from granaryd.training.milling.screening import Screened, screen
from granaryd.training.milling.trial import Trial, check_names
from granaryd.training.samples import Samples

MOST_FOLDS = 12
TYPE_A, TYPE_B = "grnn-a", "grnn-b"


@dataclass(frozen=True)
class Choices:
    breaks: int | None = None
    keep: Sequence[str] = ()
    reduced: Sequence[str] = ()
    method: str | None = None
    crop: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class Plan:
    trial: Trial
    screened: list[Screened]
    names: list[str]  # of the properties that are used
    grouping: Grouping
    components: Components
    reduction: Reduction
    graders: dict[str, Grader]
    scores: dict[str, MillScore]
    confusion: Indices  # of the stored score: true stage by given stage, then refused
    card: MillCard
    notes: list[str]

    def model(self) -> bytes:
        return export(self.graders[self.card.method].answer, self.card)


def make_plan(trial: Trial, choices: Choices, progress: Progress) -> Plan:
    screened = screen(trial, check_names(trial.path, "--keep", choices.keep, list(trial.values)))
    names = _used_names(trial, screened)
    given = tuple(map(names.index, check_names(trial.path, "--reduced", choices.reduced, names)))
    means, pooled = trial.means(names), pool(trial, names)
    grouping = group_levels(means, trial.has_brown, _group_count(trial, choices.breaks))
    stages, samples = _stages(trial, grouping.labels), pooled.samples
    properties = list(zip(names, map(int, pooled.readings), strict=True))

    def reduction_of(some: Samples, own_means: Floats) -> Reduction:
        sets = [given] if given else candidates(components(some.inputs).telling)
        return reduce(own_means, stage_places(stages, np.unique(some.targets)), sets)

    def fit(some: Samples, reduced: Columns | None, seed: int) -> Fit:
        grader = Grader.fit(some, properties, reduced, seed)
        return Fit(grader.judge, grader.grnn.rmse_by_spread.min(), details={"grader": grader})

    def type_b(some: Samples, seed: int) -> Fit:
        return fit(some, reduction_of(some, means_by_level(some)).columns, seed)

    # B is first, and so wins a tie: it needs fewer measurements.
    methods = {TYPE_B: type_b, TYPE_A: lambda some, seed: fit(some, None, seed)}
    comparison = compare(methods, samples, MOST_FOLDS, choices.seed, progress)
    reduction = reduction_of(samples, means)
    fits = {
        TYPE_B: fit(samples, reduction.columns, choices.seed),
        TYPE_A: fit(samples, None, choices.seed),
    }
    graders: dict[str, Grader] = {name: fits[name].details["grader"] for name in sorted(fits)}
    # A reduced set that the user names is what they mean to measure.
    named = choices.method or (TYPE_B if given else None)
    scores = {
        name: _score(comparison.held_out[name], pooled, stages, comparison.folds)
        for name in graders
    }
    method = named or max(
        fits, key=lambda name: (scores[name].accuracy, -scores[name].dom_rmse_pct)
    )
    card = MillCard(
        basis=trial.basis,
        method=method,
        settings={"spread": graders[method].grnn.spread},
        crop=choices.crop,
        inputs=graders[method].inputs,
        stages=stages,
        score=_score(comparison.scored(named), pooled, stages, comparison.folds),
    )
    notes = list(trial.notes)
    if trial.runs is not None and pooled.held_out != "runs":
        notes.append(
            f"Levels were held out. To hold out runs instead, give at least {FEWEST_RUNS}, "
            "with each level fully measured in two of them."
        )
    return Plan(
        trial=trial,
        screened=screened,
        names=names,
        grouping=grouping,
        components=components(samples.inputs),
        reduction=reduction,
        graders=graders,
        scores=scores,
        confusion=_confusion(comparison.scored(named), samples, stages),
        card=card,
        notes=notes,
    )


def _used_names(trial: Trial, screened: list[Screened]) -> list[str]:
    if names := [each.name for each in screened if each.is_used]:
        return names
    reasons = "; ".join(f"{each.name} {each.why}" for each in screened)
    cure = "Add one that follows the milling, such as whiteness, or insist on some with --keep."
    raise InputError(trial.path, "", f"no property can be used ({reasons})", cure)


def _group_count(trial: Trial, breaks: int | None) -> int | None:
    if breaks is None:
        return None
    fewest, most = 2 - trial.has_brown, len(trial.dom_pct) - trial.has_brown
    if not fewest <= breaks <= most:
        cure = f"Give a number from {fewest} to {most}, or add more degrees of milling."
        raise InputError(trial.path, "--breaks", f"this table cannot plan {breaks}", cure)
    return breaks + trial.has_brown


def _stages(trial: Trial, labels: Indices) -> tuple[Stage, ...]:
    stages = []
    for label in range(labels.max() + 1):
        dom_pct, time_s = trial.dom_pct[labels == label], trial.time_s[labels == label][-1]
        known_s = None if np.isnan(time_s) else round(float(time_s), 1)
        number = label + (not trial.has_brown)
        stages.append(Stage(number, float(dom_pct[0]), float(dom_pct[-1]), known_s))
    return tuple(stages)


def _confusion(judged: Floats, samples: Samples, stages: Sequence[Stage]) -> Indices:
    dom_pct, refused = judged.T
    counts = np.zeros((len(stages), len(stages) + 1), np.int64)
    given = np.where(refused, len(stages), stage_places(stages, dom_pct))
    np.add.at(counts, (stage_places(stages, samples.targets), given), 1)
    return counts


def _score(judged: Floats, pooled: Pooled, stages: Sequence[Stage], folds: int) -> MillScore:
    samples = pooled.samples
    counts = _confusion(judged, samples, stages)
    return MillScore(
        accuracy=float(counts.trace() / len(samples)),
        guessing_accuracy=float(counts.sum(axis=1).max() / len(samples)),
        refused=int(counts[:, -1].sum()),
        dom_rmse_pct=float(np.sqrt(np.mean((judged[:, 0] - samples.targets) ** 2))),
        samples=len(samples),
        millings=pooled.millings,
        held_out=pooled.held_out,
        groups=samples.group_count,
        folds=folds,
    )
