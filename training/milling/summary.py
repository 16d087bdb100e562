"""A plan in words and tables, for the terminal and the report alike, and as one JSON object."""

import math
from typing import Any, NamedTuple

import msgspec
import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.daemon.milling.grading import time_between_s
from granaryd.training.comparison import ABOUT_THE_SCORE
from granaryd.training.milling.grouping import SHARE_TO_EXPLAIN
from granaryd.training.milling.plan import TYPE_A, Plan
from granaryd.training.milling.screening import Screened


class Section(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    words: list[str]


def groups_of(plan: Plan, labels: Indices) -> list[list[float]]:
    groups = (plan.trial.dom_pct[labels == label].tolist() for label in np.unique(labels))
    return [[int(each) if each.is_integer() else each for each in group] for group in groups]


def breaks_section(plan: Plan) -> Section:
    grouping, stages = plan.grouping, plan.card.stages
    rows = [
        [stage.name, stage.span_words]
        + ([f"{stage.to_dom_pct:g} %", _cell(stage.time_s), _cell(own_s)] * bool(stage.number))
        for stage, own_s in zip(stages, _own_times_s(plan), strict=True)
    ]
    reason = {
        "gap": "The tree has a clear gap there.",
        "share": f"The tree has no clear gap, and no fewer explain {SHARE_TO_EXPLAIN:.0%}.",
        "given": "Their number was given.",
    }[grouping.rule]
    near = [k for k in (len(stages) - 1, len(stages) + 1) if 2 <= k <= len(grouping.explained)]
    others = ", ".join(
        f"--breaks {k - plan.trial.has_brown} would explain {grouping.explained[k - 1]:.1%}"
        for k in near
    )
    words = [
        f"These groups explain {grouping.explained[len(stages) - 1]:.1%} of the variation among "
        f"milled levels. {reason} {others}."
    ]
    if grouping.scattered is not None:
        words.append(
            f"Plain Ward clustering gave {_group_words(plan, grouping.scattered)}, which no mill "
            "can make, so only neighbours were joined. Check the levels that are out of turn."
        )
    headings = ["Stage", "Degree of milling", "Mill to", "Total time, s", "Own time, s"]
    return Section("Breaks", headings, rows, words)


def properties_section(plan: Plan) -> Section:
    rows = [
        [
            each.name + " (derived)" * (each.name in plan.trial.derived),
            _cell(each.steadiness, ".2f"),
            _cell(each.anova.p if each.anova else None, ".2g"),
            ": ".join(filter(None, ["used" if each.is_used else "dropped", each.why])),
        ]
        for each in plan.screened
    ]
    words = [f"Ignored: {', '.join(plan.trial.ignored)}."] * bool(plan.trial.ignored)
    if not any(each.anova for each in plan.screened):
        words.append("ANOVA and Tukey's test need replicates: several rows for a dom_pct.")
    return Section("Properties", ["Property", "Steadiness", "ANOVA p", "Verdict"], rows, words)


def means_section(plan: Plan) -> Section:
    rows = [[each.name, *_lettered_means(each)] for each in plan.screened]
    words = ["Means that share a letter do not differ by Tukey's test at 5 %."]
    headings = ["Property", *(f"{each:g} %" for each in plan.trial.dom_pct)]
    return Section("Means", headings, rows, words * any(each.anova for each in plan.screened))


def components_section(plan: Plan) -> Section:
    found, reduction = plan.components, plan.reduction
    numbers = range(1, found.rotated.shape[1] + 1)
    rows = [
        [name, *(f"{each:+.2f}" for each in loadings), "yes" * (column in reduction.columns)]
        for column, (name, loadings) in enumerate(zip(plan.names, found.rotated, strict=True))
    ]
    shares = ", ".join(f"PC{number} {found.shares[number - 1]:.1%}" for number in numbers)
    names = ", ".join(plan.names[column] for column in reduction.columns)
    own = _group_words(plan, reduction.labels)
    if reduction.is_same:
        verdict = f"Clustering on {names} alone gives the same groups."
    elif reduction.sets_tried == 1:
        verdict = f"Clustering on {names} alone gives other groups: {own}."
    else:
        verdict = (
            f"None of the {reduction.sets_tried} small sets tried gives the same groups. "
            f"The closest, {names}, gives {own}."
        )
    headings = ["Property", *(f"Rotated PC{number}" for number in numbers), "Reduced set"]
    return Section("Components", headings, rows, [f"Variance before rotation: {shares}.", verdict])


def graders_section(plan: Plan) -> Section:
    rows = []
    for name, grader in plan.graders.items():
        score, inputs = plan.scores[name], f"{len(grader.inputs)} properties"
        if name == TYPE_A:
            inputs = f"{inputs}, PCs kept: {grader.projection.shape[1]}"
        figures = f"{score.accuracy:.1%}", str(score.refused), f"{score.dom_rmse_pct:.2f}"
        rows.append([name, inputs, f"{grader.grnn.spread:.2g}", *figures])
    card = plan.card
    words = [f"The grader is {card.method}. Held-out score: {card.score_words}.", ABOUT_THE_SCORE]
    if card.score.held_out == "levels":
        words.append(
            "Each level was graded by a model that never saw it, which is hard on the first and "
            "the last. To score a new milling of known levels, add a `run` column with three runs."
        )
    if not card.beats_guessing:
        words.append("That is no better than guessing. Add runs, or more degrees of milling.")
    headings = ["Grader", "Inputs", "Spread", "Right", "Refused", "RMSE, % DOM"]
    return Section("Graders", headings, rows, words)


def as_object(plan: Plan) -> dict[str, Any]:
    grouping, found, reduction = plan.grouping, plan.components, plan.reduction
    scattered = grouping.scattered
    return {
        "groups": groups_of(plan, grouping.labels),
        "breaks": [
            msgspec.to_builtins(stage) | {"own_time_s": own_s}
            for stage, own_s in zip(plan.card.stages, _own_times_s(plan), strict=True)
            if stage.number
        ],
        "rule": grouping.rule,
        "explained": _numbers(grouping.explained),
        "scattered_groups": None if scattered is None else groups_of(plan, scattered),
        "properties": {
            each.name: {
                "used": each.is_used,
                "why": each.why,
                "derived": each.name in plan.trial.derived,
                "steadiness": each.steadiness,
                "means": _numbers(each.means),
                "anova": each.anova
                and {"f": _number(each.anova.f), "p": each.anova.p, "tukey": each.anova.letters},
            }
            for each in plan.screened
        },
        "ignored": plan.trial.ignored,
        "pca": {
            "eigenvalues": _numbers(found.eigenvalues),
            "shares": _numbers(found.shares),
            "kept": found.vectors.shape[1],
            "rotated_loadings": dict(zip(plan.names, map(_numbers, found.rotated), strict=True)),
        },
        "reduced": {
            "properties": [plan.names[column] for column in reduction.columns],
            "groups": groups_of(plan, reduction.labels),
            "same_groups": reduction.is_same,
            "sets_tried": reduction.sets_tried,
        },
        "methods": [
            {"method": name, "spread": grader.grnn.spread} | msgspec.to_builtins(plan.scores[name])
            for name, grader in plan.graders.items()
        ],
        "method": plan.card.method,
        "score": msgspec.to_builtins(plan.card.score),
        "beats_guessing": plan.card.beats_guessing,
        "basis": plan.card.basis,
        "notes": plan.notes,
    }


def _own_times_s(plan: Plan) -> list[float | None]:
    stages = plan.card.stages
    return [stages[0].time_s, *map(time_between_s, stages[:-1], stages[1:], strict=True)]


def _group_words(plan: Plan, labels: Indices) -> str:
    return " | ".join(" ".join(map(str, group)) for group in groups_of(plan, labels))


def _lettered_means(screened: Screened) -> list[str]:
    letters = screened.anova.letters if screened.anova else [""] * len(screened.means)
    cells = (_cell(each, ".5g") for each in _numbers(screened.means))
    return [f"{cell} {own}".strip() for cell, own in zip(cells, letters, strict=True)]


def _cell(value: float | None, form: str = "g") -> str:
    return "-" if value is None else format(value, form)


def _number(value: float) -> float | None:
    return float(f"{value:.7g}") if math.isfinite(value) else None


def _numbers(values: Floats) -> list[float | None]:
    return [_number(each) for each in values]
