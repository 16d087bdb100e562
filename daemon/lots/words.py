"""Deeds in words."""

from datetime import tzinfo
from typing import Any

import msgspec

from granaryd.daemon.lots.deeds import AnyDeed, Entry, OfLot, kind_of
from granaryd.daemon.lots.lot import Fumigation
from granaryd.daemon.lots.times import local_date, local_minute

WORDS = {
    "number": "entry {}",
    "bin": "bin {}",
    "crop": "{}",
    "variety": "variety {}",
    "mass_t": "{:,.10g} t",
    "source": "from lot {}",
    "harvested_s": "harvested {}",
    "held_at_c": "held at {:g} °C",
    "level_m": "level {:g} m",
    "centre_level_m": "level in the middle {:g} m",
    "depth_m": "{:g} m deep",
    "moisture_pct": "moisture {:g} %",
    "ffa_mg_koh_per_100g": "fatty acids {:g} mg KOH/100 g",
    "sterols_mg_per_g": "sterols {:g} mg/g",
    "sugar_pct": "sugar {:g} %",
    "insects_per_kg": "insects {:g} a kg",
    "impurities_pct": "impurities {:g} %",
    "origin": "origin {}",
    "keeper": "keeper {}",
    "days": "planned for {:g} days",
    "untreated": "no treatment took place",
    "at_s": "time {}",
    "note": '"{}"',
}


def deed_words(deed: AnyDeed, zone: tzinfo | None) -> str:
    """What it says, but for its kind, its lot and its own time."""
    told: dict[str, Any] = msgspec.to_builtins(deed)
    told.pop("at_s", None)
    told |= told.pop("changes", {})
    for key, write in (("harvested_s", local_date), ("at_s", local_minute)):
        if told.get(key):
            told[key] = write(told[key], zone)
    parts = [
        f"no {key}" if told[key] is None else form.format(told[key])
        for key, form in WORDS.items()
        if key in told
    ]
    return ", ".join(parts)


def entry_words(entry: Entry, zone: tzinfo | None) -> str:
    deed = entry.deed
    what = f"{kind_of(deed)} of {deed.lot}" if isinstance(deed, OfLot) else kind_of(deed)
    when = local_minute(deed.at_s, zone)
    return f"Entry {entry.number}: {what}, {when}. {deed_words(deed, zone)}".strip()


def sealed_words(bin_name: str) -> str:
    return f"granaryd draws no air from {bin_name} now. Shut its hand valve too."


def release_words(ended: Fumigation) -> str:
    insects = (
        "Count insects soon, to find any survivors."
        if ended.has_treated
        else "It counts as no treatment, so the insect forecast goes on."
    )
    return f"Sniffs and CO2 resume {'now' if ended.is_untreated else 'in a day'}. {insects}"
