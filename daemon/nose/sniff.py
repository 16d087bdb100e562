"""A sniff as resistances, and the way there from volts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]  # as in grain/arrays.py, which the nose may not import

# This near a rail, one ADC step moves the resistance by a tenth or more.
OPEN_BELOW_SUPPLY = 0.002
SATURATED_ABOVE_SUPPLY = 0.998


@dataclass(frozen=True)
class Curve:
    """One phase: a row of kΩ for each time. NaN is missed, inf is open and 0 is saturated."""

    times_s: Floats
    kohm: Floats

    @cached_property
    def usable(self) -> NDArray[np.bool_]:
        return np.isfinite(self.kohm) & (self.kohm > 0)

    @cached_property
    def period_s(self) -> float:
        steps_s = np.diff(np.unique(self.times_s))
        return float(np.median(steps_s)) if len(steps_s) else 0.0

    @cached_property
    def duration_s(self) -> float:
        return float(self.times_s[-1] - self.times_s[0]) + self.period_s

    def log_kohm(self, channel: int) -> tuple[Floats, Floats]:
        """One channel's usable readings: their times and their natural logarithms."""
        usable = self.usable[:, channel]
        return self.times_s[usable], np.log(self.kohm[usable, channel])


@dataclass(frozen=True)
class Sniff:
    """The purge is no part of it: real sensors recover too slowly to be judged by that."""

    channels: tuple[str, ...]
    baseline: Curve
    sample: Curve

    @cached_property
    def baselines_log_kohm(self) -> Floats:
        """Each channel's clean-air level; NaN where it has none."""
        logs = (self.baseline.log_kohm(channel)[1] for channel in range(len(self.channels)))
        return np.array([np.median(values) if len(values) else np.nan for values in logs])

    def select(self, channels: Sequence[str]) -> Sniff:
        columns = [self.channels.index(channel) for channel in channels]
        curves = (Curve(c.times_s, c.kohm[:, columns]) for c in (self.baseline, self.sample))
        return Sniff(tuple(channels), *curves)


def resistance_kohm(volts: Floats, supply_v: float, load_kohm: float | Floats) -> Floats:
    """Of a sensor between the supply and a load to ground, from the volts across the load."""
    share = volts / supply_v
    with np.errstate(divide="ignore"):
        kohm = load_kohm * (1 / share - 1)
    kohm[share < OPEN_BELOW_SUPPLY] = np.inf
    kohm[share > SATURATED_ABOVE_SUPPLY] = 0.0
    return kohm
