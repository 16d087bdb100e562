"""Which sensors have left the course of sound grain, beyond doubt."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.heat.evidence import AGES_DAYS, FULL_VOICE_PEERS, POWERS, Evidence
from granaryd.daemon.grain.heat.history import History
from granaryd.daemon.grain.heat.places import Places
from granaryd.daemon.grain.heat.rods import DIFFUSIVITY_M2_DAY

ALERT_SCORE = 4.85
SUSPECT_SCORE = 4.5
SUSPECT_DAYS = 20
LEAST_EXCESS_K = 0.1
LEAST_EXCESS_IN_STEPS = 1.5
HEART_SCORE = 2.0
SOAK_MARGIN = 4  # just after a load, heat comes faster than the steady rate
SUPPORT_FROM_SCORE = 1.0
SUPPORT_SHARE = 0.5
# Levelling off, and what follows a fan or a load, are easily taken for a rise.
NOT_RISING_PENALTY = 2.0
UNSETTLED_PENALTY = 1.5
SETTLES_IN_DAYS = 15
SPARSE_BONUS = 0.35
UNCOVERED_PENALTY = 2.0
MOST_HIDDEN_K = 2.0
STRAIGHT_PENALTY = 0.5
FEW_PEERS_PENALTY = 0.6
# Grain cannot cool by itself, so lone dips measure how far a store's readings wander.
DIP_SCORE = 3.5
DIP_AGES = 2
USUAL_DIP_RATE = 2e-4  # for each sensor and day
DIP_PRIOR_SENSOR_DAYS = 2000
DIP_MEMORY_ROWS = 240
DIP_QUIET_DAYS = 100
PENALTY_A_FOLD = 0.9
MOST_DIP_PENALTY = 2.0
DIP_PENALTY_SHARES = np.interp(AGES_DAYS * 2 / POWERS, (10, 36), (1, 0.35))[:, None]


class Sign(NamedTuple):
    """A sensor that has left its course: upwards, or downwards if the excess is negative."""

    sensor: int
    excess_k: float
    age_days: float


class Judge(Struct):
    suspect_day: Floats
    dips: float = 0.0
    sensor_days: float = 0.0

    @classmethod
    def start(cls, count: int) -> Self:
        return cls(np.full(count, -np.inf))

    @property
    def restlessness(self) -> float:
        """What this store's dips add to the score that a young rise needs."""
        usual_dips = USUAL_DIP_RATE * (self.sensor_days + DIP_PRIOR_SENSOR_DAYS)
        folds = math.log((self.dips + USUAL_DIP_RATE * DIP_PRIOR_SENSOR_DAYS) / usual_dips)
        return min(max(PENALTY_A_FOLD * folds, 0), MOST_DIP_PENALTY)

    def is_suspect(self, day: float) -> Flags:
        return day - self.suspect_day <= SUSPECT_DAYS

    def signs(self, evidence: Evidence, history: History, places: Places) -> Iterator[Sign]:
        days = history.days
        scores = evidence.scores * (history.is_live & (history.flat_rows < 2))
        self._count_dips(scores, history)
        is_unsettled = days[-1] - history.unsettled_day - SETTLES_IN_DAYS < AGES_DAYS[:, None]
        loneness = max(0, 1 - len(places) / FULL_VOICE_PEERS)
        needed = self._needed_scores(history) + UNSETTLED_PENALTY * is_unsettled
        needed += FEW_PEERS_PENALTY * loneness
        swung_days = days[-1] - history.swung_day[places.neighbours].max(axis=1, initial=-np.inf)
        is_by_edge = is_unsettled | (swung_days - SETTLES_IN_DAYS < AGES_DAYS[:, None])
        is_by_edge |= history.is_uncovered[places.neighbours].any(axis=1)
        is_fresh = days[-1] - history.cooled_day >= AGES_DAYS[:, None]
        is_fit = evidence.is_gradual & is_fresh & ~history.reads_air
        is_lately = days[1:] > days[-1] - 0.4 * AGES_DAYS[:, None] + 0.5
        lately_k = is_lately @ history.changes_k[1:]
        least_k = max(LEAST_EXCESS_K, LEAST_EXCESS_IN_STEPS * history.step_k)
        for way in (1, -1):
            own, excess_k = way * scores, way * evidence.excess_k
            support = np.minimum(own[:, places.neighbours].max(axis=2, initial=0), own)
            margins = own + SUPPORT_SHARE * np.maximum(support - SUPPORT_FROM_SCORE, 0) - needed
            margins -= NOT_RISING_PENALTY * (way * lately_k <= 0)
            # With no peers to show it, heat soaking in from a new load must be reckoned.
            soaked_k = loneness * is_by_edge * _soaking_k_day(way * history.temps_c, places)
            is_large = excess_k > least_k + soaked_k * AGES_DAYS[:, None]
            margins *= is_fit & is_large
            for sensor in np.flatnonzero(margins.max(axis=0) > 0).tolist():
                age = margins[:, sensor].argmax()
                age_days = float(min(AGES_DAYS[age], days[-1] - days[0]))
                # A heart that starts abruptly passes for a jump, so its fringe may show first.
                near = places.neighbours[sensor]
                is_heart = excess_k[age, near] > excess_k[age, sensor]
                is_heart &= (own[age, near] > HEART_SCORE) & (way > 0)
                for each in [sensor, *near[is_heart].tolist()]:
                    # After a sudden event the fitted size can be wild, but the sensor's own is not.
                    moved_k = way * history.changes_k[days > days[-1] - age_days, each].sum()
                    size_k = min(excess_k[age, each], max(moved_k, 0) + MOST_HIDDEN_K)
                    yield Sign(each, way * float(size_k), age_days)

    def _count_dips(self, scores: Floats, history: History) -> None:
        day, kept = history.rows[-1].day, 1 - 1 / DIP_MEMORY_ROWS
        self.suspect_day[scores.max(axis=0) > SUSPECT_SCORE] = day
        is_plain = history.is_live & (day - self.suspect_day > DIP_QUIET_DAYS)
        has_dipped = scores[:DIP_AGES].min(axis=0) < -DIP_SCORE
        self.dips = kept * self.dips + int((has_dipped & is_plain).sum())
        self.sensor_days = kept * self.sensor_days + int(is_plain.sum())

    def _needed_scores(self, history: History) -> Floats:
        """By age and sensor."""
        return np.asarray(
            ALERT_SCORE
            + self.restlessness * DIP_PENALTY_SHARES
            + STRAIGHT_PENALTY * (POWERS == 1)[:, None]
            - SPARSE_BONUS * math.log(max(history.period_days, 1))
            + UNCOVERED_PENALTY * history.is_uncovered
        )


def _soaking_k_day(temps_c: Floats, places: Places) -> Floats:
    slopes_k_m2 = (temps_c[places.neighbours] - temps_c[:, None]) / places.neighbours_m2
    return np.asarray(SOAK_MARGIN * DIFFUSIVITY_M2_DAY * slopes_k_m2.max(axis=1, initial=0))
