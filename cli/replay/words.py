"""Durations and lists for a report."""

from collections.abc import Sequence

from granaryd.daemon.alerts.fault_rules import name_some
from granaryd.daemon.words import UNITS_S, counted

MOST_NAMED = 8


def duration(duration_s: float) -> str:
    for unit, unit_s in UNITS_S.items():
        if duration_s >= 2 * unit_s or abs(duration_s / unit_s - 1) < 0.05:
            return counted(round(duration_s / unit_s), unit)
    return counted(round(duration_s), "second")


def named(names: Sequence[str]) -> str:
    return name_some(names, MOST_NAMED)
