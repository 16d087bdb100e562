"""Alerts as a report sorts them: by what they rest on."""

import math
from collections.abc import Iterable
from typing import Literal

from granaryd.daemon.alerts import fumigation_rules, system_rules
from granaryd.daemon.alerts.book import SEVERITIES
from granaryd.daemon.forecast.sheet import UNITS
from granaryd.daemon.history.curves import Span
from granaryd.daemon.history.episodes import Episode
from granaryd.daemon.reports import spans

Ground = Literal["measured", "predicted", "equipment", "notice"]
NOTICES = (*fumigation_rules.KINDS, "test")


def is_fault(kind: str) -> bool:
    return kind.endswith("_fault")


def ground_of(episode: Episode) -> Ground:
    kind = episode.alert["kind"]
    if is_fault(kind) or kind in system_rules.KINDS:
        return "equipment"
    return "notice" if kind in NOTICES else "predicted" if kind in UNITS else "measured"


def on_grounds(episodes: Iterable[Episode], *grounds: Ground) -> list[Episode]:
    return [each for each in episodes if ground_of(each) in grounds]


def of_grain(episodes: Iterable[Episode]) -> list[Episode]:
    return on_grounds(episodes, "measured", "predicted")


def faults(episodes: Iterable[Episode]) -> dict[str, list[str]]:
    """What alerts have said of each sensor."""
    told: dict[str, set[str]] = {}
    for episode in episodes:
        for sensor, fault in episode.alert["evidence"].get("faults", {}).items():
            told.setdefault(sensor, set()).add(fault.replace("_", " "))
    return {sensor: sorted(each) for sensor, each in told.items()}


def gravity(episode: Episode) -> int:
    return SEVERITIES.index(episode.alert["severity"])


def still_open(episodes: Iterable[Episode]) -> list[Episode]:
    """The worst first."""
    return sorted((each for each in episodes if each.cleared_s is None), key=gravity, reverse=True)


def open_span(episode: Episode) -> Span:
    """It lasts a second at least, even if the clock was set back meanwhile."""
    return episode.raised_s, max(episode.cleared_s or math.inf, episode.raised_s + 1)


def longest(episodes: list[Episode], most: int) -> list[Episode]:
    """In the order given."""
    kept = set(spans.longest(map(open_span, episodes), most))
    return [each for each in episodes if open_span(each) in kept]
