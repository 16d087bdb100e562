"""What the ledger means for a site's bins and pumps."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from granaryd.daemon.config.crops import cure_for_unknown
from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import suggest
from granaryd.daemon.grain.crop import find_crop
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import (
    Confirm,
    Correct,
    Deed,
    Doubt,
    Entry,
    Load,
    Move,
    Note,
    Portion,
    Release,
    Seal,
)
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot
from granaryd.daemon.records import Moment

BY_DAEMON = "granaryd"


def fit_to_site(
    deeds: Sequence[Deed], ledger: Ledger, config: Config, switches_on: Collection[str] = ()
) -> Iterator[Deed]:
    """Checks the bins and crops that they name, and gives each crop the name of its file."""
    for deed in deeds:
        if isinstance(deed, Load | Move | Seal):
            _check_bin(deed.bin, config)
        if isinstance(deed, Move) or (isinstance(deed, Portion) and deed.source):
            _check_unsealed(
                deed.source if isinstance(deed, Portion) else deed.lot, deed.at_s, ledger
            )
        if isinstance(deed, Load) and deed.source and not deed.crop:
            source = ledger.lot(deed.source).load
            deed = replace(deed, crop=source.crop, variety=deed.variety or source.variety)
        elif isinstance(deed, Load) and deed.crop:
            deed = replace(deed, crop=_crop(deed.crop, config))
        elif isinstance(deed, Correct):
            if isinstance(deed.changes.get("bin"), str):  # the ledger refuses any other type
                _check_bin(deed.changes["bin"], config)
            if isinstance(deed.changes.get("crop"), str):
                crop = _crop(deed.changes["crop"], config)
                deed = replace(deed, changes=deed.changes | {"crop": crop})
        elif isinstance(deed, Release | Confirm) and deed.bin in switches_on:
            problem = f"the fumigation switch of {deed.bin} is still on"
            raise LedgerError(problem, "Turn it off, and try again.")
        yield deed


def bins_concerned(before: Ledger, after: Ledger) -> set[str]:
    """Those whose lot has changed, or one that it came from, or whose fumigation has."""
    return {
        name
        for name in {*before.holdings, *after.holdings, *after.fumigations, *before.doubts}
        if _story(before, name) != _story(after, name)
    }


def maybe_sealed_bins(ledger: Ledger, config: Config) -> set[str]:
    """If a sealed bin has left the config, any other may be that one, renamed."""
    sealed = ledger.sealed().keys() | ledger.doubts.keys()
    return set(config.bins if sealed - config.bins.keys() else sealed)


def doubts(
    ledger: Ledger, config: Config, among: Collection[str], now: Moment, cause: str
) -> list[Entry]:
    """For each of those bins that could be pumped, or get advice to run its fan."""
    bins = [
        name
        for name, section in config.bins.items()
        if name in among
        and (section.nose or "ambient_c" in section.air)
        and not (name in ledger.sealed() or name in ledger.doubts)
    ]
    return ledger.numbered([Doubt(bin=each, note=cause) for each in bins], now, BY_DAEMON)


def unpumped_bins(ledger: Ledger, config: Config, utc_s: float) -> set[str]:
    """The bins from which no air may be drawn."""
    foul = {name for name, each in ledger.fumigations.items() if each[-1].fouls_air(utc_s)}
    return sharing_air(foul & config.bins.keys() | maybe_sealed_bins(ledger, config), config)


def sharing_air(bins: Collection[str], config: Config) -> set[str]:
    """With each bin whose outputs include all that open one of them."""
    lines = [set(sample) for name in bins if (sample := config.bins[name].sample)]
    sections = config.bins.items()
    return {*bins, *(k for k, each in sections if any(line <= set(each.sample) for line in lines))}


def _story(ledger: Ledger, bin_name: str) -> object:
    lot = ledger.holdings.get(bin_name)
    lineage = [_deeds(each) for each in ledger.lineage(lot)] if lot else None
    fumigations = ledger.fumigations.get(bin_name)
    return bin_name in ledger.holdings, lineage, fumigations, bin_name in ledger.doubts


def _deeds(lot: Lot) -> list[Deed]:
    return [deed for _, deed in lot.steps if not isinstance(deed, Note)]


def _check_unsealed(lot_name: str, at_s: float, ledger: Ledger) -> None:
    """The next bin would be pumped, and the grain still gives off gas."""
    lot = ledger.lot(lot_name)
    if lot.bin in ledger.doubts and not lot.closed_s:
        problem = f"lot {lot.name!r} may be under fumigation in {lot.bin}"
        raise LedgerError(problem, f"If it is not, run `granaryd fumigation none {lot.bin}` first.")
    fumigation = ledger.sealed().get(lot.bin)
    if fumigation and not lot.closed_s and not 0 < at_s < fumigation.started_s:
        problem = f"lot {lot.name!r} is under fumigation in {lot.bin}"
        raise LedgerError(problem, "Have it aired and released, and end the fumigation first.")


def _check_bin(name: str, config: Config) -> None:
    if name not in config.bins:
        raise LedgerError(f"there is no bin {name!r}", suggest(name, config.bins))


def _crop(name: str, config: Config) -> str:
    if not (found := find_crop(config.crops, name)):
        raise LedgerError(f"unknown crop {name!r}", cure_for_unknown(config.crops, name))
    return found
