"""Sensors that leap and come straight back, again and again.

A spike is known only afterwards, and a fire starts with the same leap. So a leap is believed,
except from a sensor that has lately spiked twice: its leap waits for one more reading.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from granaryd.daemon.grain.arrays import Flags, Floats

LEAST_LEAP_K = 5.0
# How far weather can move an uncovered sensor there and back, by the time between sweeps.
WEATHER_AFTER_S = (900, 3600, 4 * 3600)
WEATHER_REACH_K = (LEAST_LEAP_K, 10.0, 30.0)
# Within that reach, a leap must dwarf both the sensor's usual step and its latest.
LEAP_IN_STEPS = 15
USUAL_STEP_WEIGHT = 0.1
BACK_WITHIN_SHARE = 0.15
MANY_SENSORS = 4
SPIKES_TO_DOUBT = 2
SPIKES_TO_FAULT = 3
# Spikes are forgotten once both have passed without another.
CALM_S = 14 * 86400
CALM_SWEEPS = 24


class Leap(NamedTuple):
    from_c: float
    size_k: float
    usual_step_k: float  # before it


@dataclass
class Tally:
    spikes: int
    latest_s: float
    calm_sweeps: int = 0


class Spikes:
    """Follows the same thermometers from sweep to sweep: the grain's, then the air's."""

    def __init__(self, count: int, grain_count: int) -> None:
        self._grain_count = grain_count
        self._last_s = 0.0
        self._last_c = np.full(count, np.nan)
        self._last_step_k = np.zeros(count)
        self._usual_step_k = np.zeros(count)
        self._is_away = np.zeros(count, dtype=np.bool_)  # its latest step was large, and no return
        self._leaps: dict[int, Leap] = {}
        self._tallies: dict[int, Tally] = {}

    def spiking(self) -> list[int]:
        return [index for index, each in self._tallies.items() if each.spikes >= SPIKES_TO_FAULT]

    def leaping(self) -> list[int]:
        """Those whose latest reading may yet prove to be a spike."""
        return list(self._leaps)

    def screen(self, temps_c: Floats, now_s: float, has_waited: Flags) -> list[int]:
        """The readings to withhold. None is of a sensor that `has_waited` for a reading already."""
        steps_k = temps_c - self._last_c
        sizes_k, is_step = np.abs(steps_k), ~np.isnan(steps_k)
        reach_k = np.interp(now_s - self._last_s, WEATHER_AFTER_S, WEATHER_REACH_K)
        unrest_k = np.maximum(self._usual_step_k, self._last_step_k)
        least_k = np.maximum(np.minimum(LEAP_IN_STEPS * unrest_k, reach_k), LEAST_LEAP_K)
        ended = {index: self._leaps.pop(index) for index in list(self._leaps) if is_step[index]}
        withheld = []
        for index in np.flatnonzero((sizes_k >= least_k)[: self._grain_count]).tolist():
            # What follows a leap is its return or its sequel, and never another leap.
            if index in ended or self._is_away[index] or self._has_company(index, steps_k):
                continue
            leap = Leap(self._last_c[index], sizes_k[index], self._usual_step_k[index])
            self._leaps[index] = leap
            spikes = self._tallies[index].spikes if index in self._tallies else 0
            if spikes >= SPIKES_TO_DOUBT and not has_waited[index]:
                withheld.append(index)

        usual_k = self._usual_step_k + USUAL_STEP_WEIGHT * (sizes_k - self._usual_step_k)
        np.copyto(self._usual_step_k, usual_k, where=is_step)
        np.copyto(self._last_step_k, sizes_k, where=is_step)
        np.copyto(self._is_away, sizes_k >= LEAST_LEAP_K, where=is_step)
        np.copyto(self._last_c, temps_c, where=~np.isnan(temps_c))
        self._last_s = now_s
        self._forget(is_step, now_s)
        for index, leap in ended.items():
            if abs(temps_c[index] - leap.from_c) <= BACK_WITHIN_SHARE * leap.size_k:
                self._count_spike(index, leap, now_s)
        return withheld

    def _has_company(self, index: int, steps_k: Floats) -> bool:
        """Whether the air or many sensors made much the same step."""
        ratios = steps_k / steps_k[index]
        is_alike = (ratios > 0.5) & (ratios < 2)
        half_of_live = np.count_nonzero(~np.isnan(steps_k[: self._grain_count])) / 2
        many = min(MANY_SENSORS, max(2, half_of_live))
        return bool(is_alike[self._grain_count :].any() or np.count_nonzero(is_alike) >= many)

    def _count_spike(self, index: int, leap: Leap, now_s: float) -> None:
        spikes = self._tallies[index].spikes if index in self._tallies else 0
        self._tallies[index] = Tally(spikes + 1, now_s)
        self._usual_step_k[index] = leap.usual_step_k  # or spikes would come to look usual
        self._is_away[index] = False

    def _forget(self, is_step: Flags, now_s: float) -> None:
        for index, tally in list(self._tallies.items()):
            tally.calm_sweeps += bool(is_step[index])
            if tally.calm_sweeps >= CALM_SWEEPS and now_s - tally.latest_s >= CALM_S:
                del self._tallies[index]
