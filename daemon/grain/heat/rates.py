"""What the recent daily changes say of noise, of lone jumps and of stirring."""

import math
from typing import NamedTuple

import numpy as np

from granaryd.daemon.grain.arrays import Floats

LEAST_NOISE_K = 0.012
NOISE_IN_STEPS = 0.2
NOISE_UNTIL_KNOWN_K = 0.1
QUIET_SHARE = 0.3  # of the sensors: these show the instruments' noise and little else
ROWS_TO_KNOW_USUAL = 5
ABRUPT_IN_USUAL_CHANGES = 4
JUMP_IN_WOBBLES = 5
STIRRED_SHARE = 0.1
# A fast hot spot can warm three sensors abruptly, but cools none.
MOST_WARMED_BY_A_SPOT = 3


class Rates(NamedTuple):
    k_day: Floats  # by row and sensor
    spans_days: Floats

    @property
    def knows_usual(self) -> bool:
        return len(self.k_day) >= ROWS_TO_KNOW_USUAL

    def noise_k(self, step_k: float) -> float:
        """Of a day's mean, from second differences, in which white noise is √6 times as large."""
        if len(self.k_day) < 3:
            return NOISE_UNTIL_KNOWN_K
        wobbles_k = np.abs(np.diff(self.k_day, axis=0)) * self.spans_days[1:, None]
        # The cap keeps a fan's days from counting for much.
        most_k = max(5 * np.quantile(np.median(wobbles_k, axis=0), QUIET_SHARE), 2 * step_k)
        noises_k = np.minimum(wobbles_k, most_k).mean(axis=0) * math.sqrt(math.pi / 2 / 6)
        quiet_k = float(np.quantile(noises_k, QUIET_SHARE))
        return max(quiet_k, LEAST_NOISE_K, NOISE_IN_STEPS * step_k)

    def usual(self, rows: int, noise_k: float) -> tuple[Floats, Floats]:
        """The median of the last rows, and how far from it a rate is a jump."""
        usual_k_day = np.median(self.k_day[-rows:], axis=0)
        wobbles_k_day = np.median(np.abs(np.diff(self.k_day, axis=0)), axis=0)
        wobbles_k_day = np.maximum(wobbles_k_day, math.sqrt(2) * noise_k)
        return usual_k_day, JUMP_IN_WOBBLES * wobbles_k_day + np.abs(usual_k_day)

    def abrupt_k(self, noise_k: float) -> Floats:
        """The part of each sensor's latest change that is beyond its habit."""
        days, usual_k = self.spans_days[-1], np.sqrt(2) * noise_k
        surprises_k = changes_k = self.k_day[-1] * days
        if len(self.k_day) > 1:
            surprises_k = changes_k - days * np.median(self.k_day[-9:-1], axis=0)
        if self.knows_usual:
            usual_k = np.maximum(usual_k, 1.5 * days**0.5 * np.median(np.abs(self.k_day), axis=0))
        beyond_k = np.maximum(np.abs(surprises_k) - ABRUPT_IN_USUAL_CHANGES * usual_k, 0)
        return np.asarray(np.sign(changes_k) * beyond_k * (surprises_k * changes_k > 0))


def stir_k(abrupt_k: Floats) -> float:
    """How far many sensors moved abruptly: a fan, a load or a shifted bus."""
    ranked_k, many = np.sort(abrupt_k), int(STIRRED_SHARE * len(abrupt_k))
    warmed = max(many, MOST_WARMED_BY_A_SPOT)
    return float(max(-ranked_k[many], ranked_k[-1 - warmed] if warmed < len(ranked_k) else 0))
