"""Training the mould classifier: compare the methods, fit the best and export it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.nose.features import FEATURE_NAMES, FEATURES_VERSION
from granaryd.daemon.samples.index import LEAST_GROUPS, LEAST_LABELS, LEAST_SNIFFS
from granaryd.models_onnx.mould_card import MouldCard, MouldScore
from granaryd.training.comparison import Fit, Progress, compare
from granaryd.training.graph import export
from granaryd.training.mould.methods import METHODS, fold_count, ranking_loss
from granaryd.training.mould.scores import Answers
from granaryd.training.mould.sniff_set import SniffSet
from granaryd.training.samples import Samples

# Up to this many groups, each is left out alone.
MOST_FOLDS = 30
MOST_GROUPINGS = 10_000


@dataclass(frozen=True)
class Trained:
    card: MouldCard
    samples: Samples
    fit: Fit
    held_out: dict[str, Answers]
    scored: Answers  # the held-out answers behind the card's score

    def answer(self, rows: Floats) -> tuple[Floats, Floats]:
        """The card's outputs, by the trainer's own arithmetic."""
        both, count = self.fit.predict(rows), len(self.card.labels)
        return both[:, np.arange(count)], both[:, count]

    def content(self) -> bytes:
        return export(self.answer, self.card)

    def method_figures(self) -> list[dict[str, str | float]]:
        return [
            {
                "method": name,
                "accuracy": answers.accuracy,
                "balanced_accuracy": answers.balanced_accuracy,
                "unfamiliar": int(answers.confusion[:, -1].sum()),
                "brier": answers.brier,
                "calibration_error": answers.calibration_error,
            }
            for name, answers in self.held_out.items()
        ]


def train_mould(
    sniffs: SniffSet,
    spoiled: Sequence[str],
    progress: Progress,
    method: str | None = None,
    seed: int = 0,
    crop: str | None = None,
) -> Trained:
    card = _card(sniffs, spoiled)
    samples = Samples(
        sniffs.features,
        np.eye(len(card.labels))[[card.labels.index(label) for label in sniffs.labels]],
        np.unique(sniffs.groups, return_inverse=True)[1],
    )
    comparison = compare(METHODS, samples, fold_count(samples, MOST_FOLDS), seed, progress)
    held_out = {name: Answers(each, samples) for name, each in comparison.held_out.items()}
    scored = Answers(comparison.scored(method), samples)
    # The Brier score tells close rivals apart, where a count of errors is mostly luck.
    best = method or min(held_out, key=lambda name: ranking_loss(name, held_out[name].brier))
    fit = METHODS[best](samples, seed)
    score = MouldScore(
        accuracy=scored.accuracy,
        guessing_accuracy=float(samples.targets.mean(axis=0).max()),
        sniffs=len(samples),
        groups=samples.group_count,
        folds=comparison.folds,
        balanced_accuracy=scored.balanced_accuracy,
        luck=scored.luck(seed),
        groupings=min(_groupings(list(sniffs.group_counts.values())), MOST_GROUPINGS),
    )
    card = replace(card, method=best, settings=fit.settings, crop=crop, score=score)
    return Trained(card, samples, fit, held_out, scored)


def _groupings(group_counts: list[int]) -> int:
    return math.factorial(sum(group_counts)) // math.prod(map(math.factorial, group_counts))


def _card(sniffs: SniffSet, spoiled: Sequence[str]) -> MouldCard:
    def error(problem: str, cure: str) -> InputError:
        bad = f" ({len(sniffs.left_out)} bad sniffs were left out)" if sniffs.left_out else ""
        return InputError(sniffs.index, "column label", problem + bad, cure)

    labels = {label.casefold(): label for label in sorted(set(sniffs.labels))}
    if len(labels) < LEAST_LABELS:
        raise error("only one label", "Add sniffs of both sound and spoiled grain.")
    for name in spoiled:
        if name.casefold() not in labels:
            cure = f"Name the labels that raise an alert with --spoiled. {suggest(name, labels)}"
            raise error(f"no sniff is labelled {name!r}", cure)
    alarming = tuple(dict.fromkeys(labels[name.casefold()] for name in spoiled))
    if len(alarming) == len(labels):
        raise error("every label would raise an alert", "Leave one out of --spoiled.")
    for label in labels.values():
        if sniffs.group_counts[label] < LEAST_GROUPS:
            cure = "Add sniffs of another sample, under another group, so that it can be tested."
            raise error(f"{label!r} comes from only one group", cure)
    if (count := len(sniffs.labels)) < LEAST_SNIFFS:
        cure = f"Add {LEAST_SNIFFS - count} or more. Aim for 25 of each label, from 5 groups."
        raise error(f"only {count} sniffs", cure)
    return MouldCard(
        basis="simulated" if sniffs.simulated else "site",
        channels=sniffs.channels,
        features=FEATURE_NAMES,
        features_version=FEATURES_VERSION,
        unit="ln(baseline_kohm/kohm)",
        sample_s=sniffs.sample_s,
        labels=tuple(labels.values()),
        spoiled=alarming,
        tolerated=sniffs.tolerated,
        score=None,
    )
