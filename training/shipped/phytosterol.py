"""The share of its phytosterols that damp rapeseed loses, by the paper's Equation 1."""

import numpy as np
from scipy import stats

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.phytosterol import (
    MOST_DAYS,
    MOST_DAYS_WET,
    TEMPS_C,
    WATER_ACTIVITIES,
    WET_ABOVE,
    published_sterols_mg_per_g,
)
from granaryd.models_onnx.regression_card import Input
from granaryd.training.regression.intervals import COVERAGE
from granaryd.training.regression.search import Predict
from granaryd.training.samples import Samples
from granaryd.training.shipped.recipe import Bounded, Recipe, grid, known_samples

PAPER_RMSE_MG_PER_G = 0.302  # Table 3: the response surface on the validation set
CONDITIONS = (*WATER_ACTIVITIES, 11), (*TEMPS_C, 7)


def cited_pct_lost(rows: Floats) -> Floats:
    return np.maximum(_signed_pct_lost(rows), 0)


def _signed_pct_lost(rows: Floats) -> Floats:
    """In the mildest conditions the equation has the sterols rise."""
    water_activity, temp_c, days = rows.T
    start = published_sterols_mg_per_g(water_activity, temp_c, 0 * days)
    return 100 * (1 - published_sterols_mg_per_g(water_activity, temp_c, days) / start)


def _lessons() -> Samples:
    """The mean loss a day, so that day 0 loses exactly nothing."""
    rows = grid(*CONDITIONS, (MOST_DAYS / 12, MOST_DAYS, 12))
    return known_samples(rows, _signed_pct_lost(rows) / rows[:, 2])


def _answer(pct_lost_a_day: Predict, rows: Floats) -> Bounded:
    days = rows[:, 2]
    lost = np.maximum(pct_lost_a_day(rows) * days, 0)
    # The seed was the same in every experiment, so all the spread at day 0 is the equation's error.
    starts = published_sterols_mg_per_g(*grid(*CONDITIONS, (0, 0, 1)).T)
    from_start = lost * (starts.std() / starts.mean())
    from_surface = days * (100 * PAPER_RMSE_MG_PER_G / starts.mean() / MOST_DAYS)
    margins = np.sqrt(from_start**2 + from_surface**2) * stats.norm.ppf((1 + COVERAGE) / 2)
    return lost, np.maximum(lost - margins, 0), lost + margins


def _wet_for_too_long(rows: Floats) -> Floats:
    wetter = (rows[:, 0] - WET_ABOVE) / (WATER_ACTIVITIES[1] - WET_ABOVE)
    return np.minimum(wetter, (rows[:, 2] - MOST_DAYS_WET) / (MOST_DAYS - MOST_DAYS_WET))


RECIPE = Recipe(
    task="phytosterol",
    crop="rapeseed",
    basis="published",
    method="mlp",
    inputs=(
        Input("water_activity", "a_w", *WATER_ACTIVITIES),
        Input("temp_c", "c", *TEMPS_C),
        Input("days", "days", 0, MOST_DAYS),
    ),
    target="pct_lost",
    unit="pct",
    sources=(
        "Predictive Models of Phytosterol Degradation in Rapeseeds Stored in Bulk, Equation 1 "
        "and Table 3",
    ),
    assumptions=(
        "The seed spoils like the paper's, which was inoculated with mould",
        f"Nothing is known beyond {MOST_DAYS_WET} days above a water activity of {WET_ABOVE}",
        f"The equation's error builds up evenly over {MOST_DAYS} days",
    ),
    cited=cited_pct_lost,
    lessons=_lessons,
    answer=_answer,
    unstudied=_wet_for_too_long,
)
