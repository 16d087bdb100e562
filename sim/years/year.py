"""One simulated storage year: a store, its weather, its handling, its hot spots and its log."""

from dataclasses import dataclass

import numpy as np

from granaryd.sim.years import logger
from granaryd.sim.years.bulk import STEP_DAYS, sound_grain_c
from granaryd.sim.years.climate import CLIMATES, Climate, ClimateKind
from granaryd.sim.years.handling import Event, draw_handling
from granaryd.sim.years.spots import Spot, SpotKind, draw_spot, sensed_k, shells_k
from granaryd.sim.years.stores import Floats, StoreKind, draw_store

DAY_S = 86400
FIRST_LOADING_EPOCH_DAY = 19723  # 1 January 2024
DIFFUSIVITY_M2_S = (0.8e-7, 1.4e-7)
# As shares of the record: late enough for some history, and early enough to be found.
ONSET_SHARES = {"sudden": (0.06, 0.67), "slow": (0.06, 0.67), "fast": (0.0, 0.9)}


@dataclass(frozen=True)
class Plan:
    """The seed draws whatever this leaves open. The period and columns do not alter the grain."""

    store: StoreKind
    spots: tuple[SpotKind, ...] = ()
    climate: ClimateKind | None = None
    onset_days: tuple[float, float] | None = None  # the earliest and latest, since loading
    days: int = 365
    sweep_every_s: int = 6 * 3600
    has_air: bool = True
    has_fan_column: bool = True
    has_drifting_sensor: bool = False


@dataclass(frozen=True)
class Year:
    """Every time in it is in days since loading."""

    start_epoch_day: int
    names: list[str]
    sensors_m: Floats  # x, y and depth
    day: Floats  # of each sweep; those in a gap are absent
    temps_c: Floats  # by sweep and sensor, with NaN for no reading and the fault codes left in
    excess_k: Floats  # the hot spots' true part in those readings
    air: dict[str, Floats]  # by log column
    spots: list[Spot]
    faults: list[logger.Fault]
    events: list[Event]
    level_m: Floats  # of each sweep: how far the surface lies below the full line


def simulate(seed: int, plan: Plan) -> Year:
    # Separate streams, so that a seed's store and weather are the same with spots and without.
    site, pockets, mishaps, noise = np.random.default_rng(seed).spawn(4)
    store = draw_store(site, plan.store)
    start_epoch_day = FIRST_LOADING_EPOCH_DAY + int(site.integers(366))
    any_climate = list(CLIMATES)[site.integers(len(CLIMATES))]
    climate = Climate(site, plan.climate or any_climate, start_epoch_day, plan.days)
    diffusivity_m2_day = site.uniform(*DIFFUSIVITY_M2_S) * DAY_S
    handling = draw_handling(site, climate, store.size_m[2], plan.days)

    spots: list[Spot] = []
    for kind in plan.spots:
        earliest, latest = plan.onset_days or np.multiply(ONSET_SHARES[kind], plan.days)
        onset_day = pockets.uniform(earliest, latest) // STEP_DAYS * STEP_DAYS
        spots.append(draw_spot(pockets, kind, onset_day, store, max(handling.levels_m), spots))

    sensors_m, step_days = store.sensors_m, np.arange(plan.days / STEP_DAYS + 1) * STEP_DAYS
    points_m = np.vstack([sensors_m, *(spot.centre_m for spot in spots)])
    sound_c = sound_grain_c(site, store, climate, handling, diffusivity_m2_day, step_days, points_m)
    sound_c, centres_c = np.hsplit(sound_c, [len(sensors_m)])
    excess_k = np.zeros_like(sound_c)
    for spot, centre_c in zip(spots, centres_c.T, strict=True):
        history_k = shells_k(spot, centre_c, handling, diffusivity_m2_day, step_days)
        excess_k += sensed_k(spot, history_k, store, handling.level_m(step_days))

    gaps = logger.draw_gaps(mishaps, plan.days)
    day = np.arange(0, plan.days * DAY_S, plan.sweep_every_s) / DAY_S
    for start_day, gap_days in gaps:
        day = day[(day < start_day) | (day >= start_day + gap_days)]
    sound_c, excess_k = (
        np.column_stack([np.interp(day, step_days, column) for column in by_step.T])
        for by_step in (sound_c, excess_k)
    )
    level_m = handling.level_m(day)
    is_bare = sensors_m[:, 2] <= level_m[:, None]
    true_c = np.where(is_bare, climate.headspace_c(day)[:, None], sound_c + excess_k)

    events = handling.events() + [(start, f"gap of {days:.1f} days") for start, days in gaps]
    events += logger.shift_a_bus(mishaps, true_c, day, store.buses, plan.days)
    # A spot's nearest sensor stays sound, or the spot might be there for nobody to find.
    nearest = {np.linalg.norm(sensors_m - spot.centre_m, axis=1).argmin() for spot in spots}
    others = [sensor for sensor in range(len(sensors_m)) if sensor not in nearest]
    faults = logger.draw_faults(mishaps, others, plan.days, plan.has_drifting_sensor)
    temps_c = logger.read_c(noise, true_c, day, faults)

    air: dict[str, Floats] = {}
    if plan.has_air:
        air["ambient_c"] = noise.normal(climate.air_c(day), 0.2).round(1)
        air["headspace_c"] = noise.normal(climate.headspace_c(day), 0.2).round(1)
    if plan.has_fan_column:
        air["fan"] = handling.fan(day)
    events.sort()
    return Year(
        start_epoch_day,
        store.names,
        sensors_m,
        day,
        temps_c,
        excess_k,
        air,
        spots,
        faults,
        events,
        level_m,
    )
