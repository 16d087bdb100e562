"""Mending the times of entries that were made while the clock was wrong."""

import contextlib

from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Correct, Entry, Release, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import AIRING_S
from granaryd.daemon.records import Moment

BY_CLOCK = "the clock's being set"
LEAST_LEAP_S = 600.0


def redate(ledger: Ledger, now: Moment, leap_s: float) -> Ledger:
    """Those that took the present for their time. A typed time stands."""
    if abs(leap_s) < LEAST_LEAP_S:
        return ledger
    retimed = ledger.retimed_s
    corrections = [
        Correct(number=each.number, changes={"at_s": at_s + leap_s}, at_s=now.utc_s)
        for each in ledger.entries
        for at_s in [retimed.get(each.number, each.deed.at_s)]
        if _cuts_airing(each, at_s, now, leap_s)
        or (each.number not in retimed and _is_misdated(each, ledger, now, leap_s))
    ]
    of_fumigations = [each for each in corrections if each.number not in ledger.deeds]
    # A typed time may then lie before the lot's loading.
    for chosen in (corrections, of_fumigations):
        with contextlib.suppress(LedgerError):
            return Ledger([*ledger.entries, *ledger.numbered(chosen, now, BY_CLOCK)])
    return ledger


def _cuts_airing(entry: Entry, at_s: float, now: Moment, leap_s: float) -> bool:
    """With a clock that was set, a leap across a boot is time that has truly passed."""
    age_s = now.utc_s - leap_s - at_s
    is_airing = isinstance(entry.deed, Release) and leap_s > 0 and 0 <= age_s < AIRING_S
    return is_airing and (age_s < now.monotonic_s or not entry.clock_trusted)


def _is_misdated(entry: Entry, ledger: Ledger, now: Moment, leap_s: float) -> bool:
    """Only NTP is believed so far as to mend the record."""
    return (
        now.clock_trusted
        and not entry.clock_trusted
        and entry.recorded_s == entry.deed.at_s
        and 0 <= now.utc_s - leap_s - entry.recorded_s < now.monotonic_s
        and (entry.number in ledger.deeds or isinstance(entry.deed, Seal | Release))
    )
