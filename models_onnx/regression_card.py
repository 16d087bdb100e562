"""The metadata of a model that gives a number: fatty acids, phytosterols or insects."""

from typing import Annotated

import msgspec

from granaryd.models_onnx.card import Card, Count, Shapes, Size


class Input(msgspec.Struct, frozen=True):
    """The model answers from `low` to `high`."""

    name: str
    unit: str
    low: float
    high: float


class RegressionScore(msgspec.Struct, frozen=True):
    """Measured on groups that were held out of training, or against the card's `sources`."""

    rmse: Size
    mae: Size
    r2: float
    guessing_rmse: float
    rmse_to_beat: float  # luck alone seldom comes under it
    rows: Count
    groups: Count
    folds: Count


class RegressionCard(Card, frozen=True, kw_only=True):
    """The graph takes the inputs in their own units.

    It gives a value with its 90 % bounds, and a strangeness that passes 1 for a mix of inputs
    that is far from every training row.
    """

    inputs: Annotated[tuple[Input, ...], msgspec.Meta(min_length=1)]
    target: str
    unit: str
    score: RegressionScore
    # Only a model that was fitted to published figures, and not to samples, has these.
    sources: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()

    @property
    def input_count(self) -> int:
        return len(self.inputs)

    @property
    def output_shapes(self) -> Shapes:
        return dict.fromkeys(("value", "low", "high", "strangeness"), ())

    @property
    def score_heading(self) -> str:
        return "Fit" if self.sources else super().score_heading

    @property
    def score_words(self) -> str:
        score = self.score
        if self.sources:
            return f"RMSE {score.rmse:.2g} against its sources' figures; not a validation on grain"
        return (
            f"RMSE {score.rmse:.3g} on {score.rows} rows from {score.groups} groups; "
            f"guessing gives {score.guessing_rmse:.3g}"
        ) + (
            "" if self.beats_guessing else f", and only under {score.rmse_to_beat:.3g} is not luck"
        )

    @property
    def beats_guessing(self) -> bool:
        return self.score.rmse < self.score.rmse_to_beat

    def facts(self) -> dict[str, str]:
        ranges = {
            f"Answers for {each.name}": f"{each.low:.5g} to {each.high:.5g}" for each in self.inputs
        }
        grounds = {
            f"{heading} {number}": words
            for heading, listed in (("Source", self.sources), ("Assumption", self.assumptions))
            for number, words in enumerate(listed, 1)
        }
        return super().facts() | {"Gives": self.target} | ranges | grounds


class FfaCard(RegressionCard, frozen=True, tag="ffa"):
    pass


class PhytosterolCard(RegressionCard, frozen=True, tag="phytosterol"):
    pass


class InsectsCard(RegressionCard, frozen=True, tag="insects"):
    pass
