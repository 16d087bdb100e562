"""One bin's screening, from sweep to sweep."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from granaryd.daemon.config.schema import AIR_UNITS, Layout
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.screening.codes import Codes, is_possible_air
from granaryd.daemon.screening.spikes import Spikes
from granaryd.drivers.readings import Fault, Reading, faults_among

AIR_THERMOMETERS = [key for key, unit in AIR_UNITS.items() if unit == "c"]


class Screened(NamedTuple):
    grain_c: Floats  # in the layout's order, with NaN for what is not believed
    faults: dict[str, Fault]  # why each column has no believed reading
    spiking: list[str]  # these are believed only between their spikes
    confirmed: list[str]  # these have climbed on from a reading that was taken for a code
    leaping: list[int]  # where `grain_c` may yet prove to be a spike


class Screen:
    def __init__(self, layout: Layout) -> None:
        self._grain_count = len(layout)
        self._thermometers = [*layout, *AIR_THERMOMETERS]
        self._is_thermometer = frozenset(self._thermometers)
        self._codes = Codes(len(self._thermometers))
        self._spikes = Spikes(len(self._thermometers), len(layout))

    def take(self, readings: Mapping[str, Reading], now_s: float) -> Screened:
        names, faults = self._thermometers, faults_among(readings)
        numbers = {**readings, **dict.fromkeys(faults)}
        temps_c = np.array(list(map(numbers.get, names)), dtype=np.float64)  # None becomes NaN
        withheld_c = self._codes.withheld_c.copy()
        for index, fault in self._codes.screen(temps_c).items():
            faults[names[index]] = fault
        for index in self._spikes.screen(temps_c, now_s, has_waited=~np.isnan(withheld_c)):
            faults[names[index]], temps_c[index] = Fault.SPIKING, np.nan
        for column in [each for each in readings if each not in self._is_thermometer]:
            reading = readings[column]
            if not (isinstance(reading, Fault) or is_possible_air(column, reading)):
                faults[column] = Fault.OUT_OF_RANGE
        spiking = [names[index] for index in self._spikes.spiking()]
        confirmed = [names[index] for index in np.flatnonzero(temps_c > withheld_c)]
        grain_c = temps_c[: self._grain_count]
        return Screened(grain_c, faults, spiking, confirmed, self._spikes.leaping())
