"""Deeds in words."""

from datetime import tzinfo
from typing import Any

import msgspec

from granaryd.daemon.lots.deeds import Deed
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


def deed_words(deed: Deed, zone: tzinfo | None) -> str:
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
