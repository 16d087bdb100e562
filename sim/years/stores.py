"""Kinds of store: their sizes, and where their cables hang."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
StoreKind = Literal["farm", "small-silo", "large-silo", "flat"]
STORE_KINDS: tuple[StoreKind, ...] = get_args(StoreKind)
END_MARGIN_M = 0.5  # from a cable's end sensors to the full line and to the floor
CABLES_A_BUS = 8


@dataclass(frozen=True)
class Store:
    size_m: tuple[float, float, float]  # along x, along y (north), and from full line to floor
    is_round: bool
    cell_m: float  # the horizontal grid that is fine enough for sensors this far from the wall
    cables_m: Floats
    sensors_a_cable: int

    @property
    def names(self) -> list[str]:
        cables, places = range(len(self.cables_m)), range(self.sensors_a_cable)
        return [f"C{cable + 1:03}-{place + 1:02}" for cable in cables for place in places]

    @property
    def sensors_m(self) -> Floats:
        """Each sensor's x, y and depth."""
        depths_m = np.linspace(END_MARGIN_M, self.size_m[2] - END_MARGIN_M, self.sensors_a_cable)
        return np.array([(x, y, depth) for x, y in self.cables_m for depth in depths_m]).round(2)

    @property
    def buses(self) -> NDArray[np.int_]:
        return np.arange(len(self.cables_m)).repeat(self.sensors_a_cable) // CABLES_A_BUS

    def nearest_wall(self, x_m: Floats, y_m: Floats) -> tuple[Floats, Floats]:
        """The distance to it, negative outside, and the way it faces, in radians from east."""
        east_m, north_m = x_m - self.size_m[0] / 2, y_m - self.size_m[1] / 2
        if self.is_round:
            return self.size_m[0] / 2 - np.hypot(east_m, north_m), np.arctan2(north_m, east_m)
        to_end_m, to_side_m = self.size_m[0] / 2 - abs(east_m), self.size_m[1] / 2 - abs(north_m)
        facing = np.where(to_end_m < to_side_m, np.arctan2(0, east_m), np.arctan2(north_m, 0))
        return np.minimum(to_end_m, to_side_m), facing


def draw_store(random: np.random.Generator, kind: StoreKind) -> Store:
    def between(low_m: float, high_m: float) -> float:
        return round(2 * random.uniform(low_m, high_m)) / 2

    if kind == "farm":
        return _silo(between(5.5, 7), between(5, 7.5), 0.25, [(1, 0)], 6)
    if kind == "small-silo":
        cables = int(random.integers(3, 8))
        rings = [(cables, 0.5)] if cables < 5 else [(1, 0), (cables - 1, 0.65)]
        height_m = between(8, 12)
        return _silo(5.0 + cables, height_m, 0.3, rings, round(height_m / 1.5))
    if kind == "large-silo":
        rings = [(1, 0), (int(random.integers(5, 8)), 0.45), (int(random.integers(10, 15)), 0.88)]
        height_m = between(12, 20)
        return _silo(between(16, 22), height_m, 0.4, rings, round(height_m / 1.8))
    length_m, width_m, margin_m = between(36, 60), between(18, 24), random.uniform(0.5, 1.2)
    xs_m, ys_m = (
        np.linspace(margin_m, side_m - margin_m, math.ceil(side_m / 4.5) + 1)
        for side_m in (length_m, width_m)
    )
    cables_m = np.array([(x, y) for x in xs_m for y in ys_m])
    return Store((length_m, width_m, between(5, 7.5)), False, 0.4, cables_m, 4)


def _silo(
    across_m: float, height_m: float, cell_m: float, rings: list[tuple[int, float]], sensors: int
) -> Store:
    """A ring is a number of cables, and their share of the way from the axis to the wall."""
    places = np.concatenate(
        [share * np.exp(1j * math.tau * np.arange(cables) / cables) for cables, share in rings]
    )
    cables_m = across_m / 2 * (1 + np.column_stack([places.real, places.imag]))
    return Store((across_m, across_m, height_m), True, cell_m, cables_m, sensors)
