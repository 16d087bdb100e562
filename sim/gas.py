"""Eight metal-oxide sensors with lag, noise, humidity effects and drift.

The parts are the e-nose paper's. The figures are plausible inventions, not measurements.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from granaryd.sim.weather import DAY_S

SUPPLY_V = 5.0
LOAD_KOHM = 10.0
NOISE_V = 0.0015
DRIFT_A_ROOT_DAY = 0.01
RECOVERY_SLOWER_BY = 2.0
# Changes of ln(R): damp and warmth lower it.
PER_RH_PCT = -0.004
PER_KELVIN = -0.012

# Clean-air kΩ, lag in seconds, and the fall of ln(R) in the air of sound grain and of mould.
SENSORS = {
    "tgs825": (32.0, 3.0, 0.22, 0.55),
    "tgs821": (55.0, 2.0, 0.03, 0.10),
    "tgs826": (48.0, 4.0, 0.09, 0.45),
    "tgs822": (24.0, 2.5, 0.35, 1.10),
    "tgs842": (40.0, 3.5, 0.08, 0.15),
    "tgs813": (36.0, 3.0, 0.11, 0.25),
    "tgs2610": (28.0, 2.0, 0.08, 0.30),
    "tgs2201": (60.0, 4.5, 0.16, 0.20),
}
CLEAN_KOHM, LAG_S, GRAIN_RESPONSE, MOULD_RESPONSE = np.array(list(SENSORS.values())).T


@dataclass(frozen=True)
class Air:
    temp_c: float
    rh_pct: float
    grain_odour: float = 0.0
    mould_odour: float = 0.0


class SensorArray:
    """Tracks ln(R) as it follows the air in the chamber."""

    def __init__(self, random: np.random.Generator, air: Air) -> None:
        self._random = random
        self._clean = np.log(CLEAN_KOHM) + random.normal(0, 0.2, len(SENSORS))
        self._shift = _settled_shift(air)

    def breathe(self, air: Air, duration_s: float) -> None:
        target = _settled_shift(air)
        lag_s = np.where(target > self._shift, RECOVERY_SLOWER_BY * LAG_S, LAG_S)
        self._shift = target + (self._shift - target) * np.exp(-duration_s / lag_s)
        drift = DRIFT_A_ROOT_DAY * np.sqrt(duration_s / DAY_S)
        self._clean += self._random.normal(0, drift, len(SENSORS))

    def volts(self) -> list[float]:
        kohm = np.exp(self._clean + self._shift)
        volts = SUPPLY_V * LOAD_KOHM / (LOAD_KOHM + kohm)
        return list((volts + self._random.normal(0, NOISE_V, len(SENSORS))).tolist())


def _settled_shift(air: Air) -> NDArray[np.float64]:
    odour = air.grain_odour * GRAIN_RESPONSE + air.mould_odour * MOULD_RESPONSE
    return np.asarray(PER_RH_PCT * (air.rh_pct - 65) + PER_KELVIN * (air.temp_c - 20) - odour)
