"""The entries of the ledger. They are stored as JSON, so a field is never renamed or removed."""

from typing import Any

from msgspec import Struct

from granaryd.daemon.grain.surface import Surface


class Act(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="deed", tag=str.lower):
    at_s: float = 0.0  # when it happened, in UTC. The ledger turns 0 into the present
    note: str = ""


class OfLot(Act, frozen=True, kw_only=True):
    lot: str


class Measured(OfLot, frozen=True, kw_only=True):
    moisture_pct: float | None = None
    ffa_mg_koh_per_100g: float | None = None
    sterols_mg_per_g: float | None = None
    sugar_pct: float | None = None
    insects_per_kg: float | None = None
    impurities_pct: float | None = None


MEASURES = Measured.__struct_fields__[len(OfLot.__struct_fields__) :]


class Portion(Measured, frozen=True, kw_only=True):
    """Grain that goes into a bin, fresh or from the lot `source`."""

    mass_t: float | None = None
    harvested_s: float | None = None
    held_at_c: float | None = None  # between the harvest and now
    source: str = ""
    origin: str = ""
    level_m: float = 0.0
    centre_level_m: float | None = None


class Load(Portion, frozen=True, kw_only=True):
    bin: str
    crop: str
    variety: str = ""
    keeper: str = ""


class TopUp(Portion, frozen=True, tag="top-up"):
    pass


class Level(OfLot, frozen=True, kw_only=True):
    level_m: float = 0.0
    centre_level_m: float | None = None
    mass_t: float | None = None  # of what is left


class Move(Level, frozen=True, kw_only=True):
    bin: str


class Close(OfLot, frozen=True):
    pass


class Result(Measured, frozen=True, kw_only=True):
    depth_m: float | None = None  # None for a sample of the whole lot


class Note(OfLot, frozen=True):
    pass


class Seal(Act, frozen=True, kw_only=True, tag="fumigation-start"):
    """Another one, while the bin is sealed, only sets the planned end anew."""

    bin: str
    days: float


class Release(Act, frozen=True, kw_only=True, tag="fumigation-end"):
    bin: str
    untreated: bool = False


class Confirm(Act, frozen=True, kw_only=True, tag="fumigation-none"):
    """A person's answer to a doubt."""

    bin: str


class Doubt(Act, frozen=True, kw_only=True, tag="fumigation-unknown"):
    """The daemon's own entry: it may have lost the start of a fumigation."""

    bin: str


class Lost(Act, frozen=True):
    """It holds the number of an entry that could not be salvaged."""


class Amend(Act, frozen=True, kw_only=True):
    number: int


class Correct(Amend, frozen=True, kw_only=True):
    changes: dict[str, Any]


class Withdraw(Amend, frozen=True):
    pass


LotDeed = Load | TopUp | Level | Move | Close | Result | Note
Deed = LotDeed | Seal | Release | Confirm | Correct | Withdraw
AnyDeed = Deed | Doubt | Lost


class Entry(Struct, frozen=True):
    number: int
    recorded_s: float
    clock_trusted: bool
    by: str
    deed: AnyDeed


def kind_of(deed: Act) -> str:
    return str(deed.__struct_config__.tag)


def surface_of(deed: Portion | Level) -> Surface:
    centre_m = deed.centre_level_m
    return Surface(deed.level_m, deed.level_m if centre_m is None else centre_m)
