"""How insects multiply, and how many are too many."""

import numpy as np

from granaryd.daemon.grain.arrays import Floats

CROWDED_FACTOR = 1e4  # growth slows as a population nears this
# GB/T 29890, for live insects of all species at the worst sampling point.
GRADES_PER_KG = {"ordinary infestation": 5.0, "severe infestation": 30.0}
# With none counted, there is nothing to multiply. After this much, a few could have become many.
RECOUNT_FACTOR = 100.0


def growth_factor(exposure: Floats) -> Floats:
    """`exposure` is the sum of the daily intrinsic rates of increase."""
    return np.asarray(CROWDED_FACTOR / (1 + (CROWDED_FACTOR - 1) * np.exp(-exposure)))
