"""Turning a family of models into a method, by cross-validating its settings."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.comparison import Fit
from granaryd.training.formulas import Scale
from granaryd.training.samples import Samples

INNER_FOLDS = 4
MOST_ROWS_SEARCHED = 500
# Candidates are listed from the simplest, and a later one must do better by more than this.
WORTHWHILE_SHARE = 0.01

Settings = dict[str, Any]
Predict = Callable[[Floats], Floats]


class Member(NamedTuple):
    predict: Predict
    details: dict[str, Any] | None = None


# Fits one member for each of the settings, on inputs and targets that are scaled to 0-1.
Family = Callable[[Samples, Sequence[Settings], int], Iterator[Member]]


def search(
    family: Family,
    candidates: Sequence[Settings],
    samples: Samples,
    seed: int,
    judge: Callable[[Floats], Floats] = lambda errors: errors,
) -> Fit:
    errors = inner_errors(family, candidates, samples, seed)
    judged = judge(errors)
    best = int(np.argmax(judged <= judged.min() * (1 + WORTHWHILE_SHARE)))
    (member,) = fit_scaled(family, [candidates[best]], samples, seed)
    tried = list(zip(candidates, errors.tolist(), strict=True))
    details = {"tried": tried} | (member.details or {})
    return Fit(member.predict, float(errors[best]), candidates[best], details)


def inner_errors(
    family: Family, candidates: Sequence[Settings], samples: Samples, seed: int
) -> Floats:
    """Each candidate's RMSE on held-out groups. All methods meet the same rows and folds."""
    some = samples.at_most(MOST_ROWS_SEARCHED, seed)
    squares = np.zeros(len(candidates))
    for train, test in some.folds(INNER_FOLDS, seed):
        for number, member in enumerate(fit_scaled(family, candidates, some[train], seed)):
            squares[number] += np.square(
                member.predict(some.inputs[test]) - some.targets[test]
            ).sum()
    return np.sqrt(squares / len(some))


def fit_scaled(
    family: Family, candidates: Sequence[Settings], samples: Samples, seed: int
) -> Iterator[Member]:
    """The members take and give the table's own units."""
    inputs, targets = Scale.min_max(samples.inputs), Scale.min_max(samples.targets)
    # An input that never varied has taught nothing, so a later change in it must do nothing.
    is_heeded = np.ptp(samples.inputs, axis=0) > 0

    def unscaled(member: Member) -> Member:
        return member._replace(
            predict=lambda rows: targets.undo(member.predict(inputs.apply(rows) * is_heeded))
        )

    scaled = Samples(inputs.apply(samples.inputs), targets.apply(samples.targets), samples.groups)
    return map(unscaled, family(scaled, candidates, seed))
