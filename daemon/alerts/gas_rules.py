"""The words and severities of the alerts about a bin's air."""

import math
from collections.abc import Sequence

from granaryd.daemon.alerts.book import Finding, Severity
from granaryd.daemon.alerts.grain_rules import STAY_OUT
from granaryd.daemon.grain.co2 import SEVERE_PPM, SOUND_PPM, SUSPECT_PPM, Level
from granaryd.daemon.nose.odour import CHANGED_SCORE, STEADY_DAYS, Smell

SCORE_STEP = 3  # each such factor escalates
CO2_IS_LOW = "CO2 has stayed low for longer than a fan explains. Test the air before any entry."
ODOUR_IS_USUAL = "The bin's air smells as it used to."
ODOUR_IS_ACCEPTED = (
    f"The changed smell was acknowledged and has not grown for {STEADY_DAYS} days, so it is "
    "now taken as this bin's own. That does not show that the grain is sound."
)


def co2(bin_name: str, level: Level) -> Finding:
    severity: Severity = "warning" if level.is_rising or level.ppm >= SUSPECT_PPM else "info"
    trend = f", up from {level.earlier_ppm:.0f} ppm" if level.is_rising else ""
    meaning = f"Sound grain gives under {SOUND_PPM} ppm; more points to mould, insects or damp."
    if level.ppm < SOUND_PPM:
        meaning = "It was higher, and a fan or wind may only have thinned it."
    return Finding(
        severity="critical" if level.ppm >= SEVERE_PPM else severity,
        level=level.band,
        sensors=[],
        message=f"CO2 is at {level.ppm:.0f} ppm{trend}. {meaning}",
        action=f"Look for heat, leaks and insects, and take samples from outside. {STAY_OUT}",
        evidence={
            "co2_ppm": level.ppm,
            "earlier_ppm": level.earlier_ppm,
            "rising": level.is_rising,
        },
        bins=[bin_name],
    )


def odour_change(bin_name: str, channels: Sequence[str], smell: Smell) -> Finding:
    found = smell.comparison
    smells = "smells" if smell.is_changed else "has lately smelt"
    return Finding(
        severity="warning",
        level=int(math.log(max(1, found.gain_score / CHANGED_SCORE), SCORE_STEP)),
        sensors=[],
        message=f"The bin's air {smells} unlike its own past, by more than weather and drift "
        "explain.",
        action="Take samples from outside the bin, and check them for mould, moisture and "
        "insects. If a new lot or a new sensor explains it, acknowledge this alert.",
        evidence={
            "score": round(found.score, 1),
            "threshold": CHANGED_SCORE,
            "strength": round(found.strength, 2),
            "compared_with_days_ago": round(found.age_days),
            "excess_response": {
                channel: round(each, 3)
                for channel, each in zip(channels, found.excess, strict=True)
            },
        },
        bins=[bin_name],
    )
