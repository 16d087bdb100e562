"""Respiring pockets. Conduction is linear, so each one's heat is added to the sound grain's.

A pocket is solved on fine spherical shells, since the bulk's grid would let its heat arrive too
soon. A fan carries that heat away evenly: there is no plume downwind, and no convection.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from granaryd.sim.years.bulk import STEP_DAYS
from granaryd.sim.years.handling import Handling
from granaryd.sim.years.stores import Floats, Store

SpotKind = Literal["sudden", "slow", "fast"]
SHELL_M = 0.1
RADII_M = np.arange(0.5, 150) * SHELL_M
Q10 = 2.0
APART_M = 8.0
COVER_M = 1.0  # the least grain between a centre and the surface, wall or floor
DISTANCES_TRIED, TRIES_A_DISTANCE = 20, 300


@dataclass(frozen=True)
class Spot:
    kind: SpotKind
    centre_m: Floats
    onset_day: float  # since loading
    radius_m: float
    heating_k_day: float  # at the temperature of its onset, were no heat to escape
    ramp_days: float
    most_speed_up: float  # by warming, before the air supply limits it
    limit_c: float  # where the moulds' own heat halves their work


def draw_spot(
    random: np.random.Generator,
    kind: SpotKind,
    onset_day: float,
    store: Store,
    lowest_level_m: float,
    others: list[Spot],
) -> Spot:
    sensors_m = store.sensors_m
    # Near places are easier to find, so each distance gets many tries.
    distances_m = random.uniform(0.5, 1.0 if kind == "fast" else 2.5, DISTANCES_TRIED)
    for distance_m in distances_m.repeat(TRIES_A_DISTANCE).tolist():
        way = random.standard_normal(3)
        centre_m = (random.choice(sensors_m) + distance_m * way / np.linalg.norm(way)).round(2)
        if (
            lowest_level_m + COVER_M <= centre_m[2] <= store.size_m[2] - COVER_M
            and store.nearest_wall(centre_m[:1], centre_m[1:2])[0][0] >= COVER_M
            and np.linalg.norm(sensors_m - centre_m, axis=1).min() >= max(distance_m - 0.01, 0.5)
            and all(np.linalg.norm(other.centre_m - centre_m) >= APART_M for other in others)
        ):
            break
    else:
        raise ValueError(f"no room for {len(others) + 1} spots {APART_M:g} m apart: ask for fewer")
    limit_c = random.uniform(48, 55)
    if kind == "fast":
        # Conduction is too slow to warm a sensor this quickly, so the pocket takes the sensor in.
        heating_k_day = 0.6 * (5 / 0.6) ** random.random()
        return Spot(kind, centre_m, onset_day, distance_m + 0.4, heating_k_day, 0, 1, limit_c)
    radius_m, heating_k_day = random.uniform(0.5, 1.0), random.uniform(0.4, 1.2)
    ramp_days = random.uniform(30, 60) if kind == "slow" else 0
    return Spot(kind, centre_m, onset_day, radius_m, heating_k_day, ramp_days, 4, limit_c)


def conduct_shells(excess_k: Floats, diffusivity_m2_day: float) -> None:
    """One step. Radius times temperature obeys the plane heat equation, odd about the centre."""
    product = excess_k * RADII_M
    bend = np.diff(product, 2, prepend=-product[0], append=0)
    excess_k += diffusivity_m2_day * STEP_DAYS / SHELL_M**2 * bend / RADII_M


def shells_k(
    spot: Spot, sound_c: Floats, handling: Handling, diffusivity_m2_day: float, step_days: Floats
) -> Floats:
    """The excess at each step and radius, given sound grain's temperature at the centre."""
    history_k, excess_k = np.zeros((len(step_days), len(RADII_M))), np.zeros(len(RADII_M))
    within = np.clip((spot.radius_m - RADII_M) / SHELL_M + 0.5, 0, 1)
    ramp = np.minimum((step_days - spot.onset_day + STEP_DAYS) / max(spot.ramp_days, STEP_DAYS), 1)
    flushed = np.zeros(len(step_days))
    for run in handling.fan_runs:
        flushed += run.is_on(step_days) * 2 * run.passes * STEP_DAYS / run.days
    first = int(np.searchsorted(step_days, spot.onset_day))
    for step in range(first, len(step_days)):
        history_k[step] = excess_k
        temps_c = sound_c[step] + excess_k
        speed_up = np.minimum(Q10 ** ((temps_c - sound_c[first]) / 10), spot.most_speed_up)
        alive = 1 / (1 + np.exp((temps_c - spot.limit_c) / 1.5))
        excess_k += spot.heating_k_day * STEP_DAYS * ramp[step] * within * speed_up * alive
        conduct_shells(excess_k, diffusivity_m2_day)
        excess_k *= 1 - flushed[step]
    return history_k


def sensed_k(spot: Spot, history_k: Floats, store: Store, level_m: Floats) -> Floats:
    """The excess at each step and sensor. Mirror images stand for the surface and the wall."""
    sensors_m = store.sensors_m
    squared_m2 = ((sensors_m - spot.centre_m) ** 2).sum(axis=1)
    wall_m = store.nearest_wall(sensors_m[:, 0], sensors_m[:, 1])[0]
    centre_wall_m = store.nearest_wall(spot.centre_m[:1], spot.centre_m[1:2])[0]
    cover_m = np.maximum(sensors_m[:, 2] - level_m[:, None], 0)
    past_wall_m2 = 4 * wall_m * centre_wall_m
    past_top_m2 = 4 * cover_m * (spot.centre_m[2] - level_m[:, None])

    def at(further_m2: Floats | float) -> Floats:
        place = np.sqrt(squared_m2 + further_m2) / SHELL_M - 0.5
        share, shell = np.modf(np.clip(place, 0, len(RADII_M) - 2))
        steps, inner = np.arange(len(history_k))[:, None], shell.astype(int)
        return np.asarray(
            (1 - share) * history_k[steps, inner] + share * history_k[steps, inner + 1]
        )

    return at(0) - at(past_wall_m2) - at(past_top_m2) + at(past_wall_m2 + past_top_m2)
