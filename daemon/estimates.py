"""A regression model's answer, or the reason why it has none."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from granaryd.daemon.grain.arrays import Floats
from granaryd.models_onnx.model import Model
from granaryd.models_onnx.regression_card import RegressionCard

STRANGE = (
    "Each input is in the model's range, but it has met no such mix of them. "
    "Check the row, or train on samples like it."
)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    unit: str
    basis: str
    model: str
    why: str | None = None


def estimate(model: Model, rows: Floats) -> Iterator[Estimate]:
    """`rows` hold the card's inputs in order, with NaN for what is missing."""
    card = model.card
    assert isinstance(card, RegressionCard)
    outputs = (each.tolist() for each in model.run(rows))
    for row, value, low, high, strangeness in zip(rows.tolist(), *outputs, strict=True):
        if why := " ".join(_misfits(card, row)) or (STRANGE if strangeness > 1 else None):
            value = low = high = None
        yield Estimate(
            value=value,
            low=low,
            high=high,
            unit=card.unit,
            basis=card.basis,
            model=model.name,
            why=why,
        )


def _misfits(card: RegressionCard, row: list[float]) -> Iterator[str]:
    cure = ""
    for each, value in zip(card.inputs, row, strict=True):
        if math.isnan(value):
            yield f"{each.name} is missing."
            cure = cure or "Fill it in."
        elif not each.low <= value <= each.high:
            limits = f"{each.low:.5g} to {each.high:.5g}"
            yield f"{each.name} is {value:g}, outside the model's range of {limits}."
            cure = "Check the row, or train on samples like it."
    if cure:
        yield cure
