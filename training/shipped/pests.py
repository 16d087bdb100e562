"""The usual pests of each crop, and how fast each can multiply."""

import math
from dataclasses import dataclass, replace

import numpy as np

from granaryd.daemon.grain.arrays import Floats

HOWE_DAYS = 28
# Assumed for all from the warehouse moth, whose eggs do not hatch this far above its best range.
TOO_HOT_BY_K = 3.0
# Assumed: Howe gives only the driest air in which each species increases.
AMPLE_WATER_ACTIVITY = 0.7


@dataclass(frozen=True)
class Pest:
    lowest_c: float
    best_c: tuple[float, float]
    lowest_water_activity: float
    best_rate_per_day: float

    @property
    def highest_c(self) -> float:
        return self.best_c[1] + TOO_HOT_BY_K

    def rate_per_day(self, temp_c: Floats, water_activity: Floats) -> Floats:
        """The ramps between Howe's limits are ours, and no published model."""
        warmth = np.interp(temp_c, (self.lowest_c, *self.best_c, self.highest_c), (0, 1, 1, 0))
        thirst = np.interp(
            water_activity, (self.lowest_water_activity, AMPLE_WATER_ACTIVITY), (1, 0)
        )
        rates: Floats = self.best_rate_per_day * warmth * (1 - thirst**2)
        return rates


# Howe 1965, whose last column is the factor by which a population grows in four weeks.
FLOUR_BEETLE = Pest(22, (32, 35), 0.01, math.log(70) / HOWE_DAYS)  # Tribolium castaneum
# Birch (1953) bred it down to 15 °C and in wheat of 10.5 %, where Howe has 17 °C and 60 % RH.
RICE_WEEVIL = Pest(15, (27, 31), 0.42, math.log(25) / HOWE_DAYS)  # Sitophilus oryzae
GRAIN_BORER = Pest(23, (32, 35), 0.30, math.log(20) / HOWE_DAYS)  # Rhyzopertha dominica
RUSTY_BEETLE = Pest(23, (32, 35), 0.10, math.log(60) / HOWE_DAYS)  # Cryptolestes ferrugineus
WAREHOUSE_MOTH = Pest(17, (28, 32), 0.25, math.log(50) / HOWE_DAYS)  # Ephestia cautella

# From egg to adult.
BEETLE_DAYS_ON_GRAIN, BEETLE_DAYS_ON_COCOA, MOTH_DAYS_ON_COCOA = 28, 54, 42
MOTH_DAUGHTERS = 214 * 0.86 / 2  # eggs, the share that hatch, and half of those female

OF_CEREALS = (FLOUR_BEETLE, RICE_WEEVIL, GRAIN_BORER, RUSTY_BEETLE)
OF_COCOA = (
    replace(WAREHOUSE_MOTH, best_rate_per_day=math.log(MOTH_DAUGHTERS) / MOTH_DAYS_ON_COCOA),
    replace(
        FLOUR_BEETLE,
        best_rate_per_day=FLOUR_BEETLE.best_rate_per_day
        * (BEETLE_DAYS_ON_GRAIN / BEETLE_DAYS_ON_COCOA),
    ),
)
