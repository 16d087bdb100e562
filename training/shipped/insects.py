"""How fast the fastest of a crop's usual pests can multiply."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.models_onnx.regression_card import Input
from granaryd.training.regression.search import Predict
from granaryd.training.samples import Samples
from granaryd.training.shipped.pests import OF_CEREALS, OF_COCOA, Pest
from granaryd.training.shipped.recipe import Bounded, Recipe, grid, known_samples

TEMP = Input("temp_c", "c", -25, 45)
WATER = Input("water_activity", "a_w", 0.2, 0.95)
# A network never gives exactly 0, so it is faded out over this last stretch before a pest's limits.
FADE_K, FADE_WATER_ACTIVITY = 0.5, 0.01

# Assumed: a strain's limits may lie this far from the published ones.
SHIFTS = np.array([(3, 0), (-3, 0), (0, 0.05), (0, -0.05)])
# Assumed: his rates are ceilings, which poor food may halve and crowding halve again.
LOW_SHARE, HIGH_SHARE = 0.25, 1.25


def cited_rate_per_day(pests: Sequence[Pest], rows: Floats) -> Floats:
    rates: Floats = np.max([each.rate_per_day(*rows.T) for each in pests], axis=0)
    return rates


def _lessons(pests: Sequence[Pest]) -> Samples:
    """Only where something breeds, so that no unit is spent on the cold."""
    lowest_c = min(each.lowest_c for each in pests)
    highest_c = max(each.highest_c for each in pests)
    rows = grid((lowest_c, highest_c, 64), (WATER.low, WATER.high, 31))
    rates = cited_rate_per_day(pests, rows)
    return known_samples(rows, np.where(rates > 0, rates, np.nan))


def _answer(pests: Sequence[Pest], network: Predict, rows: Floats) -> Bounded:
    def rate(rows: Floats) -> Floats:
        rows = _clipped(rows, np.array([TEMP.low, WATER.low]), np.array([TEMP.high, WATER.high]))
        return np.maximum(network(rows), 0) * _any_breeds(pests, rows[:, 0], rows[:, 1])

    rates = [rate(rows), *(rate(rows + shift) for shift in SHIFTS)]
    return rates[0], LOW_SHARE * reduce(np.minimum, rates), HIGH_SHARE * reduce(np.maximum, rates)


def _any_breeds(pests: Sequence[Pest], temp_c: Floats, water_activity: Floats) -> Floats:
    depths = [
        np.minimum(
            np.minimum(temp_c - each.lowest_c, each.highest_c - temp_c) / FADE_K,
            (water_activity - each.lowest_water_activity) / FADE_WATER_ACTIVITY,
        )
        for each in pests
    ]
    return _clipped(reduce(np.maximum, depths), 0, 1)


def _clipped(values: Floats, least: Floats | float, most: Floats | float) -> Floats:
    """Unlike `np.clip`, it can be traced into a graph."""
    inside: Floats = np.minimum(np.maximum(values, least), most)
    return inside


def _recipe(crop: str, pests: Sequence[Pest], sources: Sequence[str], *assumptions: str) -> Recipe:
    return Recipe(
        task="insects",
        crop=crop,
        basis="literature",
        method="tanh",
        inputs=(TEMP, WATER),
        target="insect_rate_per_day",
        unit="per_day",
        sources=(
            "Howe 1965: each species' limits and best rate, second-hand and mostly unverified",
            *sources,
        ),
        assumptions=(
            *assumptions,
            "The rate ramps between Howe's limits of temperature and humidity",
            "The value is a ceiling, without crowding; a bulk may reach only a quarter of it",
        ),
        cited=partial(cited_rate_per_day, pests),
        lessons=partial(_lessons, pests),
        answer=partial(_answer, pests),
    )


CEREALS = _recipe(
    "cereals",
    OF_CEREALS,
    ("Birch 1953, second-hand: the coldest and driest wheat in which the rice weevil increases",),
    "The pests are the rice weevil, lesser grain borer, red flour beetle and rusty grain beetle",
)
COCOA = _recipe(
    "cocoa",
    OF_COCOA,
    (
        "docslib.org/doc/1600563: days from egg to adult on fermented cocoa",
        "Canadian Grain Commission: the red flour beetle's days from egg to adult on grain",
        "Husain; Aldawood (abstracts): the warehouse moth's eggs and their hatching, on dates",
    ),
    "The pests are the tropical warehouse moth and the red flour beetle",
)
