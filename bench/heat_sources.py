"""Simulated heat sources added to the depot's real record.

- Heat spreads by conduction alone through endless grain, at 1.1e-7 m²/s. No fan cools it.
- A source lies between the two lower layers, which alone are covered and alone are warmed, within
  the outer cables, and 0.8 to 2.2 m from its nearest sensor.
- It starts between 1 August 2015, when the store is full, and 120 days before the record ends.
- A run has four, at least 12 m apart. Every draw is uniform, and the sum is rounded to 0.1 K.

A faint source is a sphere of radius 0.5 to 1 m, heated steadily so that its centre gains 15 to
30 K in 60 days. That recipe was fixed before any detector was scored, and both methods miss most
of them. So respiring pockets were added, which the rule can find: 0.7 to 1.1 m in radius, and
starting at 0.6 to 1.2 K a day.
"""

from dataclasses import replace

import numpy as np
from records import DAY_S, Spot, seconds, with_added
from scoring import NEVER_DAYS

from granaryd.sim.years import spots
from granaryd.sim.years.bulk import STEP_DAYS
from granaryd.sim.years.handling import Handling
from granaryd.sim.years.spots import RADII_M, conduct_shells

DIFFUSIVITY_M2_DAY = 1.1e-7 * DAY_S
COVERED_BELOW_M = 3.0
FULL_SINCE_S = seconds("2015-08-01T00:00:00Z")
SOURCES_A_RUN = 4
APART_M = 12.0
SOUND_C = 15.0


def with_sources(source_k, record, seed):
    random = np.random.default_rng(seed)
    is_covered = record.sensors_m[:, 2] > COVERED_BELOW_M
    added, added_k = [], np.zeros_like(record.temps_c)
    for _ in range(SOURCES_A_RUN):
        centre_m = place(random, record.sensors_m[is_covered], added)
        onset_s = random.uniform(FULL_SINCE_S, record.time_s[-1] - NEVER_DAYS * DAY_S)
        added.append(Spot(centre_m, onset_s))
        steps = np.maximum((record.time_s - onset_s) / DAY_S // STEP_DAYS, 0).astype(int)
        shells_k = source_k(random, steps[-1])
        distances_m = record.distances_m(centre_m)
        added_k += [is_covered * np.interp(distances_m, RADII_M, row) for row in shells_k[steps]]
    return replace(with_added(record, added_k, 0.1), spots=added)


def place(random, sensors_m, others):
    distance_m = random.uniform(0.8, 2.2)
    while True:
        way = random.standard_normal(3)
        centre_m = random.choice(sensors_m) + distance_m * way / np.linalg.norm(way)
        if (
            np.all((sensors_m.min(axis=0) <= centre_m) & (centre_m <= sensors_m.max(axis=0)))
            and np.linalg.norm(sensors_m - centre_m, axis=1).min() > distance_m - 0.001
            and all(np.linalg.norm(other.centre_m - centre_m) >= APART_M for other in others)
        ):
            return centre_m


def pocket_k(random, steps):
    """The excess at each step and radius, as in the simulator's years."""
    radius_m, heating_k_day = random.uniform(0.7, 1.1), random.uniform(0.6, 1.2)
    pocket = spots.Spot("sudden", np.zeros(3), 0, radius_m, heating_k_day, 0, 4, 52)
    no_fan, step_days = Handling(0, [], (0, 0), 0, 0), np.arange(steps + 1) * STEP_DAYS
    sound_c = np.full(steps + 1, SOUND_C)
    return spots.shells_k(pocket, sound_c, no_fan, DIFFUSIVITY_M2_DAY, step_days)


def faint_source_k(random, steps):
    """The excess at each step and radius."""
    radius_m, rise_in_60_days_k = random.uniform(0.5, 1), random.uniform(15, 30)
    shells_k = np.zeros((steps + 1, len(RADII_M)))
    for step in range(steps):
        shells_k[step + 1] = shells_k[step] + (radius_m > RADII_M)
        conduct_shells(shells_k[step + 1], DIFFUSIVITY_M2_DAY)
    return shells_k * rise_in_60_days_k / shells_k[round(60 / STEP_DAYS), 0]
