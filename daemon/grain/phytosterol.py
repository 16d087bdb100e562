"""The response surface for phytosterols in rapeseed: Equation 1 of "Predictive Models of
Phytosterol Degradation in Rapeseeds Stored in Bulk"."""

import numpy as np

from granaryd.daemon.grain.arrays import Floats

WATER_ACTIVITIES = (0.75, 0.90)
TEMPS_C = (12.0, 30.0)
# Wet seed was followed for less long.
WET_ABOVE, MOST_DAYS, MOST_DAYS_WET = 0.81, 72, 48


def days_followed(water_activity: Floats) -> Floats:
    return np.where(water_activity > WET_ABOVE, MOST_DAYS_WET, MOST_DAYS).astype(float)


def published_sterols_mg_per_g(water_activity: Floats, temp_c: Floats, days: Floats) -> Floats:
    """For seed that was inoculated with mould. NaN outside the range, where it is nonsense."""
    sterols = (
        -55.1677
        + water_activity * (132.8619 - 69.4989 * water_activity - 1.0046 * temp_c - 0.2870 * days)
        + temp_c * (0.9326 - 0.0037 * temp_c - 0.0013 * days)
        + days * (0.2277 + 0.0001 * days)
    )
    is_inside = (
        (water_activity == np.clip(water_activity, *WATER_ACTIVITIES))
        & (temp_c == np.clip(temp_c, *TEMPS_C))
        & (days == np.clip(days, 0, days_followed(water_activity)))
    )
    return np.where(is_inside, sterols, np.nan)
