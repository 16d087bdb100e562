"""A lot's record: every entry that concerns it, in words."""

from datetime import tzinfo

from granaryd.daemon.lots.deeds import Amend, Entry, OfLot, Release, Seal, kind_of
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot, lot_key
from granaryd.daemon.lots.times import local_minute
from granaryd.daemon.lots.words import deed_words

HEADINGS = ("entry", "when", "what", "details", "entered")


def entries_of(lot: Lot, ledger: Ledger) -> list[Entry]:
    """With their corrections, and the fumigations of the bins that it lay in."""
    entries: dict[int, Entry] = {}
    for entry in ledger.entries:
        deed = entry.deed
        if (
            (isinstance(deed, OfLot) and lot_key(deed.lot) == lot_key(lot.name))
            or (isinstance(deed, Amend) and deed.number in entries)
            or (isinstance(deed, Seal | Release) and lot.bin_at(deed.at_s) == deed.bin)
        ):
            entries[entry.number] = entry
    return list(entries.values())


def entry_row(entry: Entry, ledger: Ledger, zone: tzinfo | None) -> tuple[str, ...]:
    """A cell for each of the HEADINGS."""
    return (
        str(entry.number),
        local_minute(entry.deed.at_s, zone),
        kind_of(entry.deed) + _fate(entry, ledger),
        deed_words(entry.deed, zone),
        f"{local_minute(entry.recorded_s, zone)} by {entry.by}",
    )


def _fate(entry: Entry, ledger: Ledger) -> str:
    if not isinstance(entry.deed, OfLot) or ledger.deeds.get(entry.number) == entry.deed:
        return ""
    return " (corrected)" if entry.number in ledger.deeds else " (withdrawn)"
