"""A mould classifier's metadata."""

from typing import Annotated

import msgspec

from granaryd.models_onnx.card import Card, Names, Shapes


class MouldScore(msgspec.Struct, frozen=True):
    """Measured on groups that were held out of training."""

    accuracy: float
    guessing_accuracy: float
    sniffs: int
    groups: int
    folds: int


class MouldCard(Card, frozen=True, kw_only=True, tag="mould"):
    """The graph takes each channel's features in turn, all in `unit`.

    It gives each label's probability, and a strangeness that passes 1 outside the model's range.
    """

    channels: Names
    features: Names
    features_version: int
    unit: str
    sample_s: Annotated[float, msgspec.Meta(gt=0)]
    labels: Names
    spoiled: Names
    score: MouldScore | None

    @property
    def input_count(self) -> int:
        return len(self.channels) * len(self.features)

    @property
    def output_shapes(self) -> Shapes:
        return {"probabilities": (len(self.labels),), "strangeness": ()}

    @property
    def score_words(self) -> str:
        if not (score := self.score):
            return "none"
        return (
            f"{score.accuracy:.1%} of {score.sniffs} sniffs from {score.groups} groups; "
            f"guessing gives {score.guessing_accuracy:.1%}"
        )

    @property
    def beats_guessing(self) -> bool:
        return bool(self.score and self.score.accuracy > self.score.guessing_accuracy)

    def facts(self) -> dict[str, str]:
        return super().facts() | {
            "Channels": ", ".join(self.channels),
            "Sample": f"{self.sample_s:.3g} s",
            "Labels": ", ".join(self.labels),
            "Alerts on": ", ".join(self.spoiled),
        }
