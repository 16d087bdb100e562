"""Heat flow in a box of grain, and a damp pocket in which mould grows, heats and burns out."""

from dataclasses import dataclass

import numpy as np

from granaryd.sim.weather import DAY_S, Weather

CELL_M = 0.5
STEP_S = 3600.0
DIFFUSIVITY_M2_S = 1.2e-7
LOADED_C = 22.0
FLOOR_C = 14.0
ROOF_GAIN_K = 3.0

MOULD_START_SHARE = 0.15
MOULD_GROWTH_A_DAY = 0.7
# Respiration doubles every 10 K, until the heat begins to kill the mould.
HEATING_K_A_DAY_AT_25_C = 2.4
DOUBLING_K = 10.0
HALF_DEAD_C = 48.0
DYING_OVER_K = 2.5
FOOD_LASTS_K = 70.0

Place = tuple[float, float, float]  # x, y and depth in metres


@dataclass
class Pocket:
    centre_m: Place
    radius_m: float = 1.0
    mould_share: float = MOULD_START_SHARE
    food_share: float = 1.0

    @property
    def appetite(self) -> float:
        """Full until the last quarter of the food."""
        return min(1.0, 4 * self.food_share)

    def heating_k_a_day(self, temp_c: float) -> float:
        vigour = 2 ** ((temp_c - 25) / DOUBLING_K) / (
            1 + np.exp((temp_c - HALF_DEAD_C) / DYING_OVER_K)
        )
        return float(HEATING_K_A_DAY_AT_25_C * vigour * self.mould_share * self.appetite)

    def live(self, temp_c: float, days: float) -> float:
        """Returns the warming in K at its centre."""
        warming_k = self.heating_k_a_day(temp_c) * days
        self.mould_share += MOULD_GROWTH_A_DAY * self.mould_share * (1 - self.mould_share) * days
        self.food_share = max(0.0, self.food_share - warming_k / FOOD_LASTS_K)
        return warming_k


class Bulk:
    def __init__(self, size_m: Place, weather: Weather, pocket: Pocket | None = None) -> None:
        self._weather = weather
        self._pocket = pocket
        self._elapsed_s = 0.0
        # The outermost cells are the walls, the headspace and the floor.
        axes_m = [np.arange(0, side_m + CELL_M / 2, CELL_M) for side_m in size_m]
        self._temps_c = np.full([len(axis) for axis in axes_m], LOADED_C)
        if pocket:
            grids_m = np.meshgrid(*axes_m, indexing="ij")
            squares = sum((g - at) ** 2 for g, at in zip(grids_m, pocket.centre_m, strict=True))
            self._pocket_shape = np.exp(-squares / (2 * pocket.radius_m**2))

    def temp_c(self, place_m: Place) -> float:
        return float(self._temps_c[tuple(round(each / CELL_M) for each in place_m)])

    def headspace(self, elapsed_s: float) -> tuple[float, float]:
        """In °C and % relative humidity, which the grain steadies."""
        outdoor_c, outdoor_rh_pct = self._weather.air(elapsed_s)
        return outdoor_c + ROOF_GAIN_K, (outdoor_rh_pct + 2 * 62.0) / 3

    @property
    def mould_odour(self) -> float:
        """From 0 to 1. It comes well before the heat, and fades as the pocket burns out."""
        pocket = self._pocket
        return pocket.mould_share**2 * pocket.appetite if pocket else 0.0

    def advance(self, elapsed_s: float) -> None:
        while self._elapsed_s + STEP_S <= elapsed_s:
            self._elapsed_s += STEP_S
            self._step()

    def _step(self) -> None:
        temps_c = self._temps_c
        temps_c[[0, -1], :, :] = temps_c[:, [0, -1], :] = self._weather.air(self._elapsed_s)[0]
        temps_c[:, :, 0] = self.headspace(self._elapsed_s)[0]
        temps_c[:, :, -1] = FLOOR_C
        neighbours_c = sum(np.roll(temps_c, way, axis) for axis in range(3) for way in (1, -1))
        temps_c += DIFFUSIVITY_M2_S * STEP_S / CELL_M**2 * (neighbours_c - 6 * temps_c)
        if pocket := self._pocket:
            temps_c += self._pocket_shape * pocket.live(
                self.temp_c(pocket.centre_m), STEP_S / DAY_S
            )
