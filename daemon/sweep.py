"""A bin's readings at one moment, screened and put into words for subscribers."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from granaryd.daemon.config.schema import AIR_UNITS, HUMIDITY_SUFFIX, Layout
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.records import Moment, Payload
from granaryd.daemon.screening.screen import Screen
from granaryd.drivers.readings import Fault, Reading

DECIMALS = 2


@dataclass(frozen=True, eq=False)
class BinSweep:
    moment: Moment
    # A spiking sensor is a fault here even between its spikes, when it does have a value.
    readings: dict[str, Reading]
    values: dict[str, float | None]
    temps_c: dict[str, float | None]
    grain_c: Floats  # unrounded, in the layout's order, with NaN where `temps_c` has None
    confirmed: list[str]  # their heat is borne out by an earlier reading, which was withheld
    leaping: list[int]  # where `grain_c` may yet prove to be a spike
    _faults: dict[str, Fault]
    _others: dict[str, float | None]  # the air and the humidities
    _screen: Screen

    @classmethod
    def screen(
        cls, readings: Mapping[str, Reading], layout: Layout, now: Moment, last: BinSweep | None
    ) -> BinSweep:
        """It carries on the screening of `last`, so each sweep can be followed only once."""
        screen = last._screen if last else Screen(layout)
        grain_c, faults, spiking, confirmed, leaping = screen.take(readings, now.monotonic_s)
        screened = {**readings, **dict.fromkeys(spiking, Fault.SPIKING), **faults}
        temps_c = dict(zip(layout, grain_c.round(DECIMALS).tolist(), strict=True))
        temps_c |= dict.fromkeys(faults.keys() & layout.keys())
        others = {
            column: None if isinstance(reading, Fault) else round(reading, DECIMALS)
            for column, reading in screened.items()
            if column not in layout
        }
        values = temps_c | others
        return cls(
            now, screened, values, temps_c, grain_c, confirmed, leaping, faults, others, screen
        )

    def faults(self) -> dict[str, str]:
        """The reason for each value that is None."""
        return {column: fault.value for column, fault in self._faults.items()}

    def air(self) -> Payload:
        return {key: self._others[key] for key in AIR_UNITS if key in self._others}

    def air_or_nan(self, keys: Iterable[str]) -> list[float]:
        return [math.nan if (each := self._others.get(key)) is None else each for key in keys]

    def others(self) -> Floats:
        """The values that follow the grain's, with NaN for None."""
        return np.array(list(self._others.values()), np.float64)

    def rh_pct(self) -> dict[str, float | None]:
        """By sensor."""
        return {
            column.removesuffix(HUMIDITY_SUFFIX): value
            for column, value in self._others.items()
            if column.endswith(HUMIDITY_SUFFIX)
        }

    def payload(self) -> Payload:
        readings = {"temps_c": self.temps_c, "rh_pct": self.rh_pct(), "faults": self.faults()}
        return self.moment.stamp() | readings | self.air()

    def summary(self, covered: Flags) -> Payload:
        """Of the sensors that lie in grain."""
        live, count = np.flatnonzero(~np.isnan(self.grain_c) & covered), int(covered.sum())
        summary: Payload = {"sensors": count, "live_sensors": len(live)}
        summary["uncovered_sensors"] = len(covered) - count
        if not len(live):
            return summary | dict.fromkeys(("min_c", "mean_c", "max_c", "hottest")) | self.air()
        live_c = self.grain_c[live].round(DECIMALS)
        summary |= {
            "min_c": float(live_c.min()),
            "mean_c": round(float(live_c.mean()), DECIMALS),
            "max_c": float(live_c.max()),
            "hottest": list(self.temps_c)[live[live_c.argmax()]],
        }
        return summary | self.air()
