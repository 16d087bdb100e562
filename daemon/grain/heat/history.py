"""The last months of daily changes, with gaps filled and lone jumps taken out."""

import math
from typing import Self

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Flags, Floats, Indices
from granaryd.daemon.grain.heat import rods
from granaryd.daemon.grain.heat.days import ROUNDING_K, Day
from granaryd.daemon.grain.heat.places import Places
from granaryd.daemon.grain.heat.rates import NOISE_UNTIL_KNOWN_K, Rates, stir_k

KEPT_DAYS = 220
RECENT_ROWS = 40
STIRRED_FROM_K = 0.3
FAN_STIRS_K = 0.5
UNSETTLING_K = 0.5
AIR_SWINGS_K, AIR_FALLS_K = 1.5, 0.5
FALL_WEIGHT, UNCOVERED_FROM_SHARE = 0.06, 0.1
AIR_LEAPS_K, NEAR_AIR_K, SWING_LINGERS_DAYS = 4.0, 3.0, 10
BRIDGED_ROWS = 3


class Row(Struct, array_like=True):
    """What a day holds for the whole bin."""

    day: float
    sweeps: int
    step_k: float
    stir_k: float


class Rods(Struct):
    """Apart, because every array of the history itself is reordered with the sensors."""

    temps_c: Floats  # by row, rod and node


