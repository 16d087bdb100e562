"""Simulated heat sources added to the depot's real record.

The recipe was fixed before any detector was scored on it:

- A source is a sphere of radius 0.5 to 1 m, heated evenly and steadily from its onset, with the
  power that brings its centre 15 to 30 K up in 60 days.
- Its heat spreads by conduction alone through endless grain, at 1.1e-7 m²/s. No fan cools it.
- It lies between the two lower layers, which alone are covered and alone are warmed, within the
  outer cables, and 0.8 to 2.2 m from its nearest sensor.
- It starts between 1 August 2015, when the store is full, and 120 days before the record ends.
- A run has four, at least 12 m apart. Every draw is uniform, and the sum is rounded to 0.1 K.
"""

from dataclasses import replace

import numpy as np
from records import DAY_S, Spot, seconds, with_added
from scoring import NEVER_DAYS

from granaryd.sim.years.bulk import STEP_DAYS
from granaryd.sim.years.spots import RADII_M, conduct_shells

DIFFUSIVITY_M2_DAY = 1.1e-7 * DAY_S
COVERED_BELOW_M = 3.0
FULL_SINCE_S = seconds("2015-08-01T00:00:00Z")
SOURCES_A_RUN = 4
APART_M = 12.0


def with_sources(record, seed):
    random = np.random.default_rng(seed)
    is_covered = record.sensors_m[:, 2] > COVERED_BELOW_M
    spots, added_k = [], np.zeros_like(record.temps_c)
    for _ in range(SOURCES_A_RUN):
        centre_m = place(random, record.sensors_m[is_covered], spots)
        onset_s = random.uniform(FULL_SINCE_S, record.time_s[-1] - NEVER_DAYS * DAY_S)
        spots.append(Spot(centre_m, onset_s))
        steps = np.maximum((record.time_s - onset_s) / DAY_S // STEP_DAYS, 0).astype(int)
        shells_k = heated_sphere_k(random.uniform(0.5, 1), random.uniform(15, 30), steps[-1])
        distances_m = record.distances_m(centre_m)
        added_k += [is_covered * np.interp(distances_m, RADII_M, row) for row in shells_k[steps]]
    return replace(with_added(record, added_k, 0.1), spots=spots)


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


def heated_sphere_k(radius_m, rise_in_60_days_k, steps):
    """The excess at each step and radius."""
    shells_k = np.zeros((steps + 1, len(RADII_M)))
    for step in range(steps):
        shells_k[step + 1] = shells_k[step] + (radius_m > RADII_M)
        conduct_shells(shells_k[step + 1], DIFFUSIVITY_M2_DAY)
    return shells_k * rise_in_60_days_k / shells_k[round(60 / STEP_DAYS), 0]
