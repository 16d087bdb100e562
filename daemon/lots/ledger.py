"""The record of every deed. Nothing in it is changed: a correction is one more entry."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.errors import suggest
from granaryd.daemon.lots.checks import LedgerError, check_deed
from granaryd.daemon.lots.deeds import (
    Amend,
    AnyDeed,
    Close,
    Confirm,
    Correct,
    Deed,
    Doubt,
    Entry,
    Load,
    Lost,
    LotDeed,
    Move,
    Note,
    OfLot,
    Portion,
    Release,
    Result,
    Seal,
    TopUp,
    kind_of,
)
from granaryd.daemon.lots.lot import Fumigation, Lot, Step, lot_key
from granaryd.daemon.records import Moment

# Grain is sampled on its way in and out too.
SAMPLED_BEFORE_S, SAMPLED_AFTER_S = 31 * DAY_S, DAY_S


class Ledger:
    """It is never changed either, so a refused deed leaves no trace."""

    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self.entries = entries
        self.deeds: dict[int, LotDeed] = {}  # as corrected, and without those withdrawn
        self.lots: dict[str, Lot] = {}
        self.fumigations: dict[str, list[Fumigation]] = {}  # by bin
        # By bin, for each that has ever held a lot.
        self.holdings: dict[str, Lot | None] = {}
        self.doubts: dict[str, Doubt] = {}  # by bin: nobody has said whether it is under gas
        self.retimed_s = _retimings(entries)
        for entry in entries:
            with _blaming(entry.number):
                self._enter(entry)
        steps = sorted(map(Step._make, self.deeds.items()), key=lambda each: each.deed.at_s)
        for step in sorted(steps, key=lambda each: isinstance(each.deed, Result | Note)):
            with _blaming(step.number):
                self._happen(step)
        for lot in self.lots.values():
            lot.steps[1:] = sorted(lot.steps[1:], key=lambda each: each.order)

    def plus(self, deeds: Iterable[Deed], now: Moment, by: str) -> Ledger:
        new = self.numbered(deeds, now, by)
        for entry in new:
            with _blaming(entry.number):
                check_deed(entry.deed, now.utc_s)
                if isinstance(entry.deed, Correct):
                    check_deed(self._corrected(entry.deed), now.utc_s)
        return Ledger([*self.entries, *new])

    def numbered(self, deeds: Iterable[AnyDeed], now: Moment, by: str) -> list[Entry]:
        return [
            Entry(
                number, now.utc_s, now.clock_trusted, by, replace(deed, at_s=deed.at_s or now.utc_s)
            )
            for number, deed in enumerate(deeds, len(self.entries) + 1)
        ]

    def lot(self, name: str) -> Lot:
        if not (lot := self.lots.get(lot_key(name))):
            names = [each.name for each in reversed(self.lots.values())]
            cure = suggest(name, names, "Load it first, with `granaryd lot load`.")
            raise LedgerError(f"there is no lot {name!r}", cure)
        return lot

    def lineage(self, lot: Lot) -> list[Lot]:
        """It, and every lot whose grain may have come into it."""
        lineage = [lot]
        for each in lineage:
            for _, deed in each.steps:
                if isinstance(deed, Portion) and deed.source:
                    source = self.lot(deed.source)
                    lineage += [source] * all(source is not known for known in lineage)
        return lineage

    def latest_fumigation(self, bin_name: str) -> Fumigation | None:
        return self.fumigations[bin_name][-1] if bin_name in self.fumigations else None

    def sealed(self) -> dict[str, Fumigation]:
        latest = {name: each[-1] for name, each in self.fumigations.items()}
        return {name: each for name, each in latest.items() if each.ended_s is None}

    def _enter(self, entry: Entry) -> None:
        deed = entry.deed
        if isinstance(deed, Seal | Release):
            deed = replace(deed, at_s=self.retimed_s.get(entry.number, deed.at_s))
        match deed:
            case Lost():
                pass
            case Doubt():
                self.doubts[deed.bin] = deed
            case Confirm() if deed.bin in self.sealed():
                cure = f"Once it is aired and released, run `granaryd fumigation end {deed.bin}`."
                raise LedgerError(f"{deed.bin} is on record as under fumigation", cure)
            case Confirm():
                if not self.doubts.pop(deed.bin, None):
                    cure = suggest(deed.bin, self.doubts, "No bin waits for that.")
                    raise LedgerError(f"nothing is in doubt about {deed.bin!r}", cure)
            case Correct() if isinstance(self._named(deed), Seal | Release):
                pass  # only `redate` can enter that
            case Correct():
                self.deeds[deed.number] = self._corrected(deed)
            case Amend():
                self._amended(deed)
                del self.deeds[deed.number]
            case Seal():
                self.doubts.pop(deed.bin, None)
                planned_end_s = deed.at_s + deed.days * DAY_S
                if running := self.sealed().get(deed.bin):
                    running.planned_end_s = planned_end_s
                else:
                    begun = Fumigation(deed.at_s, planned_end_s, entry.by)
                    self.fumigations.setdefault(deed.bin, []).append(begun)
            case Release() if self.doubts.pop(deed.bin, None):  # its start was lost
                ended = Fumigation(deed.at_s, deed.at_s, entry.by, deed.at_s, deed.untreated)
                self.fumigations.setdefault(deed.bin, []).append(ended)
            case Release(untreated=True) if (
                deed.bin in self.fumigations.keys() - self.sealed().keys()
            ):
                self.fumigations[deed.bin][-1].is_untreated = True  # an afterthought
            case Release():
                if not (running := self.sealed().get(deed.bin)):
                    problem = f"{deed.bin} is not under fumigation"
                    raise LedgerError(problem, "`granaryd fumigation list` shows which are.")
                running.ended_s, running.is_untreated = deed.at_s, deed.untreated
            case _:
                self.deeds[entry.number] = deed

    def _named(self, amend: Amend) -> AnyDeed | None:
        is_there = 0 < amend.number <= len(self.entries)
        return self.entries[amend.number - 1].deed if is_there else None

    def _amended(self, amend: Amend) -> LotDeed:
        if amend.number not in self.deeds:
            named = self._named(amend)
            problem, cure = "does not exist", "`granaryd lot show` and `lab list` give the numbers."
            if isinstance(named, OfLot):
                problem, cure = "is withdrawn", "To bring it back, enter it anew."
            elif isinstance(named, Amend) and named is not amend:
                problem, cure = "only amends another", f"Name entry {named.number} instead."
            elif named and not isinstance(named, Amend | Lost):
                problem, cure = "is of a fumigation", "Use `granaryd fumigation start` or `end`."
            raise LedgerError(f"entry {amend.number} {problem}", cure)
        return self.deeds[amend.number]

    def _corrected(self, correct: Correct) -> LotDeed:
        deed = self._amended(correct)
        if odd := sorted(correct.changes.keys() - (set(deed.__struct_fields__) - {"lot"})):
            problem = f"entry {correct.number} is a {kind_of(deed)}, which has no {odd[0]}"
            raise LedgerError(problem, "Check the number, or withdraw it and enter it anew.")
        try:
            return msgspec.convert(msgspec.to_builtins(deed) | correct.changes, type(deed))
        except msgspec.ValidationError as error:
            raise LedgerError(f"that does not fit ({error})", "Give it a value.") from None

    def _happen(self, step: Step) -> None:
        deed = step.deed
        if isinstance(deed, Portion) and deed.source:
            self._check_source(deed)
        if isinstance(deed, Load):
            if lot_key(deed.lot) in self.lots:
                raise LedgerError(f"there is a lot {deed.lot!r} already", "Choose another name.")
            lot = self.lots[lot_key(deed.lot)] = Lot([], step)
        else:
            lot = self._standing(deed)
        if isinstance(deed, Load | Move) and (other := self.holdings.get(deed.bin)):
            problem = f"{deed.bin} holds lot {other.name!r} at that time"
            cure = "Close or move that lot first, or blend with `granaryd lot top-up`."
            raise LedgerError(problem, cure)
        if isinstance(deed, TopUp) and deed.level_m > lot.surface.level_m:
            problem = f"the level was {lot.surface.level_m:g} m, and a top-up cannot lower it"
            cure = (
                "It counts down from the full line. If grain was drawn off, enter that level first."
            )
            raise LedgerError(problem, cure)
        if isinstance(deed, Move | Close):
            self.holdings[lot.bin] = None
        if isinstance(deed, Load | Move):
            self.holdings[deed.bin], lot.arrival = lot, step
        if isinstance(deed, Close):
            lot.closed_s = deed.at_s
        lot.steps.append(step)

    def _standing(self, deed: OfLot) -> Lot:
        key = lot_key(deed.lot)
        loads = (each for each in self.deeds.values() if isinstance(each, Load))
        is_early = key not in self.lots and any(lot_key(each.lot) == key for each in loads)
        if not is_early:
            lot, is_sample = self.lot(deed.lot), isinstance(deed, Result)
            last_s = math.inf if lot.closed_s is None else lot.closed_s
            if isinstance(deed, Note):
                return lot
            if deed.at_s >= last_s + SAMPLED_AFTER_S * is_sample:
                cure = "Give the date on which it happened, or withdraw the closing."
                raise LedgerError(f"lot {lot.name!r} is closed by then", cure)
            if deed.at_s >= lot.load.at_s - SAMPLED_BEFORE_S:
                return lot
        cure = "Check the time, or correct that of the loading."
        raise LedgerError(f"lot {deed.lot!r} is not loaded by then", cure)

    def _check_source(self, portion: Portion) -> None:
        source = self.lot(portion.source)
        if lot_key(portion.source) == lot_key(portion.lot):
            raise LedgerError("a lot cannot come from itself", "Name another with --from.")
        crop = portion.crop if isinstance(portion, Load) else self._standing(portion).load.crop
        if crop != source.load.crop:
            problem = f"lot {source.name!r} is {source.load.crop}, not {crop}"
            raise LedgerError(problem, "Check both names.")


def _retimings(entries: Iterable[Entry]) -> dict[int, float]:
    """The corrected time of each entry that has one."""
    corrections = (each.deed for each in entries if isinstance(each.deed, Correct))
    return {each.number: each.changes["at_s"] for each in corrections if "at_s" in each.changes}


def mend(salvaged: Iterable[Entry]) -> list[Entry]:
    """Fills the holes. An entry that makes no sense without a lost one is lost too."""
    found = {each.number: each for each in salvaged}
    while True:
        numbers = range(1, max(found, default=0) + 1)
        entries = [found.get(each) or Entry(each, 0, False, "", Lost()) for each in numbers]
        try:
            return list(Ledger(entries).entries)
        except LedgerError as error:
            found[error.number] = replace(entries[error.number - 1], deed=Lost())


@contextlib.contextmanager
def _blaming(number: int) -> Iterator[None]:
    try:
        yield
    except LedgerError as error:
        error.number = number
        raise
