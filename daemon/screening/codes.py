"""Numbers that chips and loggers give in place of a reading.

A fire passes through some of them, so those are believed of a sensor that was on its way there.
"""

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.drivers.onewire.chips import POWER_ON_C
from granaryd.drivers.readings import Fault

POSSIBLE_C = (-70.0, 800.0)  # the coldest air, and glowing grain
PLAIN_C = (-39.0, 84.0)  # no code lies between these
# The ends of sensors' and registers' ranges, and the numbers that loggers' makers like.
CODES_C = frozenset(
    {POWER_ON_C, 88.8, 99.0, 99.9, 99.99, 127.0, 127.9, 127.94, 128.0, 255.0, 327.67, 655.35}
    | {999.0, 999.9, 9999.0, 3276.7, 6553.5, 32767.0, 65535.0}
    | {-40.0, -45.0, -50.0, -55.0, -99.0, -99.9, -127.0, -128.0, -999.0, -2036.5, -3276.8, -9999.0}
)
NEAR_CODE_K = 15.0
NEAR_ZERO_K = 6.0  # grain does pass through 0, which many loggers write for a lost sensor
CLIMB_K = 5.0
HOT_FROM_C = 40.0
MOST_GROWTH = 2.5  # from one reading in °C to the next, for a code to be the next step of a climb
# From cool grain, one reading above this is more likely a code that is not listed.
WILD_FROM_C = 300.0
# Humidity probes overshoot a little when they are wet.
POSSIBLE_RH_PCT = (0.0, 110.0)
CODES_PPM = (32767.0, 65535.0)
POSSIBLE_PPM = (0.0, 1e6)


class Codes:
    """Follows the same thermometers from sweep to sweep."""

    def __init__(self, count: int) -> None:
        self._last_c = np.full(count, np.nan)
        self._rise_k = np.zeros(count)
        # The latest reading, if it was withheld although a fire could give it.
        self.withheld_c = np.full(count, np.nan)

    def screen(self, temps_c: Floats) -> dict[int, Fault]:
        """The faults by index. Their readings are overwritten with NaN."""
        faults = {}
        for index in np.flatnonzero((temps_c < PLAIN_C[0]) | (temps_c > PLAIN_C[1])).tolist():
            temp_c = float(temps_c[index])
            if fault := self._fault(index, round(temp_c, 2)):
                faults[index], temps_c[index] = fault, np.nan
                if 0 < temp_c <= POSSIBLE_C[1]:
                    self.withheld_c[index] = round(temp_c, 2)
        for index in np.flatnonzero((temps_c == 0) & (np.abs(self._last_c) > NEAR_ZERO_K)).tolist():
            faults[index], temps_c[index] = Fault.FAULT_CODE, np.nan
        is_live = ~np.isnan(temps_c)
        np.copyto(self._rise_k, temps_c - self._last_c, where=is_live)
        np.copyto(self._last_c, temps_c, where=is_live)
        self.withheld_c[is_live] = np.nan
        return faults

    def _fault(self, index: int, temp_c: float) -> Fault | None:
        is_possible = POSSIBLE_C[0] <= temp_c <= POSSIBLE_C[1]
        if temp_c not in CODES_C:
            is_wild = temp_c >= WILD_FROM_C and not self._was_hot(index, temp_c)
            return Fault.OUT_OF_RANGE if is_wild or not is_possible else None
        if is_possible and self._was_heading_for(index, temp_c):
            return None
        return Fault.POWER_ON_VALUE if temp_c == POWER_ON_C else Fault.FAULT_CODE

    def _was_hot(self, index: int, temp_c: float) -> bool:
        """A code stays the same, and a fire does not."""
        is_moving = abs(self.withheld_c[index] - temp_c) > 0
        return bool(is_moving or self._last_c[index] >= HOT_FROM_C)

    def _was_heading_for(self, index: int, code_c: float) -> bool:
        last_c, withheld_c = self._last_c[index], self.withheld_c[index]
        was_climbing = last_c >= HOT_FROM_C and self._rise_k[index] >= CLIMB_K
        return bool(
            abs(code_c - last_c) <= NEAR_CODE_K
            or (was_climbing and last_c < code_c <= MOST_GROWTH * last_c)
            or withheld_c + CLIMB_K <= code_c <= MOST_GROWTH * withheld_c  # as from 85 to 99
        )


def is_possible_air(column: str, value: float) -> bool:
    """For the columns that hold no temperature."""
    if column.endswith("rh_pct"):
        return POSSIBLE_RH_PCT[0] <= value <= POSSIBLE_RH_PCT[1]
    if column.endswith("ppm"):
        return POSSIBLE_PPM[0] <= value <= POSSIBLE_PPM[1] and value not in CODES_PPM
    return True
