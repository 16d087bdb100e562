"""Where a bin's sensors hang, and which are near which. Every array is in the layout's order."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices

LAYER_HALF_HEIGHT_M = 0.3
CABLE_WIDTH_M = 0.3
NEIGHBOURS = 2
SPOT_REACH_M = 3.0


class Places:
    def __init__(self, places_m: Mapping[str, tuple[float, float, float]]) -> None:
        self.names = list(places_m)
        self.index = {name: index for index, name in enumerate(self.names)}
        self._places_m = np.array(list(places_m.values()))
        self.depths_m = self._places_m[:, 2]
        self.within = cache(self._within)
        self.layer_of = cache(self._layer_of)
        self.peers_of = cache(self._peers_of)
        self.cable_of = cache(self._cable_of)
        self.neighbours = np.array([self._nearest(index) for index in range(len(self))], np.intp)
        offsets_m = self._places_m[self.neighbours] - self._places_m[:, None]
        self.neighbours_m2 = np.maximum((offsets_m**2).sum(axis=2), CABLE_WIDTH_M**2)
        self.above = np.array([self._above(index) for index in range(len(self))], np.intp)
        self.trios = np.array([*self._trios()], np.intp).reshape(-1, 3)

    def __len__(self) -> int:
        return len(self.names)

    def distances_m(self, index: int) -> Floats:
        offsets_m = self._places_m - self._places_m[index]
        return np.asarray(np.einsum("ij,ij->i", offsets_m, offsets_m) ** 0.5)

    def _nearest(self, index: int) -> Indices:
        distances_m = self.distances_m(index)
        distances_m[index] = np.inf
        count = min(NEIGHBOURS, len(self) - 1)
        return np.argpartition(distances_m, count)[:count]

    def _above(self, index: int) -> int:
        """The top of a cable gives itself."""
        cable = self.cable_of(index)
        return cable[max(cable.index(index) - 1, 0)]

    def _trios(self) -> Iterator[tuple[int, int, int]]:
        """A sensor, one above it and one below. One beside it may share its heat: skip that."""
        for index in range(len(self)):
            cable = self.cable_of(index)
            at = cable.index(index)
            for up, down in ((1, 1), (1, 2), (2, 1)):
                if up <= at < len(cable) - down:
                    yield index, cable[at - up], cable[at + down]

    def _within(self, index: int, reach_m: float) -> Indices:
        """The sensor itself included."""
        return np.flatnonzero(self.distances_m(index) <= reach_m)

    def _layer_of(self, depth_m: float) -> Indices:
        return np.flatnonzero(np.abs(self.depths_m - depth_m) <= LAYER_HALF_HEIGHT_M)

    def _peers_of(self, index: int) -> Indices:
        """Those of its layer that are too far away to share its heat."""
        return np.setdiff1d(self.layer_of(self.depths_m[index]), self.within(index, SPOT_REACH_M))

    def _cable_of(self, index: int) -> list[int]:
        """From the top down."""
        aside_m = np.abs(self._places_m[:, :2] - self._places_m[index, :2]).max(axis=1)
        cable = np.flatnonzero(aside_m <= CABLE_WIDTH_M)
        return list(cable[np.argsort(self.depths_m[cable])].tolist())