class History(Struct):
    rows: list[Row]
    rods: Rods
    changes_k: Floats  # by row and sensor; the first row's is meaningless
    temps_c: Floats  # the latest means, carried along with their layer while missing
    missing_rows: Floats
    flat_rows: Floats
    fall_shares: Floats  # of late, how many days have seen it fall as only air does
    swung_day: Floats  # when it last fell so, or leapt
    cooled_day: Floats  # when a marked departure of its own last ended
    unsettled_day: Floats  # when it or a neighbour last moved abruptly, or it came back
    noise_k: float = NOISE_UNTIL_KNOWN_K

    @classmethod
    def start(cls, first: Day) -> Self:
        """At least one sensor must have been read."""
        is_missing, grain_c = np.isnan(first.temps_c), float(np.nanmedian(first.temps_c))
        return cls(
            [Row(first.day, first.sweeps, first.step_k, 0)],
            Rods(rods.loaded(grain_c)[None]),
            np.zeros((1, len(is_missing))),
            np.where(is_missing, grain_c, first.temps_c),
            np.where(is_missing, BRIDGED_ROWS + 1.0, 0),
            flat_rows=np.zeros(len(is_missing)),
            fall_shares=np.zeros(len(is_missing)),
            swung_day=np.full(len(is_missing), -np.inf),
            cooled_day=np.full(len(is_missing), -np.inf),
            unsettled_day=np.full(len(is_missing), -np.inf),
        )

    @property
    def days(self) -> Floats:
        return np.array([row.day for row in self.rows])

    @property
    def period_days(self) -> float:
        return float(np.median(np.diff(self.days[-RECENT_ROWS:])))

    @property
    def is_live(self) -> Flags:
        return self.missing_rows < 1

    @property
    def is_uncovered(self) -> Flags:
        return self.fall_shares > UNCOVERED_FROM_SHARE

    @property
    def has_swung(self) -> Flags:
        return self.rows[-1].day - self.swung_day < SWING_LINGERS_DAYS

    @property
    def reads_air(self) -> Flags:
        airs_c = self.rods.temps_c[-1, : rods.AIR_RODS, :1]
        return self.has_swung & (np.abs(self.temps_c - airs_c) < NEAR_AIR_K).any(axis=0)

    @property
    def step_k(self) -> float:
        """The readings' resolution."""
        steps_k = [row.step_k for row in self.rows[-RECENT_ROWS:] if row.step_k < math.inf]
        return float(np.median(steps_k)) if steps_k else 0.0

    def unlikeness_k(self, sensor: int, others: Indices, rows: int) -> Floats:
        """How far each of the others strayed from this sensor's course, in the first rows."""
        changes_k = self.changes_k[:rows]
        return np.asarray(
            (changes_k[:, others] - changes_k[:, [sensor]]).cumsum(axis=0).std(axis=0)
        )

    def append(self, new: Day, places: Places) -> Floats:
        """Returns each sensor's change as it was read, jumps and all."""
        elapsed_days, before_c = new.day - self.rows[-1].day, self.temps_c
        self.rows.append(Row(new.day, new.sweeps, new.step_k, 0))
        self._fill(new, places)
        rates = self._recent_rates()
        self.noise_k = rates.noise_k(self.step_k)
        self._note_stir(rates.abrupt_k(self.noise_k), new.air.fan > 0, places)
        self._note_cover(new, places)
        self._conduct(new, elapsed_days, places)
        if rates.knows_usual:
            # Only now are two days known on each side of it.
            usual_k_day, jump_k_day = rates.usual(5, self.noise_k)
            is_jump = np.abs(rates.k_day[-3] - usual_k_day) > jump_k_day
            self.changes_k[-3, is_jump] = usual_k_day[is_jump] * rates.spans_days[-3]
        old = min(int(np.searchsorted(self.days, new.day - KEPT_DAYS)), len(self.rows) - 2)
        del self.rows[:old]
        self.changes_k, self.rods.temps_c = self.changes_k[old:], self.rods.temps_c[old:]
        return self.temps_c - before_c

    def cautious_changes_k(self) -> Floats:
        """The last two days cannot yet be told from jumps, so they are kept near those before."""
        changes_k, rates = self.changes_k[1:].copy(), self._recent_rates()
        if rates.knows_usual:
            usual_k_day, jump_k_day = rates.usual(3, self.noise_k)
            is_jump = np.abs(rates.k_day[-2] - usual_k_day) > jump_k_day
            changes_k[-2, is_jump] = usual_k_day[is_jump] * rates.spans_days[-2]
            surprises_k_day = np.clip(rates.k_day[-1] - usual_k_day, -jump_k_day, jump_k_day)
            changes_k[-1] = (usual_k_day + surprises_k_day) * rates.spans_days[-1]
        return changes_k

    def _fill(self, new: Day, places: Places) -> None:
        changes_k, is_read = new.temps_c - self.temps_c, ~np.isnan(new.temps_c)
        is_sound = is_read & self.is_live
        is_back = is_read & (self.missing_rows > BRIDGED_ROWS)  # perhaps as another chip
        is_guessed = ~is_read | is_back
        for depth_m in np.unique(places.depths_m[is_guessed]).tolist():
            layer = places.layer_of(depth_m)
            known_k = changes_k[layer[is_sound[layer]]]
            guess_k = np.median(known_k) if len(known_k) else 0
            changes_k[is_guessed & (places.depths_m == depth_m)] = guess_k
        self.temps_c = np.where(is_read, new.temps_c, self.temps_c + changes_k)
        self.changes_k = np.vstack([self.changes_k, changes_k])
        for sensor in np.flatnonzero(~is_guessed & ~self.is_live):
            bridged_k = self.changes_k[-1 - int(self.missing_rows[sensor]) :, sensor]
            bridged_k[:] = bridged_k.mean()
        self.unsettled_day[is_back] = new.day
        self.missing_rows = np.where(is_read, 0, self.missing_rows + 1)
        self.flat_rows = np.where(
            is_sound & (np.abs(changes_k) < ROUNDING_K), self.flat_rows + 1, 0
        )

    def _recent_rates(self) -> Rates:
        spans_days = np.maximum(np.diff(self.days[-RECENT_ROWS - 1 :]), 1)
        return Rates(self.changes_k[-len(spans_days) :] / spans_days[:, None], spans_days)

    def _note_stir(self, abrupt_k: Floats, has_fan: bool, places: Places) -> None:
        row = self.rows[-1]
        row.stir_k = max(stir_k(abrupt_k), FAN_STIRS_K * has_fan)
        is_moved = (np.abs(abrupt_k) if row.stir_k > STIRRED_FROM_K else -abrupt_k) > UNSETTLING_K
        self.unsettled_day[is_moved | is_moved[places.neighbours].any(axis=1)] = row.day

    def _note_cover(self, new: Day, places: Places) -> None:
        least_k = AIR_FALLS_K * self.period_days**0.5 + 4 * self.noise_k
        has_fallen = (new.falls_k > AIR_SWINGS_K) | (-self.changes_k[-1] > least_k)
        self.swung_day[has_fallen | (self.changes_k[-1] > AIR_LEAPS_K)] = new.day
        is_telling = self.is_live & (self.rows[-1].stir_k <= STIRRED_FROM_K or self.is_uncovered)
        was_uncovered = self.is_uncovered
        # Under a covered sensor, a fall is only noise.
        has_fallen &= (has_fallen | was_uncovered | self.has_swung | ~self.is_live)[places.above]
        self.fall_shares += FALL_WEIGHT * (has_fallen - self.fall_shares) * is_telling
        is_changed = was_uncovered != self.is_uncovered
        self.unsettled_day[is_changed | is_changed[places.neighbours].any(axis=1)] = new.day

    def _conduct(self, new: Day, days: float, places: Places) -> None:
        airs_c = np.array([new.air.ambient_c, new.air.headspace_c])
        if np.isnan(airs_c).all():  # the top of the grain is the next best thing
            airs_c[:] = np.median(self.temps_c[places.layer_of(places.depths_m.min())])
        airs_c = np.where(np.isnan(airs_c), airs_c[::-1], airs_c)
        rods_c = rods.conducted(self.rods.temps_c[-1], airs_c, days)
        if (row := self.rows[-1]).stir_k > STIRRED_FROM_K:
            rods_c = rods.stirred(rods_c, float(np.median(self.temps_c)), row.stir_k)
        self.rods.temps_c = np.concatenate([self.rods.temps_c, rods_c[None]])
