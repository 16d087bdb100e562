"""Alerts about the daemon's own store, disk and clock."""

from collections.abc import Mapping

from granaryd.daemon.alerts.book import Finding, Severity
from granaryd.daemon.backup.outcome import NOTE_NAME
from granaryd.daemon.config.schema import Config
from granaryd.daemon.lots.times import local_minute
from granaryd.daemon.records import Payload, Through, iso_time, time_of
from granaryd.daemon.store.loss import Loss
from granaryd.daemon.timekeeper import Dispute
from granaryd.daemon.words import clock_words

STORE_FAULT, DISK_LOW, CLOCK_FAULT = "store_fault", "disk_low", "clock_fault"
DATA_DROPPED, BACKUP_FAILED = "data_dropped", "backup_failed"
# These tell of something that is over, so acknowledging one clears it.
NOTICES = ("store_damaged", "store_restored")
KINDS = (STORE_FAULT, DISK_LOW, CLOCK_FAULT, DATA_DROPPED, BACKUP_FAILED, *NOTICES)
IS_NOTED = "It has been acknowledged."
IS_OLD_NEWS = "Nothing more has been dropped for a week."
IS_BACKED_UP = "A backup has been made since, or the note of its failure was deleted."
HAS_ROOM = "There is room again."
CLOCKS_AGREE = "The Pi's clock and granaryd's time agree again."
IS_FORGOTTEN = "It was lost with the store, and nothing was cured. If its cause lasts, it returns."
DROPPED_WORDS = {"curves": "raw sniff curves", "readings": "single sweeps and sniffs"}


def store_fault(cause: str, config: Config) -> Finding:
    return _finding(
        f"The store cannot be written ({cause}). Readings and alerts still go out live, but "
        "readings are not kept, and a restart would lose new entries.",
        f"Do not restart. See that {config.state_dir} has room, and belongs to the daemon's user. "
        "If the card has turned read-only, run `granaryd backup` to a USB stick for a new one.",
        {"cause": cause},
        list(config.bins),
    )


def store_works(lost_events: int) -> str:
    lost = f"Sweeps and sniffs that could not be kept: {lost_events}."
    return f"The store can be written again. {lost * bool(lost_events)}".strip()


def disk_low(free_mb: int, config: Config) -> Finding:
    return _finding(
        f"The disk of {config.state_dir} is nearly full. The store will soon stop growing, and "
        "give up its oldest raw readings.",
        "Delete what else fills it, such as logs or a damaged store, or fit a larger card.",
        {"free_mb": free_mb},
    )


def over_limit(used_mb: int, config: Config) -> Finding:
    return _finding(
        f"The store is at its limit of {config.top.store_limit_mb:g} MB, and all that it holds "
        "is either new or never dropped.",
        "Raise store_limit_mb in the config.",
        {"store_mb": used_mb},
    )


def data_dropped(dropped: Mapping[str, Through], unsent: int, config: Config) -> Finding:
    through = {f"{what}_through": iso_time(each.utc_s) for what, each in dropped.items()}
    return all_dropped(through | {"unsent_events": unsent}, config)


def all_dropped(evidence: Payload, config: Config) -> Finding:
    spans = " and ".join(
        f"{words} up to {local_minute(time_of(through), config.zone)}"
        for what, words in DROPPED_WORDS.items()
        if (through := evidence.get(f"{what}_through"))
    )
    unsent = evidence["unsent_events"]
    undelivered = f" The broker had yet to get {unsent} of them." * bool(unsent)
    return _finding(
        f"To stay within its bound, the store drops its {spans}.{undelivered} Alerts, lots, "
        "laboratory results, labelled sniffs and daily figures stay.",
        "None. To keep more, raise store_limit_mb or make room on the disk.",
        evidence,
        severity="info",
    )


def backup_failed(cause: str, config: Config) -> Finding:
    return _finding(
        f"The last backup failed. {cause}",
        "Mend that, and run `granaryd backup` again. If you want no backups, delete "
        f"{config.state_dir / NOTE_NAME}.",
        {"cause": cause},
    )


def loss(lost: Loss, config: Config) -> Finding:
    message, action = f"{lost.cause}.", "Check the lots and results that were entered last."
    if lost.set_aside:
        message += f" It lies whole in {lost.set_aside}, and what could be read is saved."
    if lost.incomplete:
        message += f" Some or all of these are lost: {', '.join(lost.incomplete)}."
        action += " If much is missing from the charts, restore a backup."
    if lost.set_aside:
        action += " A card that does this twice is failing: back it up, and replace it."
    evidence = {"set_aside": lost.set_aside, "incomplete": lost.incomplete}
    return _finding(message, f"{action} Then acknowledge this.", evidence, list(config.bins))


def clock_fault(dispute: Dispute, config: Config) -> Finding:
    return _finding(
        f"{clock_words(dispute.ahead_s)} Times and the grain's age may be wrong.",
        "Set the Pi's clock. If it is right already, run `granaryd clock accept`.",
        {"system_ahead_s": round(dispute.ahead_s)},
        list(config.bins),
    )


def _finding(
    message: str,
    action: str,
    evidence: Payload,
    bins: list[str] | None = None,
    severity: Severity = "warning",
) -> Finding:
    return Finding(
        severity=severity,
        sensors=[],
        message=message,
        action=action,
        evidence=evidence,
        bins=bins or [],
    )
