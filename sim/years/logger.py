"""What sensors and their logger make of true temperatures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from granaryd.sim.years.handling import Event
from granaryd.sim.years.stores import Floats

FaultKind = Literal["stuck", "dead", "spiking", "drifting"]
STEP_K = 1 / 16
FAULT_CODES_C = (85.0, -127.0)  # a DS18B20 after a loss of power, and one that does not answer
FAULT_CODE_CHANCE = 5e-4
SPIKE_CHANCE = 0.03
SHIFT_CHANCE = 0.6
SENSORS_FOR_EVERY_FAULT = 30  # smaller stores have each fault less often
GAPS_A_YEAR = 4


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    sensor: int
    onset_day: float  # since loading
    drift_k_day: float = 0.0


def draw_faults(
    random: np.random.Generator, sensors: list[int], days: int, has_drift: bool
) -> list[Fault]:
    """At most one fault on each of these sensors."""
    kinds: list[FaultKind] = ["stuck", "dead", "spiking"]
    order = random.permutation(sensors).tolist()
    faults = [
        Fault(kind, order.pop(), round(random.uniform(0.05, 0.9) * days, 2))
        for kind in kinds
        if random.random() < len(sensors) / SENSORS_FOR_EVERY_FAULT
    ]
    if has_drift:
        onset_day = round(random.uniform(0.05, 0.7) * days, 2)
        drift_k_day = round(float(random.choice([-1, 1])) * random.uniform(0.02, 0.1), 3)
        faults.append(Fault("drifting", order.pop(), onset_day, drift_k_day))
    return faults


def shift_a_bus(
    random: np.random.Generator, temps_c: Floats, day: Floats, buses: NDArray[np.int_], days: int
) -> list[Event]:
    """Perhaps moves every reading of one bus, as a changed supply or collector does."""
    if random.random() > SHIFT_CHANCE:
        return []
    bus, start_day = random.integers(buses.max() + 1), random.uniform(0.05, 0.95) * days
    shift_k = random.choice([-1, 1]) * random.uniform(0.3, 2)
    lasts_days = random.uniform(2, 10) if random.random() < 0.5 else np.inf
    temps_c[np.ix_((day >= start_day) & (day < start_day + lasts_days), buses == bus)] += shift_k
    lasts = "good" if np.isinf(lasts_days) else f"{lasts_days:.1f} days"
    return [(start_day, f"shift of bus {bus} by {shift_k:+.2f} K for {lasts}")]


def draw_gaps(random: np.random.Generator, days: int) -> list[tuple[float, float]]:
    """When each starts and how many days it lasts, from three hours to two weeks."""
    return [
        (random.uniform(1, days), 0.125 * (14 / 0.125) ** random.random())
        for _ in range(random.poisson(GAPS_A_YEAR * (days - 1) / 365))
    ]


def read_c(random: np.random.Generator, true_c: Floats, day: Floats, faults: list[Fault]) -> Floats:
    offsets_k = random.normal(0, 0.2, true_c.shape[1])
    noise_k = random.uniform(0.015, 0.05)
    temps_c = true_c + offsets_k + random.normal(0, noise_k, true_c.shape)
    for fault in faults:
        first = np.searchsorted(day, fault.onset_day)
        since_c = temps_c[first:, fault.sensor]
        if fault.kind == "stuck":
            since_c[:] = since_c[:1]
        elif fault.kind == "dead":
            since_c[:] = np.nan
        elif fault.kind == "spiking":
            spikes_k = random.choice([-1, 1], len(since_c)) * random.uniform(3, 25, len(since_c))
            since_c += spikes_k * (random.random(len(since_c)) < SPIKE_CHANCE)
        else:
            since_c += fault.drift_k_day * (day[first:] - fault.onset_day)
    temps_c = np.round(temps_c / STEP_K) * STEP_K
    garbled = (random.random(temps_c.shape) < FAULT_CODE_CHANCE) & ~np.isnan(temps_c)
    temps_c[garbled] = random.choice(FAULT_CODES_C, garbled.sum())
    return temps_c
