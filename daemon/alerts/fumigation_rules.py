"""The notice that a bin is under fumigation, and the reminder when that has gone on too long."""

from collections.abc import Iterator

from msgspec.structs import replace

from granaryd.daemon.alerts.book import Finding, Subject
from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.lots.deeds import Doubt
from granaryd.daemon.lots.lot import Fumigation
from granaryd.daemon.lots.times import local_minute
from granaryd.daemon.records import Payload, iso_time

NOTICE, OVERDUE, UNKNOWN = KINDS = "fumigation", "fumigation_overdue", "fumigation_unknown"
IS_ENDED = "A person has ended the fumigation. That does not show that the bin is safe to enter."
IS_ANSWERED = "A person has said whether it is under fumigation."
IS_EXTENDED = "The fumigation has been given more time."


def facts(fumigation: Fumigation) -> Payload:
    return {
        "started": iso_time(fumigation.started_s),
        "planned_end": iso_time(fumigation.planned_end_s),
        "by": fumigation.by,
    }


def findings(
    name: str, fumigation: Fumigation, config: Config, utc_s: float
) -> Iterator[tuple[Subject, Finding | str]]:
    is_known = name in config.bins
    notice, overdue = _subject(name, NOTICE, config), _subject(name, OVERDUE, config)
    until = local_minute(fumigation.planned_end_s, config.zone)
    effect = "No air is drawn from it, its gas readings are void, and heat is still watched."
    if not is_known:
        effect = "It is no longer in the config and may have a new name, so no bin is sniffed."
    finding = Finding(
        severity="info" if is_known else "warning",
        sensors=[],
        message=f"{name} is under fumigation, planned until {until}. {effect}",
        action="Keep out. Once the fumigator has aired and released the bin, run "
        f"`granaryd fumigation end {name}`.",
        evidence=facts(fumigation),
        bins=[name] if is_known else list(config.bins),
    )
    yield notice, finding
    late_days = (utc_s - fumigation.planned_end_s) / DAY_S
    if late_days < 0:
        yield overdue, IS_EXTENDED
        return
    message = (
        f"The fumigation of {name} was to end on {until}, and nobody has ended it. Until someone "
        "does, mould and CO2 go unwatched there."
    )
    # Each day's new level is a new reminder.
    yield overdue, replace(finding, severity="warning", level=int(late_days), message=message)


def unknown(doubt: Doubt, config: Config) -> tuple[Subject, Finding]:
    name, is_known = doubt.bin, doubt.bin in config.bins
    whose = "it" if is_known else "any bin, since it has left the config and may have a new name"
    return _subject(name, UNKNOWN, config), Finding(
        severity="warning",
        sensors=[],
        message=f"{doubt.note}, so a fumigation of {name} may have been forgotten. Until a person "
        f"answers, no air is drawn from {whose}: mould goes unwatched, and no fan is advised.",
        action="Ask on site, and answer on the bin's Lot tab. Or, if it is not under gas nor was "
        f"in the last day, run `granaryd fumigation none {name}`; otherwise `start` or `end`.",
        evidence={"since": iso_time(doubt.at_s)},
        bins=[name] if is_known else list(config.bins),
    )


def _subject(name: str, kind: str, config: Config) -> Subject:
    """A bin that has left the config is told of under the system."""
    return Subject(name, kind) if name in config.bins else Subject(SYSTEM, kind, name)
