"""What lay in a bin when, and so which sensors read grain."""

import math
from typing import NamedTuple

import numpy as np

from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.grain.surface import Surface
from granaryd.daemon.lots.deeds import Close, Level, Load, Move, Portion, surface_of
from granaryd.daemon.lots.ledger import Ledger


class Fill(NamedTuple):
    since_s: float
    surface: Surface | None  # None while the bin is empty
    lot: str | None
    arrived_s: float  # when this grain came into the bin


class Cover:
    """Before its first lot a bin counts as full, as it does for the alerts."""

    def __init__(self, ledger: Ledger, bin_name: str) -> None:
        self.fills = [Fill(-math.inf, Surface(), None, -math.inf)]
        steps = sorted(
            (step for lot in ledger.lots.values() for step in lot.steps), key=lambda at: at.order
        )
        held, arrived_s = None, -math.inf
        for _, deed in steps:
            lot = ledger.lot(deed.lot)
            if isinstance(deed, Load | Move) and deed.bin == bin_name:
                held, arrived_s = lot, deed.at_s
            elif lot is held and isinstance(deed, Move | Close):
                held = None
                self.fills.append(Fill(deed.at_s, None, None, deed.at_s))
            if lot is held and isinstance(deed, Portion | Level):
                self.fills.append(Fill(deed.at_s, surface_of(deed), lot.name, arrived_s))

    def at(self, utc_s: float) -> Fill:
        return next(each for each in reversed(self.fills) if each.since_s <= utc_s)

    def covered(self, bulk: Bulk, times_s: Floats) -> Flags:
        """By time and sensor."""
        bare = np.zeros(len(bulk), bool)
        by_fill = np.array([bulk.covered(k.surface) if k.surface else bare for k in self.fills])
        since_s = [each.since_s for each in self.fills]
        return np.asarray(by_fill[np.searchsorted(since_s, times_s, side="right") - 1])
