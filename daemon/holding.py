"""What a bin holds: its lot, which sensors lie in the grain, and what that grain is like."""

import math

import numpy as np

from granaryd.daemon.config.schema import Config
from granaryd.daemon.grain.aeration import Grain
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.grain.crop import Crop
from granaryd.daemon.grain.moisture import equilibrium_pct
from granaryd.daemon.grain.surface import Surface
from granaryd.daemon.lots.lot import Lot
from granaryd.daemon.records import Payload
from granaryd.daemon.sweep import BinSweep

AIR_EVEN_WITHIN_K = 20.0


class Holding:
    def __init__(self, name: str, config: Config, lot: Lot | None, is_empty: bool) -> None:
        """A bin with no lot is taken to be full, unless its last lot has left."""
        self.lot, self.is_empty = lot, is_empty
        self._bulk = bulk = Bulk(config.places_m(name))
        self.covered = bulk.covered(lot.surface if lot else Surface()) & (not is_empty)
        self.uncovered = [bulk.names[each] for each in np.flatnonzero(~self.covered)]
        left_out = set(self.uncovered)
        self.layout = {k: each for k, each in config.layouts[name].items() if k not in left_out}
        self.crop_name = lot.load.crop if lot else None
        self.crop = lot.crop_in(config.crops) if lot else Crop()
        self.mass_t = lot.mass_t if lot else None

    def in_air(self, grain_c: Floats) -> set[str]:
        """The uncovered sensors, but for any so much hotter that grain must be heating it."""
        read_c = grain_c[~self.covered]
        if np.isnan(read_c).all():
            return set(self.uncovered)
        is_hot = read_c > np.nanmedian(read_c) + AIR_EVEN_WITHIN_K
        return {name for name, hot in zip(self.uncovered, is_hot, strict=True) if not hot}

    def grain(self, grain_c: Floats, moisture_pct: Floats | None) -> Grain | None:
        """None unless over half of it was read."""
        read_c = grain_c[self.covered & ~np.isnan(grain_c)]
        if 2 * len(read_c) <= len(self.layout):
            return None
        layers_c = self._bulk.layer_means(grain_c, self.covered)
        coldest_c, warmest_c = float(np.fmin.reduce(layers_c)), float(np.fmax.reduce(layers_c))
        mean_pct = math.nan if moisture_pct is None else float(moisture_pct.mean())
        return Grain(float(read_c.mean()), coldest_c, warmest_c, mean_pct, self.crop)

    def probed_moisture_pct(self, sweep: BinSweep, offset_pct: float) -> Payload:
        """By sensor, for each that has a humidity probe."""
        rh_pct, isotherm = sweep.rh_pct(), self.crop.isotherm
        if not (rh_pct and isotherm):
            return dict.fromkeys(rh_pct)
        readings = [(sweep.temps_c[k] if k in self.layout else None, v) for k, v in rh_pct.items()]
        temps_c, shares = np.array(readings, float).T
        found_pct = (
            (equilibrium_pct(isotherm, temps_c, shares / 100) + offset_pct).round(2).tolist()
        )
        return {k: None if math.isnan(v) else v for k, v in zip(rh_pct, found_pct, strict=True)}
