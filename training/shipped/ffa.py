"""How fast free fatty acids rise in paddy: a first-order rate, from three sources."""

from functools import cache

import numpy as np
from scipy import optimize

from granaryd.daemon.grain.arrays import Floats
from granaryd.models_onnx.regression_card import Input
from granaryd.training.regression.search import Predict
from granaryd.training.samples import Samples
from granaryd.training.shipped.recipe import Bounded, Recipe, grid, known_samples

TEMP = Input("temp_c", "c", -25, 40)
MOISTURE = Input("moisture_pct", "pct", 9, 20)

# The fatty-acid paper's Table 1, top and bottom, and the rises over those seven periods.
LAYER_TEMPS_C = np.array(
    [
        [0.32, -1.12, 17.65, 20.28, 3.03, -0.79, 17.56],
        [-3.41, -12.53, -6.37, -1.12, -3.59, -8.12, -4.35],
    ]
)
LAYER_RISES_PCT = np.array([20.4, 11.3])
PERIOD_DAYS = 365.25 / 4
# GB/T 29890: how long brown rice keeps.
KEEPING_TEMPS_C, KEEPING_MONTHS = np.array([25.0, 30.0]), np.array([9.0, 6.0])
# Biosystems Engineering 99: brown rice came to the same fat acidity in these two conditions.
ALIKE_TEMPS_C, ALIKE_MOISTURES_PCT = np.array([25.0, 15.0]), np.array([11.0, 16.2])

# Assumed. The slope changes where the warehouse's temperatures end, and bends over a few degrees.
WAREHOUSE_MOISTURE_PCT = 14.0
BEND_C, BEND_WIDTH_K = 20.0, 2.5
# Assumed. Mould brings its own lipase, so past the wettest figure each point counts double.
MOULD_WIDTH_PCT = 0.5
# Assumed. The bounds' factor, which doubles with each such step beyond the sources' conditions.
# Shorter steps would let a bound fall as the grain grows warmer or wetter.
BOUND_FACTOR = 2.0
STEPS_BELOW, STEPS_ABOVE = np.array([25.0, 8.0]), np.array([15.0, 5.0])  # K, points of moisture
STUDIED_FROM = np.array([LAYER_TEMPS_C.min(), ALIKE_MOISTURES_PCT.min()])
STUDIED_TO = np.array([KEEPING_TEMPS_C.max(), ALIKE_MOISTURES_PCT.max()])


def cited_rate_per_day(rows: Floats) -> Floats:
    temp_c, moisture_pct = rows.T
    terms = _temperature_terms()
    warm_and_dry, cool_and_damp = _log_rate(ALIKE_TEMPS_C, terms)
    dry, damp = _wetness(ALIKE_MOISTURES_PCT)
    slope = (warm_and_dry - cool_and_damp) / (damp - dry)
    wetter = _wetness(moisture_pct) - _wetness(np.array(WAREHOUSE_MOISTURE_PCT))
    rates: Floats = np.exp(_log_rate(temp_c, terms) + slope * wetter)
    return rates


@cache
def _temperature_terms() -> Floats:
    """Three unknowns from three figures: the two rises, and the ratio of the keeping times."""

    def misses(terms: Floats) -> list[float]:
        log_rises = PERIOD_DAYS * np.exp(_log_rate(LAYER_TEMPS_C, terms)).sum(axis=1)
        log_spent = _log_rate(KEEPING_TEMPS_C, terms) + np.log(KEEPING_MONTHS)
        return [*np.log(log_rises / np.log1p(LAYER_RISES_PCT / 100)), *np.diff(log_spent)]

    terms: Floats = optimize.least_squares(misses, np.zeros(3)).x
    return terms


def _log_rate(temp_c: Floats, terms: Floats) -> Floats:
    at_zero, cold_slope, added_slope = terms
    logs: Floats = at_zero + cold_slope * temp_c + added_slope * _past(temp_c, BEND_C, BEND_WIDTH_K)
    return logs


def _wetness(moisture_pct: Floats) -> Floats:
    return moisture_pct + _past(moisture_pct, ALIKE_MOISTURES_PCT.max(), MOULD_WIDTH_PCT)


def _past(values: Floats, bend: float, width: float) -> Floats:
    """How far each is above the bend, with the corner rounded."""
    excess: Floats = width * np.logaddexp(0, (values - bend) / width)
    return excess


def _lessons() -> Samples:
    rows = grid((TEMP.low, TEMP.high, 20), (MOISTURE.low, MOISTURE.high, 12))
    return known_samples(rows, np.log(cited_rate_per_day(rows)))


def _answer(log_rate: Predict, rows: Floats) -> Bounded:
    rates = np.exp(log_rate(rows))
    steps = np.maximum((STUDIED_FROM - rows) / STEPS_BELOW, (rows - STUDIED_TO) / STEPS_ABOVE)
    factors = BOUND_FACTOR * 2 ** np.maximum(steps, 0).sum(axis=1)
    return rates, rates / factors, rates * factors


RECIPE = Recipe(
    task="ffa",
    crop="paddy",
    basis="literature",
    method="mksvr",
    inputs=(TEMP, MOISTURE),
    target="ffa_rate_per_day",
    unit="per_day",
    sources=(
        "Estimation of Free Fatty Acids in Stored Paddy Rice Using Multiple-Kernel SVR, Table 1",
        "GB/T 29890-2013: how long brown rice keeps at 25 and 30 °C",
        "Biosystems Engineering 99 (2008) 515-522, abstract: moisture against temperature",
    ),
    assumptions=(
        f"The paper's warehouse held {WAREHOUSE_MOISTURE_PCT:g} % moisture throughout",
        "Paddy responds to warmth and moisture as brown rice does",
        f"Above {ALIKE_MOISTURES_PCT.max():g} %, mould doubles the effect of a point of moisture",
        f"A lot is within a factor {BOUND_FACTOR:g}, or more beyond the sources' conditions",
    ),
    cited=cited_rate_per_day,
    lessons=_lessons,
    answer=_answer,
)
