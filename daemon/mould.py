"""A verdict on a sniff, or the reason why there is none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.model_file import read_model
from granaryd.daemon.files.table import column_key
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.nose.quality import Problem
from granaryd.models_onnx.model import Model
from granaryd.models_onnx.mould_card import MouldCard

UNFAMILIAR = "unfamiliar"
SAMPLE_TIME_TOLERANCE = 0.2


@dataclass(frozen=True)
class Verdict:
    value: str | None = None
    why: str | None = None
    probabilities: dict[str, float] | None = None
    spoiled: bool | None = None
    basis: str | None = None
    model: str | None = None

    def payload(self) -> dict[str, Any]:
        """With the keys that every prediction has, though a label has no bounds or layers."""
        return vars(self) | dict.fromkeys(("low", "high", "unit", "layers", "outlook"))


@dataclass(frozen=True)
class Classifier:
    model: Model
    card: MouldCard

    @classmethod
    def load(cls, path: Path) -> Classifier:
        model = read_model(path)
        if not isinstance(model.card, MouldCard):
            problem = f"a model of {model.card.task}, not of mould"
            raise InputError(path, "", problem, "Make one with `granaryd train mould`.")
        return cls(model, model.card)

    def missing_channels(self, channels: Iterable[str]) -> list[str]:
        present = {column_key(channel) for channel in channels}
        return [channel for channel in self.card.channels if channel not in present]

    def misfit(self, channels: Iterable[str], sample_s: float) -> tuple[str, str] | None:
        """Why the model cannot judge such sniffs, and the cure."""
        if missing := self.missing_channels(channels):
            return (
                f"the model needs the channels {', '.join(missing)}",
                "Use the names that it was trained with, or train it on this nose.",
            )
        trained_s = self.card.sample_s
        if not is_same_sample_time(sample_s, trained_s):
            trained_s, sample_s = round(trained_s, 1), round(sample_s, 1)
            return (
                f"the model knows samples of {trained_s:g} s, not {sample_s:g} s",
                f"Sample for {trained_s:g} s, or train it on sniffs of this length.",
            )
        return None

    def judge(
        self, channels: Sequence[str], features: Floats, problems: Sequence[Problem]
    ) -> Verdict:
        card = self.card
        if any(problem.kind not in card.tolerated for problem in problems):
            return Verdict(why=explain(problems), basis=card.basis, model=self.model.name)
        keys = [column_key(channel) for channel in channels]
        inputs = features[[keys.index(channel) for channel in card.channels]]
        shares, strangeness = self.model.run(inputs.reshape(1, -1))
        (number,) = verdict_numbers(shares, strangeness)
        if (label := (*card.labels, UNFAMILIAR)[number]) == UNFAMILIAR:
            why = "This smell is unlike any that the model was trained on. Inspect the grain."
            return Verdict(UNFAMILIAR, why, basis=card.basis, model=self.model.name)
        probabilities = dict(zip(card.labels, shares[0].round(4).tolist(), strict=True))
        return Verdict(
            label, None, probabilities, label in card.spoiled, card.basis, self.model.name
        )


def verdict_numbers(shares: Floats, strangeness: Floats) -> NDArray[np.int64]:
    """Each row's label, or one past the last if it is unfamiliar. Training scores by this too."""
    return np.asarray(np.where(strangeness <= 1, shares.argmax(axis=1), shares.shape[1]))


def is_same_sample_time(sample_s: float, usual_s: float) -> bool:
    return abs(sample_s / usual_s - 1) <= SAMPLE_TIME_TOLERANCE


def explain(problems: Sequence[Problem]) -> str:
    return " ".join(["Bad sniff.", *(problem.message for problem in problems)])
