"""A lot and a fumigation, as the ledger's entries leave them."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, NamedTuple

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.grain.crop import Crop
from granaryd.daemon.grain.surface import Surface
from granaryd.daemon.lots.deeds import (
    Close,
    Level,
    Load,
    LotDeed,
    Move,
    Portion,
    TopUp,
    surface_of,
)
from granaryd.daemon.lots.times import local_date

# Shorter than this, it was a false start, and no gas has had time to work.
SHORTEST_FUMIGATION_S = DAY_S
AIRING_S = DAY_S  # grain goes on giving off gas


class Step(NamedTuple):
    """A deed as corrected, under the number of its first entry."""

    number: int
    deed: LotDeed

    @property
    def order(self) -> tuple[float, int]:
        return self.deed.at_s, self.number


@dataclass
class Lot:
    """A lot with no name stands for whatever lies in a bin that has a `default_crop`."""

    steps: list[Step]  # in the order in which they happened; the first is its loading
    arrival: Step  # in its latest bin
    closed_s: float | None = None

    @property
    def load(self) -> Load:
        load = self.steps[0].deed
        assert isinstance(load, Load)
        return load

    @property
    def name(self) -> str:
        return self.load.lot

    @property
    def bin(self) -> str:
        deed = self.arrival.deed
        assert isinstance(deed, Load | Move)
        return deed.bin

    def facts(self, zone: tzinfo | None) -> dict[str, Any]:
        return {
            "lot": self.name,
            "bin": self.bin,
            "crop": self.load.crop,
            "variety": self.load.variety or None,
            "mass_t": self.mass_t,
            "level_m": self.surface.level_m,
            "harvested": self.load.harvested_s and local_date(self.load.harvested_s, zone),
            "loaded": local_date(self.load.at_s, zone),
            "closed": self.closed_s and local_date(self.closed_s, zone),
        }

    def crop_in(self, crops: Mapping[str, Crop]) -> Crop:
        """As its variety. One with no file has no models."""
        return crops.get(self.load.crop, Crop()).of_variety(self.load.variety)

    def bin_at(self, utc_s: float) -> str | None:
        moves = (deed for _, deed in reversed(self.steps) if isinstance(deed, Load | Move | Close))
        latest = next((deed for deed in moves if deed.at_s <= utc_s), None)
        return latest.bin if isinstance(latest, Load | Move) else None

    @property
    def surface(self) -> Surface:
        deeds = (deed for _, deed in reversed(self.steps) if isinstance(deed, Portion | Level))
        return surface_of(next(deeds))

    @property
    def mass_t(self) -> float | None:
        """None once grain has come or gone that nobody weighed."""
        mass_t = None
        for _, deed in self.steps:
            if isinstance(deed, TopUp):
                mass_t = mass_t and deed.mass_t and mass_t + deed.mass_t
            elif isinstance(deed, Move):
                mass_t = deed.mass_t or mass_t
            elif isinstance(deed, Load | Level):
                mass_t = deed.mass_t
        return mass_t


@dataclass
class Fumigation:
    started_s: float
    planned_end_s: float
    by: str
    ended_s: float | None = None
    is_untreated: bool = False

    @property
    def has_treated(self) -> bool:
        lasted_s = (self.ended_s or self.started_s) - self.started_s
        return lasted_s >= SHORTEST_FUMIGATION_S and not self.is_untreated

    def fouls_air(self, utc_s: float) -> bool:
        return self.ended_s is None or (not self.is_untreated and utc_s < self.ended_s + AIRING_S)


def lot_key(name: str) -> str:
    """Case, spacing and full-width letters make no other lot."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
