"""Water in grain and in air. Moisture is in % of the wet mass, and water activity from 0 to 1."""

import numpy as np
from numpy.typing import ArrayLike

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.crop import Isotherm

# Beyond these the isotherms diverge.
ACTIVITIES = (0.10, 0.95)
TEMPS_C = (-25.0, 65.0)
MAGNUS_HPA, MAGNUS_SLOPE, MAGNUS_C = 6.1094, 17.625, 243.04


def equilibrium_pct(isotherm: Isotherm, temp_c: ArrayLike, activity: ArrayLike) -> Floats:
    a, b, c = isotherm.a, isotherm.b, isotherm.c
    temp_c, activity = np.clip(temp_c, *TEMPS_C), np.clip(activity, *ACTIVITIES)
    match isotherm.form:
        case "henderson":
            dry_pct = (-np.log(1 - activity) / (a * (temp_c + c))) ** (1 / b)
        case "chung-pfost":
            dry_pct = -np.log(-(temp_c + c) * np.log(activity) / a) / b
        case "halsey":
            dry_pct = (-np.exp(a + b * temp_c) / np.log(activity)) ** (1 / c)
        case "oswin":
            dry_pct = (a + b * temp_c) * (activity / (1 - activity)) ** (1 / c)
    return np.asarray(100 * dry_pct / (100 + dry_pct))


def water_activity(isotherm: Isotherm, temp_c: ArrayLike, moisture_pct: ArrayLike) -> Floats:
    a, b, c = isotherm.a, isotherm.b, isotherm.c
    temp_c, dry_pct = np.clip(temp_c, *TEMPS_C), dry_basis_pct(np.maximum(moisture_pct, 0.1))
    match isotherm.form:
        case "henderson":
            activity = 1 - np.exp(-a * (temp_c + c) * dry_pct**b)
        case "chung-pfost":
            activity = np.exp(-a / (temp_c + c) * np.exp(-b * dry_pct))
        case "halsey":
            activity = np.exp(-np.exp(a + b * temp_c) / dry_pct**c)
        case "oswin":
            activity = 1 / (1 + ((a + b * temp_c) / dry_pct) ** c)
    return np.asarray(activity)


def dry_basis_pct(moisture_pct: Floats) -> Floats:
    return 100 * moisture_pct / (100 - moisture_pct)


def saturation_hpa(temp_c: float) -> float:
    return float(MAGNUS_HPA * np.exp(MAGNUS_SLOPE * temp_c / (temp_c + MAGNUS_C)))


def dew_point_c(temp_c: float, rh_pct: float) -> float:
    share = np.clip(rh_pct, 1, 100) / 100
    level = np.log(share * saturation_hpa(temp_c) / MAGNUS_HPA)
    return float(MAGNUS_C * level / (MAGNUS_SLOPE - level))
