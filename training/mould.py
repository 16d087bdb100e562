"""Training the mould classifier, and scoring it on groups that it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.mould import label_of
from granaryd.daemon.nose.features import FEATURE_NAMES, FEATURES_VERSION
from granaryd.models_onnx.model import Model
from granaryd.models_onnx.mould_card import MouldCard, MouldScore
from granaryd.training.pnn import export, fit_pnn, group_folds
from granaryd.training.sniff_set import Progress, SniffSet

MOST_FOLDS = 30


@dataclass(frozen=True)
class Trained:
    content: bytes
    card: MouldCard
    score: MouldScore
    held_out: Counter[tuple[str, str]]  # by true label and verdict


def train_mould(sniffs: SniffSet, spoiled: Sequence[str], progress: Progress) -> Trained:
    card = _card(sniffs, spoiled)
    classes = np.array([card.labels.index(label) for label in sniffs.labels])
    group_names, groups = np.unique(sniffs.groups, return_inverse=True)
    folds = list(group_folds(groups, MOST_FOLDS))
    held_out: Counter[tuple[str, str]] = Counter()
    for fold in progress(range(len(folds)), "Scoring on held-out groups"):
        fit, test = folds[fold]
        pnn = fit_pnn(sniffs.features[fit], classes[fit], groups[fit], len(card.labels))
        # The exported graph is scored, so the figure belongs to what will run.
        results = Model(export(pnn, card)).run(sniffs.features[test])
        for row, shares, strangeness in zip(test, *results, strict=True):
            held_out[sniffs.labels[row], label_of(card, shares, strangeness)] += 1
    score = MouldScore(
        accuracy=sum(held_out[label, label] for label in card.labels) / len(classes),
        guessing_accuracy=float(np.bincount(classes).max() / len(classes)),
        sniffs=len(classes),
        groups=len(group_names),
        folds=len(folds),
    )
    card = replace(card, score=score)
    pnn = fit_pnn(sniffs.features, classes, groups, len(card.labels))
    return Trained(export(pnn, card), card, score, held_out)


def _card(sniffs: SniffSet, spoiled: Sequence[str]) -> MouldCard:
    def error(problem: str, cure: str) -> InputError:
        bad = f" ({len(sniffs.left_out)} bad sniffs were left out)" if sniffs.left_out else ""
        return InputError(sniffs.index, "column label", problem + bad, cure)

    labels = {label.casefold(): label for label in sorted(set(sniffs.labels))}
    if len(labels) < 2:
        raise error("only one label", "Add sniffs of both sound and spoiled grain.")
    for name in spoiled:
        if name.casefold() not in labels:
            cure = f"Name the labels that raise an alert with --spoiled. {suggest(name, labels)}"
            raise error(f"no sniff is labelled {name!r}", cure)
    alarming = tuple(dict.fromkeys(labels[name.casefold()] for name in spoiled))
    if len(alarming) == len(labels):
        raise error("every label would raise an alert", "Leave one out of --spoiled.")
    group_counts = Counter(
        label for label, _ in set(zip(sniffs.labels, sniffs.groups, strict=True))
    )
    for label in labels.values():
        if group_counts[label] < 2:
            cure = "Add sniffs of another sample, under another group, so that it can be tested."
            raise error(f"{label!r} comes from only one group", cure)
    return MouldCard(
        basis="simulated" if sniffs.simulated else "site",
        channels=sniffs.channels,
        features=FEATURE_NAMES,
        features_version=FEATURES_VERSION,
        unit="ln(baseline_kohm/kohm)",
        sample_s=sniffs.sample_s,
        labels=tuple(labels.values()),
        spoiled=alarming,
        score=None,
    )
