"""Comparing methods on groups that they never saw, with every choice made inside the folds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.samples import Samples

ABOUT_THE_SCORE = (
    "These figures are from held-out groups. Unless a method was named, the model's own score also "
    "has the method chosen inside each fold, so it can differ from the winner's."
)


class Progress(Protocol):
    def __call__[Step](self, steps: Sequence[Step], label: str, /) -> Iterable[Step]: ...


@dataclass(frozen=True)
class Fit:
    """A method, tuned and fitted on the samples that it was given and on no others."""

    predict: Callable[[Floats], Floats]  # numpy code that `graph.export` can trace
    inner_loss: float  # by cross-validation within those samples, alike for rival methods
    settings: dict[str, str | int | float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # for the report's pictures


Method = Callable[[Samples, int], Fit]  # the number is a seed


@dataclass(frozen=True)
class Comparison:
    held_out: dict[str, Floats]  # by method, each row's prediction from a fit without its group
    # The same, by whichever method won inside the row's fold. The winner's own figure would
    # flatter it, since it was picked for that figure.
    held_out_with_choice: Floats
    folds: int

    def scored(self, named: str | None) -> Floats:
        """The predictions behind the score that a model stores."""
        return self.held_out[named] if named else self.held_out_with_choice


def compare(
    methods: Mapping[str, Method], samples: Samples, most_folds: int, seed: int, progress: Progress
) -> Comparison:
    """A tie goes to the method that is listed first."""
    folds = list(samples.folds(most_folds, seed))
    held_out: dict[str, Floats] = {}
    losses = np.zeros((len(methods), len(samples)))
    steps = [(fold, number, name) for fold in folds for number, name in enumerate(methods)]
    for (train, test), number, name in progress(steps, "Scoring on held-out groups"):
        fit = methods[name](samples[train], seed)
        predicted = fit.predict(samples.inputs[test])
        if name not in held_out:
            held_out[name] = np.zeros((len(samples), *predicted.shape[1:]))
        held_out[name][test] = predicted
        losses[number, test] = fit.inner_loss
    chosen = np.array(list(held_out.values()))[losses.argmin(axis=0), np.arange(len(samples))]
    return Comparison(held_out, chosen, len(folds))
