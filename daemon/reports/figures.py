"""What the readings of some stretch of time add up to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

# With less than this share of the time or of the readings, silence means little.
ENOUGH_SHARE = 0.9


class Peak(NamedTuple):
    temp_c: float
    sensor: str
    time_s: float


@dataclass
class Figures:
    held_s: float = 0.0  # for which the bin held grain
    unwatched_s: float = 0.0
    fan_s: float = 0.0
    sweeps: float = 0.0
    due: float = 0.0  # readings that those sweeps should have brought from the grain
    usable: float = 0.0
    sum_c: float = 0.0
    lowest_c: float = math.inf
    peak: Peak | None = None
    outdoor_readings: float = 0.0
    outdoor_sum_c: float = 0.0

    @classmethod
    def total(cls, parts: Iterable[Figures]) -> Figures:
        whole = cls()
        for part in parts:
            whole.add(part)
        return whole

    def add(self, other: Figures) -> None:
        for key in vars(self).keys() - {"lowest_c", "peak"}:
            setattr(self, key, getattr(self, key) + getattr(other, key))
        self.lowest_c = min(self.lowest_c, other.lowest_c)
        if other.peak and not (self.peak and self.peak.temp_c >= other.peak.temp_c):
            self.peak = other.peak

    @property
    def watched_share(self) -> float:
        return 1 - self.unwatched_s / self.held_s if self.usable and self.held_s else 0.0

    @property
    def usable_share(self) -> float | None:
        return self.usable / self.due if self.due else None

    @property
    def is_thin(self) -> bool:
        return min(self.watched_share, self.usable_share or 0) < ENOUGH_SHARE

    @property
    def mean_c(self) -> float | None:
        return self.sum_c / self.usable if self.usable else None

    @property
    def outdoor_c(self) -> float | None:
        return self.outdoor_sum_c / self.outdoor_readings if self.outdoor_readings else None
