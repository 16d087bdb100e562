"""A damp pocket midway between four cables: how it smells, and when a cable could first feel it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from granaryd.sim import grain
from granaryd.sim.granary import PLACES_M, SIZE_M
from granaryd.sim.weather import DAY_S, Weather

CENTRE_M: grain.Place = (4.5, 4.5, 3.5)  # 2.8 m from each cable
START_SHARE = 0.01
LIMIT_OF_SENSING_K = 0.125


@dataclass
class PacedPocket(grain.Pocket):
    pace: float = 1.0  # of growth, against the demo's pocket

    def live(self, temp_c: float, days: float) -> float:
        before = self.mould_share
        warming_k = super().live(temp_c, days)
        self.mould_share = before + self.pace * (self.mould_share - before)
        return warming_k


class Course(NamedTuple):
    odour: NDArray[np.float64]  # by hour from the onset; 1 at full growth and 25 °C
    cable_day: float  # when a sensor has warmed by the limit of sensing; inf if none does


def course(growth_a_day: float, days: int) -> Course:
    """The smell follows the respiration that makes the heat."""
    weather = Weather(np.random.default_rng(0), 0)  # it cancels between the twins
    pocket = PacedPocket(
        CENTRE_M, mould_share=START_SHARE, pace=growth_a_day / grain.MOULD_GROWTH_A_DAY
    )
    bulk, twin = grain.Bulk(SIZE_M, weather, pocket), grain.Bulk(SIZE_M, weather)
    odour, cable_day = np.zeros(days * 24), np.inf
    for hour in range(len(odour)):
        bulk.advance(hour / 24 * DAY_S)
        odour[hour] = pocket.heating_k_a_day(bulk.temp_c(CENTRE_M)) / grain.HEATING_K_A_DAY_AT_25_C
        if cable_day == np.inf:
            twin.advance(hour / 24 * DAY_S)
            if (
                max(bulk.temp_c(at) - twin.temp_c(at) for at in PLACES_M.values())
                >= LIMIT_OF_SENSING_K
            ):
                cable_day = hour / 24
    return Course(odour, cable_day)
