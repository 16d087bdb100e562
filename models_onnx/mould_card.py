"""A mould classifier's metadata."""

from typing import Annotated

import msgspec

from granaryd.models_onnx.card import Card, Count, Names, Shapes

MOST_LUCK = 0.01


class MouldScore(msgspec.Struct, frozen=True):
    """Measured on groups that were held out of training."""

    accuracy: float
    guessing_accuracy: float
    sniffs: Count
    groups: Count
    folds: Count
    balanced_accuracy: float | None = None  # the mean over labels
    luck: float | None = None  # how often shuffled labels would score as well
    groupings: Count | None = None  # the ways to deal its labels out among its groups, up to 10,000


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
    tolerated: tuple[str, ...] = ()  # kinds of problem that many of its training sniffs had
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
        words = (
            f"{score.accuracy:.1%} of {score.sniffs} sniffs from {score.groups} groups; "
            f"guessing gives {score.guessing_accuracy:.1%}"
        )
        if score.luck is not None and score.luck > MOST_LUCK:
            words += f", and shuffled labels do as well {score.luck:.0%} of the time"
        elif score.groupings is not None and score.groupings < 1 / MOST_LUCK:
            words += f", but with so few groups luck does as well 1 time in {score.groupings}"
        return words

    @property
    def beats_guessing(self) -> bool:
        """Always saying the commonest label may score well, but finds nothing."""
        if not (score := self.score):
            return False
        if score.luck is None or score.balanced_accuracy is None:
            return score.accuracy > score.guessing_accuracy
        return score.luck <= MOST_LUCK and score.balanced_accuracy > 1 / len(self.labels)

    def facts(self) -> dict[str, str]:
        return (
            super().facts()
            | {
                "Channels": ", ".join(self.channels),
                "Sample": f"{self.sample_s:.3g} s",
                "Labels": ", ".join(self.labels),
                "Alerts on": ", ".join(self.spoiled),
            }
            | ({"Tolerates": ", ".join(self.tolerated)} if self.tolerated else {})
        )
