"""Outdoor air, sun and ground through a year, in either hemisphere."""

import math
from typing import Literal

import numpy as np

from granaryd.sim.years.stores import Floats

ClimateKind = Literal["cold", "temperate", "tropical"]
# The yearly mean in °C, then in K the yearly swing and the spread of spells of weather.
CLIMATES: dict[ClimateKind, tuple[float, float, float]] = {
    "cold": (3.0, 17.0, 4.5),
    "temperate": (13.0, 10.0, 3.0),
    "tropical": (26.0, 3.0, 1.2),
}
YEAR_DAYS = 365.2425
WARMEST_DAY_IN_NORTH = 200
SUN_LEAD_DAYS = 28
GROUND_LAG_DAYS = 40
SPELL_DAYS = 4.0
KNOT_DAYS = 0.25


class Climate:
    """Every method takes days since loading, which is at midnight by the sun."""

    def __init__(
        self, random: np.random.Generator, kind: ClimateKind, start_epoch_day: int, days: int
    ) -> None:
        mean_c, self._yearly_k, spell_k = CLIMATES[kind]
        self._mean_c = mean_c + random.uniform(-2, 2)
        is_south = random.random() < 0.5
        self.noon_facing = math.pi / 2 if is_south else -math.pi / 2
        self._warmest_day = WARMEST_DAY_IN_NORTH + is_south * YEAR_DAYS / 2 - start_epoch_day
        self._daily_k = random.uniform(2.5, 6)
        self._roof_gain_k = random.uniform(1.5, 5)
        self._roof_passes = random.uniform(0.5, 1)  # less, the better the roof is insulated
        self._knot_days = np.arange(0, days + 1, KNOT_DAYS)
        self._spells_k = spell_k * _red_noise(random, len(self._knot_days))
        self._clearness = np.clip(1 + 0.4 * _red_noise(random, len(self._knot_days)), 0.1, 1.8)

    def mean_air_c(self, day: Floats) -> Floats:
        """Without the daily wave, which dies out within 0.3 m of grain."""
        return self._mean_c + self._yearly_k * self._season(day) + self._spell_k(day)

    def air_c(self, day: Floats) -> Floats:
        return self.mean_air_c(day) + self._daily_wave_k(day)

    def sun(self, day: Floats) -> Floats:
        """The day's sunshine, as a share of the year's mean."""
        seasonal = 1 + self._yearly_k / 30 * self._season(day + SUN_LEAD_DAYS)
        return seasonal * np.interp(day, self._knot_days, self._clearness)

    def mean_headspace_c(self, day: Floats) -> Floats:
        kept_out_k = (1 - self._roof_passes) * self._spell_k(day)
        return self.mean_air_c(day) - kept_out_k + self._roof_gain_k * self.sun(day)

    def headspace_c(self, day: Floats) -> Floats:
        return self.mean_headspace_c(day) + 1.3 * self._roof_passes * self._daily_wave_k(day)

    def ground_c(self, day: Floats) -> Floats:
        return self._mean_c + 1 + 0.35 * self._yearly_k * self._season(day - GROUND_LAG_DAYS)

    def _season(self, day: Floats) -> Floats:
        return np.cos(math.tau * (day - self._warmest_day) / YEAR_DAYS)

    def _spell_k(self, day: Floats) -> Floats:
        return np.interp(day, self._knot_days, self._spells_k)

    def _daily_wave_k(self, day: Floats) -> Floats:
        clearness = np.interp(day, self._knot_days, self._clearness)
        return self._daily_k * (1 + clearness) / 2 * np.cos(math.tau * (day - 15 / 24))


def _red_noise(random: np.random.Generator, knots: int) -> Floats:
    kept = math.exp(-KNOT_DAYS / SPELL_DAYS)
    noise = random.standard_normal(knots)
    for knot in range(1, knots):
        noise[knot] = kept * noise[knot - 1] + math.sqrt(1 - kept**2) * noise[knot]
    return noise
