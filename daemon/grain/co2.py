"""What a vented bin's CO2 says, from its level and its trend."""

import math
from bisect import bisect_right
from statistics import median_low
from typing import NamedTuple

from msgspec import Struct

# Mould starts above the first; the next is suspect even if steady; then severe, and beyond.
BANDS_PPM = (600, 1000, 1500, 4000, 10000)
SOUND_PPM, SUSPECT_PPM, SEVERE_PPM, EXTREME_PPM, _ = BANDS_PPM
CALM_PPM = 550
LEAST_CREDIBLE_PPM = 250  # far below outdoor air, so the sensor is broken
RISE_PPM = 100

STEP_DAYS = 0.9 / 24  # a reading an hour is plenty, and sweeps are never quite punctual
LEAST_READINGS = 3
LEAST_SPAN_DAYS = 0.8  # less would show one side of the daily cycle
STILL_HOLDS_DAYS = 1
RISE_HOLDS_DAYS = 3
STEADY_DAYS = 7
KEPT_DAYS = 28


class Level(NamedTuple):
    ppm: float  # the last day's median
    earlier_ppm: float | None  # the upper quartile of the weeks before
    is_rising: bool
    is_lasting: bool  # above the sound band for a week

    @property
    def band(self) -> int:
        return bisect_right(BANDS_PPM, self.ppm)

    @property
    def is_high(self) -> bool:
        return self.ppm >= (SOUND_PPM if self.is_rising or self.is_lasting else SUSPECT_PPM)


class Co2Record(Struct):
    days: list[float] = []
    ppm: list[float] = []
    still_day: float = -math.inf  # of the latest reading with the fan off

    def observe(self, day: float, ppm: float | None, is_fan_on: bool) -> Level | None:
        """None if there is nothing new to judge."""
        if ppm is None or ppm < LEAST_CREDIBLE_PPM:
            return None
        if not is_fan_on:
            self.still_day = day
        elif self.ppm and ppm < self.ppm[-1] and day - self.still_day < STILL_HOLDS_DAYS:
            return None  # or a fan that runs most of each day would outvote the still hours
        if self.days and day - self.days[-1] < STEP_DAYS:
            return None
        self.days.append(day)
        self.ppm.append(ppm)
        old = self._first_of(KEPT_DAYS, 2 * LEAST_READINGS)
        del self.days[:old], self.ppm[:old]

        # A fire does not wait for a day's median.
        latest_ppm = min(self.ppm[-LEAST_READINGS:]) if len(self.ppm) >= LEAST_READINGS else 0
        extreme_ppm = latest_ppm if latest_ppm >= EXTREME_PPM else 0
        span_days = day - self.days[0]
        if span_days < LEAST_SPAN_DAYS and not extreme_ppm:
            return None
        level_ppm = max(median_low(self.ppm[self._first_of(1) :]), extreme_ppm)
        recent = self._first_of(RISE_HOLDS_DAYS)
        earlier_ppm = sorted(self.ppm[:recent])[recent * 3 // 4] if recent else None
        return Level(
            level_ppm,
            earlier_ppm,
            is_rising=earlier_ppm is not None
            and median_low(self.ppm[recent:]) >= max(SOUND_PPM, earlier_ppm + RISE_PPM),
            is_lasting=span_days >= STEADY_DAYS
            and median_low(self.ppm[self._first_of(STEADY_DAYS) :]) >= SOUND_PPM,
        )

    def _first_of(self, last_days: float, least_readings: int = LEAST_READINGS) -> int:
        first = bisect_right(self.days, self.days[-1] - last_days)
        return max(0, min(first, len(self.days) - least_readings))
