"""What each shipped model makes of a prospect, in its prediction's own unit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from granaryd.daemon.forecast.paces import BULGE, HIGH, SPAN, USUAL, WARM
from granaryd.daemon.forecast.prospect import AHEAD_DAYS, Prospect, Sums
from granaryd.daemon.grain import insects, phytosterol
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.crop import Crop

MOST_FFA_MG = 150.0  # far beyond any grade, and beyond what the rates were seen for
PRIOR_FACTORS = (1.5, 6.0)
PRIOR_STEP = int(np.searchsorted(AHEAD_DAYS, 180))
FFA_GRADES = ("slightly unsuitable for storage", "severely unsuitable for storage")
MOST_TOLD_RISE = 2.0  # of the logarithm
NO_FFA = (
    "No fatty acid value of this lot is known, only that it has risen by roughly {:.0%} since the "
    "loading. Enter one with `granaryd lab add --ffa`."
)
NO_COUNT = "No count is known since then, so this is how far any insects could have multiplied."
NONE_FOUND = "None were found, so this is how far any that were missed could have multiplied."
CROWDED = f"It is near {insects.CROWDED_FACTOR:,.0f}, where the model stops. Count them."
PAST_SPAN = (
    f"The paper followed damp seed for {phytosterol.MOST_DAYS} days, and wet seed for "
    f"{phytosterol.MOST_DAYS_WET}. A laboratory result starts the model anew."
)


class Limit(NamedTuple):
    name: str
    value: float
    is_reminder: bool = False  # it says when to look, and not that anything is wrong


class Curves(NamedTuple):
    """Each grows with the harm, and is by step and track. A bound that does not hold is NaN."""

    usual: Floats
    low: Floats
    high: Floats
    is_known: Flags
    limits: list[Limit]
    why: str | None = None
    is_floor: Flags | bool = False  # `usual` is that of the range's edge, and the grain is worse


def shipped_curves(name: str, prospect: Prospect) -> Curves:
    sums = prospect.sums(name)
    curves = BUILDERS[name](prospect, sums)
    why = curves.why
    if sums.above[0].any() or sums.below[0].all():
        why = " ".join(filter(None, [_outside_words(name, prospect, sums), why]))
    return curves._replace(
        high=np.where(sums.above, np.nan, curves.high),
        is_known=curves.is_known & ~(sums.above | sums.below),
        is_floor=curves.is_known & sums.above & ~sums.below,
        why=why or (_outside_words(name, prospect, sums) if sums.below[0].any() else None),
    )


def limits_of(target: str, crop: Crop) -> list[Limit]:
    """For a prediction that rests on this quantity."""
    return {
        "ffa_mg_koh_per_100g": [
            Limit(f"{name}, over {each:g}", each)
            for name, each in zip(FFA_GRADES, crop.ffa_limits, strict=False)
        ],
        "sterols_mg_per_g": [Limit(f"{each:g} % lost", each) for each in crop.phytosterol_limits],
        "insects_per_kg": [
            Limit(f"{name}, over {each:g} a kg", each)
            for name, each in insects.GRADES_PER_KG.items()
        ],
    }.get(target, [])


def _plain(channels: Floats, limits: list[Limit], why: str | None = None) -> Curves:
    usual, low, high = channels
    return Curves(usual, low, high, np.isfinite(usual), limits, why)


def _bounded(sums: Sums) -> Floats:
    return np.moveaxis(sums.totals[..., : HIGH + 1], -1, 0)


def _life(_: Prospect, sums: Sums) -> Curves:
    """As the share that is used."""
    return _plain(_bounded(sums), [Limit("end of storage life", 1)])


def _ffa(prospect: Prospect, sums: Sums) -> Curves:
    wear, totals = prospect.course.wear, sums.totals
    ahead = totals[PRIOR_STEP].mean(axis=0)
    prior_factor = float(np.clip(ahead[HIGH] / ahead[WARM], *PRIOR_FACTORS))
    channels = np.full((3, *totals.shape[:2]), np.nan)
    by_layer = any(each.layer for each in wear.samples)
    for layer in prospect.layers if by_layer else prospect.layers[:1]:
        if found := wear.ffa_fit(layer, prior_factor):
            tracks = (prospect.layer_of == layer) | (not by_layer)
            days = prospect.course.day + AHEAD_DAYS[:, None]
            channels[..., tracks] = found.ffa_mg(days, totals[:, tracks])
    limits = limits_of("ffa_mg_koh_per_100g", prospect.course.crop)
    usual, low, high = channels
    is_sane = usual <= MOST_FFA_MG
    rise = np.expm1(min(totals[0, :, USUAL].max(), MOST_TOLD_RISE))
    why = NO_FFA.format(rise) if np.isnan(usual).all() else None
    if (usual[0] > MOST_FFA_MG).any():
        why = f"The model gives nothing above {MOST_FFA_MG:g}. Have a sample tested."
    low, high = np.minimum(low, MOST_FFA_MG), np.where(is_sane, high, np.nan)
    return Curves(usual, low, high, is_sane, limits, why)


def _phytosterol(prospect: Prospect, sums: Sums) -> Curves:
    span = sums.totals[..., SPAN]
    is_past = span > 1 + 1e-6
    lost_pct = _bounded(sums) + 4 * sums.totals[..., BULGE] * np.maximum(1 - span, 0)
    lost_pct[1] /= np.maximum(span, 1)  # only what was lost within the paper's days is sure
    usual, low, high = np.clip(np.maximum.accumulate(lost_pct, axis=1), 0, 100)
    limits = limits_of("sterols_mg_per_g", prospect.course.crop)
    why = PAST_SPAN if is_past[0].any() else None
    return Curves(
        usual, np.minimum(low, usual), np.where(is_past, np.nan, high), ~is_past, limits, why
    )


def _insects(prospect: Prospect, sums: Sums) -> Curves:
    per_kg = prospect.course.wear.census.per_kg
    limits = [
        Limit(
            f"time for a count, at {insects.RECOUNT_FACTOR:g}-fold",
            insects.RECOUNT_FACTOR,
            is_reminder=True,
        )
    ]
    if per_kg:
        limits = [
            k._replace(value=k.value / per_kg)
            for k in limits_of("insects_per_kg", prospect.course.crop)
        ]
    factors = insects.growth_factor(_bounded(sums))
    whys = [
        None if per_kg else NO_COUNT if per_kg is None else NONE_FOUND,
        CROWDED * bool(2 * factors[0, 0].max() > insects.CROWDED_FACTOR),
    ]
    return _plain(factors, limits, " ".join(filter(None, whys)) or None)


def _outside_words(name: str, prospect: Prospect, sums: Sums) -> str:
    pace, now = prospect.course.paces[name], prospect.now
    is_above = bool(sums.above[0].any())
    is_outside_now = pace.outside(now.temp_c, now.moisture_pct)[0 if is_above else 1] > 0
    how = "warmer or damper" if is_above else "cooler or drier"
    where = "The grain" if (sums.above if is_above else sums.below)[0].all() else "Some grain"
    if is_outside_now.any():
        track = int(np.argmax(np.where(is_outside_now, now.temp_c, -np.inf)))
        fact = f"{where}, at {now.temp_c[track]:.1f} °C and {now.moisture_pct[track]:.1f} %, is"
    else:
        fact = f"{where} has long been"
    cure = (
        "Cool or dry it, and have a sample tested." if is_above else "That is no cause for alarm."
    )
    return f"{fact} {how} than the model's range of {pace.range_words}. {cure}"


BUILDERS: dict[str, Callable[[Prospect, Sums], Curves]] = {
    "storage_life": _life,
    "ffa": _ffa,
    "phytosterol": _phytosterol,
    "insects": _insects,
}
