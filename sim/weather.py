"""A temperate climate: a yearly wave, a daily one, and spells of weather."""

import math

import numpy as np

DAY_S = 86400.0
YEAR_S = 365.25 * DAY_S
MEAN_C = 13.0
YEARLY_SWING_K = 10.0
DAILY_SWING_K = 4.0
WARMEST_DAY = 200
WARMEST_HOUR = 15
MEAN_RH_PCT = 72.0
RH_PCT_A_KELVIN = -3.5
SPELLS = 6
SPELL_SWING_K = 1.3


class Weather:
    def __init__(self, random: np.random.Generator, start_day_of_year: float) -> None:
        self._start_s = start_day_of_year * DAY_S
        self._spell_periods_s = random.uniform(3, 20, SPELLS) * DAY_S
        self._spell_phases = random.uniform(0, math.tau, SPELLS)

    def air(self, elapsed_s: float) -> tuple[float, float]:
        """The outdoor temperature in °C and relative humidity in %."""
        time_s = self._start_s + elapsed_s
        yearly_k = YEARLY_SWING_K * math.cos(math.tau * (time_s - WARMEST_DAY * DAY_S) / YEAR_S)
        daily_k = DAILY_SWING_K * math.cos(math.tau * (time_s - WARMEST_HOUR * 3600) / DAY_S)
        angles = math.tau * time_s / self._spell_periods_s + self._spell_phases
        passing_k = daily_k + SPELL_SWING_K * float(np.sin(angles).sum())
        rh_pct = min(max(MEAN_RH_PCT + RH_PCT_A_KELVIN * passing_k, 20.0), 99.0)
        return MEAN_C + yearly_k + passing_k, rh_pct
