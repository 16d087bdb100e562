"""A bin's sensors as places in a bulk of grain. Each array has the places as its last axis."""

from collections.abc import Mapping

import numpy as np

from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.surface import Surface

PlacesM = Mapping[str, tuple[float, float, float]]

THICKEST_LAYER_M = 0.45


class Bulk:
    def __init__(self, places_m: PlacesM) -> None:
        self.names = tuple(places_m)
        self.places_m = np.array(list(places_m.values()), float).reshape(-1, 3)
        depths_m = self.places_m[:, 2]
        tops_m: list[float] = []
        for depth_m in np.unique(depths_m).tolist():
            if not tops_m or depth_m - tops_m[-1] > THICKEST_LAYER_M:
                tops_m.append(depth_m)
        self.layer_of = np.searchsorted(tops_m, depths_m, side="right") - 1
        self._members = np.eye(len(tops_m))[self.layer_of]
        self.layer_depths_m = self.layer_means(depths_m)

    def __len__(self) -> int:
        return len(self.names)

    def covered(self, surface: Surface) -> Flags:
        """The surface is a cone, or a funnel, about the middle of the cables."""
        if not self.names:
            return np.zeros(0, np.bool_)
        plan_m = self.places_m[:, :2]
        radii_m = np.hypot(*(plan_m - (plan_m.min(axis=0) + plan_m.max(axis=0)) / 2).T)
        outwards = radii_m / (radii_m.max() or 1)
        levels_m = surface.centre_level_m + outwards * (surface.level_m - surface.centre_level_m)
        return np.asarray(self.places_m[:, 2] >= levels_m.round(6))

    def layer_means(self, values: Floats, among: Flags | bool = True) -> Floats:
        """Of the finite values, and NaN for a layer that has none."""
        counts = np.isfinite(values) & among
        with np.errstate(invalid="ignore"):
            return np.asarray(
                np.where(counts, values, 0) @ self._members / (counts @ self._members)
            )

    def layers(self, among: Flags) -> list[int]:
        return list(np.unique(self.layer_of[among]).tolist())

    def nearest_layer(self, depth_m: float, among: Flags) -> int:
        return min(self.layers(among), key=lambda each: abs(self.layer_depths_m[each] - depth_m))
