"""Numbers as a report writes them. What is not known is a dash, and never a zero."""

import math

from granaryd.daemon.durations import DAY_S

UNKNOWN = "\N{EN DASH}"
NO_BREAK = "\N{NO-BREAK SPACE}"
UNITS_S = {"d": DAY_S, "h": 3600, "min": 60, "s": 1}
MEASURE_TITLES = {
    "moisture_pct": ("Moisture", "%"),
    "ffa_mg_koh_per_100g": ("Fatty acids", "mg KOH/100 g"),
    "sterols_mg_per_g": ("Sterols", "mg/g"),
    "sugar_pct": ("Sugar", "%"),
    "insects_per_kg": ("Insects", "a kg"),
    "impurities_pct": ("Impurities", "%"),
}


def degrees(value_c: float | None) -> str:
    if value_c is None or not math.isfinite(value_c):
        return UNKNOWN
    return f"{value_c:z.1f}".replace("-", "\N{MINUS SIGN}")


def percent(share: float | None) -> str:
    """Rounded down, so that 100 means all."""
    if share is None:
        return UNKNOWN
    return f"{math.floor(round(1000 * share, 6)) / 10:g}{NO_BREAK}%"


def length(duration_s: float) -> str:
    """In its two largest units, such as 3 d 4 h."""
    left_s, parts = round(duration_s, 0), list[str]()
    for unit, unit_s in UNITS_S.items():
        count, left_s = divmod(left_s, unit_s)
        if parts or count:
            parts.append(f"{count:,.0f}{NO_BREAK}{unit}" if count else "")
    return " ".join(parts[:2]).strip() or f"0{NO_BREAK}s"
