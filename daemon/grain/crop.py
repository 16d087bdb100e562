"""What a crop's data file holds. The wire process imports this, so it needs no numpy."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

Positive = Annotated[float, Meta(gt=0, le=1e6)]
Moisture = Annotated[float, Meta(ge=1, le=60)]
Span = tuple[float, float]
Limits = Annotated[tuple[Positive, ...], Meta(max_length=2)]


class Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Isotherm(Part, frozen=True):
    """Its constants are for °C, and for moisture in % of the dry matter."""

    form: Literal["henderson", "chung-pfost", "halsey", "oswin"]
    a: float
    b: float
    c: float


class Life(Part, frozen=True, kw_only=True, tag_field="form"):
    end_point: Annotated[str, Meta(min_length=1)]
    answers_pct: tuple[Moisture, Moisture]
    # Within the source's conditions, the 90 % bounds lie this factor either way.
    spread: Annotated[float, Meta(ge=1, le=100)]
    source_c: Span
    source_pct: Span


class Branch(Part, frozen=True):
    """log10 days = constant - per_pct * moisture - per_k * °C"""

    constant: float
    per_pct: Annotated[float, Meta(ge=0)]
    per_k: Annotated[float, Meta(ge=0)]
    above_pct: float = 0


class LogLinear(Life, frozen=True, tag="log-linear"):
    branches: Annotated[tuple[Branch, ...], Meta(min_length=1)]


class Steele(Life, frozen=True, tag="steele"):
    damaged_pct: Annotated[float, Meta(ge=0, le=100)]


class Seib(Life, frozen=True, tag="seib"):
    a: Positive
    c: Positive
    d: Positive
    e: Positive


class CerealTable(Life, frozen=True, tag="cereal-table"):
    wetter_by_pct: float = 0  # it keeps as a cereal that is so much wetter


class Variety(Part, frozen=True):
    """What it leaves out is the crop's."""

    safe_moisture_pct: Moisture | None = None
    isotherm: Isotherm | None = None
    ffa_limits: Limits | None = None


class Crop(Part, frozen=True, kw_only=True):
    aliases: tuple[str, ...] = ()
    safe_moisture_pct: Moisture = 13
    isotherm: Isotherm | None = None
    storage_life: LogLinear | Steele | Seib | CerealTable | None = None
    ffa: Literal["ffa_paddy"] | None = None
    ffa_limits: Limits = ()
    phytosterol: Literal["phytosterol_rapeseed"] | None = None
    phytosterol_limits: Limits = ()
    insects: Literal["insects_cereals", "insects_cocoa"] | None = None
    varieties: dict[str, Variety] = {}

    def __post_init__(self) -> None:
        if (self.phytosterol or self.insects) and not self.isotherm:
            raise ValueError("the models of phytosterols and insects need an isotherm")
        own = (each.ffa_limits or () for each in self.varieties.values())
        if any(sorted(k) != list(k) for k in (self.ffa_limits, self.phytosterol_limits, *own)):
            raise ValueError("limits must rise")
        life = self.storage_life
        if life and life.answers_pct[0] + 1 > life.answers_pct[1]:
            raise ValueError("answers_pct must rise by at least 1")

    def of_variety(self, variety: str) -> Crop:
        """The variety is free text, such as "Indica 9311", in which a known one is sought."""
        for name, each in self.varieties.items():
            if name.casefold() in variety.casefold():
                own = {key: getattr(each, key) for key in each.__struct_fields__}
                return replace(self, **{k: v for k, v in own.items() if v is not None})
        return self


def find_crop(crops: dict[str, Crop], name: str) -> str | None:
    """The name of its file."""
    if name in crops:
        return name
    return next((key for key, crop in crops.items() if name in crop.aliases), None)
