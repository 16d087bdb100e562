"""Sound grain: conduction and aeration in three dimensions, by explicit finite differences."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from granaryd.sim.years.climate import Climate
from granaryd.sim.years.handling import FanRun, Handling
from granaryd.sim.years.stores import Floats, Store

STEP_DAYS = 0.25
LAYER_M = 0.25
FAN_HEAT_K = 1.0
FLOOR_EDGE_M = 1.5  # how far in from the wall the floor feels the weather


class Bulk:
    """A grid indexed by depth, x and y. Nodes outside the grain hold the boundary's temperature."""

    def __init__(self, store: Store, diffusivity_m2_day: float) -> None:
        self._spacing_m = np.array([LAYER_M, store.cell_m, store.cell_m])
        sides_m = np.roll(store.size_m, 1)
        counts = np.ceil(sides_m / self._spacing_m - 1e-9).astype(int) + 1
        self._spacing_m = sides_m / (counts - 1)  # so that nodes fall on the flat boundaries
        self.depth_m, self.x_m, self.y_m = np.ix_(
            *(np.linspace(0, side_m, count) for side_m, count in zip(sides_m, counts, strict=True))
        )
        self.temps_c = np.zeros(counts, np.float32)
        self._shares = (diffusivity_m2_day * STEP_DAYS / self._spacing_m**2).tolist()

    def conduct(self) -> None:
        # On the flat array every slice is contiguous; what wraps round lands on boundary nodes.
        flat_c = self.temps_c.reshape(-1)
        strides = [stride // flat_c.itemsize for stride in self.temps_c.strides]
        first, last = strides[0], len(flat_c) - strides[0]
        change_k = -2 * sum(self._shares) * flat_c[first:last]
        for stride, share in zip(strides, self._shares, strict=True):
            before_c = flat_c[first - stride : last - stride]
            change_k += share * (before_c + flat_c[first + stride : last + stride])
        flat_c[first:last] += change_k

    def blow(self, advance_m: Floats, inlet_c: float, top: int, is_downwards: bool) -> None:
        """Moves each column's heat along. Upwind differences blur the front, as real grain does."""
        layers_c = self.temps_c[top:] if is_downwards else self.temps_c[top:][::-1]
        layers_c[0] = inlet_c
        moves = math.ceil(2 * advance_m.max() / LAYER_M)
        share = (advance_m / LAYER_M / moves).astype(np.float32)
        for _ in range(moves):
            layers_c[1:] += share * (layers_c[:-1] - layers_c[1:])

    def corners(self, points_m: Floats) -> tuple[NDArray[np.intp], Floats]:
        """The eight nodes round each x, y and depth, and their trilinear weights."""
        within, cell = np.modf(np.roll(points_m, 1, axis=1) / self._spacing_m)
        offsets = np.array(list(itertools.product((0, 1), repeat=3)))[:, None]
        nodes = np.ravel_multi_index(tuple((cell.astype(int) + offsets).T), self.temps_c.shape)
        return nodes, np.where(offsets, within, 1 - within).prod(axis=2).T

    def patches(self, random: np.random.Generator, across_m: float, deep_m: float) -> Floats:
        """A smooth random field of unit variance, with patches of about this size."""
        field, waves = np.zeros(self.temps_c.shape), 12
        for x, y, down, phase in random.standard_normal((waves, 4)):
            sideways = (x * self.x_m + y * self.y_m) / across_m
            field += np.cos(sideways + down * self.depth_m / deep_m + math.tau * phase)
        return field * math.sqrt(2 / waves)


def sound_grain_c(
    random: np.random.Generator,
    store: Store,
    climate: Climate,
    handling: Handling,
    diffusivity_m2_day: float,
    step_days: Floats,
    points_m: Floats,
) -> Floats:
    """The temperature at each step and point, were there no hot spot."""
    bulk = Bulk(store, diffusivity_m2_day)
    temps_c = bulk.temps_c
    # Loads lie in wide, thin layers.
    uneven_k = random.uniform(0.7, 2.2) * bulk.patches(random, 3.0, 0.9)
    temps_c[:] = handling.load_c + uneven_k
    airflow = np.exp(random.uniform(0.1, 0.35) * bulk.patches(random, 2.5, math.inf)[0])

    wall_m, facing = store.nearest_wall(bulk.x_m[0], bulk.y_m[0])
    outside = wall_m < (store.cell_m / 3 if store.is_round else 1e-6)
    sunlit = 0.2 + 0.8 * np.maximum(np.cos(facing[outside] - climate.noon_facing), 0)
    wall_gain_k = random.uniform(2, 6) * sunlit
    floor_edge = np.exp(-np.maximum(wall_m, 0) / FLOOR_EDGE_M)

    air_c, headspace_c = climate.mean_air_c(step_days), climate.mean_headspace_c(step_days)
    sun, ground_c = climate.sun(step_days), climate.ground_c(step_days)
    tops = np.round(handling.level_m(step_days) / LAYER_M).astype(int)
    running: dict[int, FanRun] = {
        int(step): run for run in handling.fan_runs for step in np.flatnonzero(run.is_on(step_days))
    }
    nodes, weights = bulk.corners(points_m)
    history_c = np.empty((len(step_days), len(points_m)))
    for step, top in enumerate(tops):
        if step and top < tops[step - 1]:
            added = slice(top, tops[step - 1] + 1)
            temps_c[added] = handling.top_up_c + uneven_k[added]
        temps_c[:, outside] = air_c[step] + wall_gain_k * sun[step]
        temps_c[: top + 1] = headspace_c[step]
        temps_c[-1] = ground_c[step] + floor_edge * (air_c[step] - ground_c[step]) / 2
        history_c[step] = (temps_c.take(nodes) * weights).sum(axis=1)
        bulk.conduct()
        if run := running.get(step):
            advance_m = airflow * store.size_m[2] * run.passes * STEP_DAYS / run.days
            inlet_c = headspace_c[step] if run.is_warm else air_c[step] + FAN_HEAT_K
            bulk.blow(advance_m, inlet_c, top, run.is_warm)
    return history_c
