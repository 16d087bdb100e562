"""Mending the times of entries that were made while the clock was wrong."""

import contextlib

from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Correct, Entry, Release, Seal
from granaryd.daemon.lots.ledger import Ledger, retimings
from granaryd.daemon.lots.lot import AIRING_S
from granaryd.daemon.records import Moment

BY_CLOCK = "the clock's being set"
LEAST_LEAP_S = 600.0


def redate(ledger: Ledger, now: Moment, leap_s: float) -> Ledger:
    """Those that took the present for their time. A typed time stands."""
    if abs(leap_s) < LEAST_LEAP_S:
        return ledger
    retimed = retimings(ledger.entries)
    corrections = [
        Correct(number=each.number, changes={"at_s": each.deed.at_s + leap_s}, at_s=now.utc_s)
        for each in ledger.entries
        if each.recorded_s == each.deed.at_s
        and each.number not in retimed
        and (each.number in ledger.deeds or isinstance(each.deed, Seal | Release))
        and _is_misdated(each, now, leap_s)
    ]
    of_fumigations = [each for each in corrections if each.number not in ledger.deeds]
    # A typed time may then lie before the lot's loading.
    for chosen in (corrections, of_fumigations):
        with contextlib.suppress(LedgerError):
            return Ledger([*ledger.entries, *ledger.numbered(chosen, now, BY_CLOCK)])
    return ledger


def _is_misdated(entry: Entry, now: Moment, leap_s: float) -> bool:
    """Only NTP is believed so far as to mend the record. But no leap may cut an airing short."""
    age_s = now.utc_s - leap_s - entry.recorded_s
    is_of_this_boot, is_unset = 0 <= age_s < now.monotonic_s, not entry.clock_trusted
    if isinstance(entry.deed, Release) and leap_s > 0 and 0 <= age_s < AIRING_S:
        return is_of_this_boot or is_unset
    return now.clock_trusted and is_unset and is_of_this_boot
