"""A milling grader's metadata: the mill's plan, and what to measure on a sample."""

import math
from typing import Annotated

import msgspec

from granaryd.models_onnx.card import Card, Count, Shapes, Size

ONE_SIDED_95_Z = 1.645


def stage_name(number: int) -> str:
    return f"break {number}" if number else "feed"


class Property(msgspec.Struct, frozen=True):
    """The model answers from `low` to `high`. It learnt from means of `readings` readings."""

    name: str
    low: float
    high: float
    readings: Count = 1


class Stage(msgspec.Struct, frozen=True):
    """A break, which mills up to `to_dom_pct`. Number 0 is the feed, up to its first break."""

    number: int
    from_dom_pct: float
    to_dom_pct: float
    time_s: float | None  # from brown rice to `to_dom_pct`

    @property
    def name(self) -> str:
        return stage_name(self.number)

    @property
    def span_words(self) -> str:
        low, high = self.from_dom_pct, self.to_dom_pct
        return f"{low:g} %" if low == high else f"{low:g} to {high:g} %"


class MillScore(msgspec.Struct, frozen=True):
    """Measured on groups that were held out of training. A refusal counts as wrong."""

    accuracy: float
    guessing_accuracy: float
    refused: Count
    dom_rmse_pct: Size
    samples: Count
    millings: Count  # the replicates of one milling are not independent
    held_out: str  # "levels" or "runs"
    groups: Count
    folds: Count


class MillCard(Card, frozen=True, kw_only=True, tag="milling"):
    """The graph takes the inputs in their own units.

    It gives a degree of milling, and a strangeness that passes 1 for a mix of inputs that is far
    from every training sample.
    """

    inputs: Annotated[tuple[Property, ...], msgspec.Meta(min_length=1)]
    stages: Annotated[tuple[Stage, ...], msgspec.Meta(min_length=1)]
    score: MillScore

    @property
    def input_count(self) -> int:
        return len(self.inputs)

    @property
    def output_shapes(self) -> Shapes:
        return dict.fromkeys(("dom_pct", "strangeness"), ())

    @property
    def score_words(self) -> str:
        score = self.score
        return (
            f"{score.accuracy:.1%} of {score.samples} samples from {score.groups} "
            f"{score.held_out}; guessing gives {score.guessing_accuracy:.1%}"
        )

    @property
    def beats_guessing(self) -> bool:
        """By more than luck gives on so few millings."""
        guess, count = self.score.guessing_accuracy, max(self.score.millings, 1)
        luck = ONE_SIDED_95_Z * math.sqrt(max(guess * (1 - guess), 0) / count)
        return self.score.accuracy > guess + luck

    def facts(self) -> dict[str, str]:
        stages = {each.name.capitalize(): each.span_words for each in self.stages}
        ranges = {
            f"Range of {each.name}": f"{each.low:.4g} to {each.high:.4g}"
            + f", as the mean of {each.readings} readings" * (each.readings > 1)
            for each in self.inputs
        }
        return super().facts() | stages | ranges
