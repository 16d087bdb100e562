"""Laboratory results, as corrected, in the table that `lab import` reads."""

from granaryd.daemon.export.scope import Scope
from granaryd.daemon.files.table_writer import Cell, NewTable
from granaryd.daemon.lots.deeds import MEASURES, Result
from granaryd.daemon.lots.lot import Lot

HEADINGS = ("lot", "sampled", "depth_m", *MEASURES, "note", "bin", "entry", "entered", "by")


def result_table(scope: Scope) -> NewTable:
    lots = [scope.lot] if scope.lot else scope.ledger.lots.values()
    chosen = sorted(
        (deed.at_s, number, deed, lot)
        for lot in lots
        for number, deed in lot.steps
        if isinstance(deed, Result)
        and scope.from_s <= deed.at_s < scope.before_s
        and scope.bin in (None, _sampled_bin(lot, deed))
    )
    rows = (_row(scope, number, result, lot) for _, number, result, lot in chosen)
    return NewTable("results", HEADINGS, rows, len(chosen))


def _sampled_bin(lot: Lot, result: Result) -> str:
    """Grain is sampled on its way in and out too."""
    return lot.bin_at(max(result.at_s, lot.load.at_s)) or lot.bin


def _row(scope: Scope, number: int, result: Result, lot: Lot) -> list[Cell]:
    entry = scope.ledger.entries[number - 1]
    return [
        lot.name,
        scope.local(result.at_s).date(),
        *(getattr(result, key) for key in ("depth_m", *MEASURES, "note")),
        _sampled_bin(lot, result),
        number,
        scope.local(entry.recorded_s),
        entry.by,
    ]
