"""Laboratory results, as corrected, in the table that `lab import` reads."""

from collections.abc import Iterator

from granaryd.daemon.export.scope import Scope, stays_of
from granaryd.daemon.files.table_writer import Cell, NewTable
from granaryd.daemon.lots.deeds import MEASURES, Result
from granaryd.daemon.lots.lot import Lot

HEADINGS = ("lot", "sampled", "depth_m", *MEASURES, "note", "bin", "entry", "entered", "by")


def result_table(scope: Scope) -> NewTable:
    lots = [scope.lot] if scope.lot else scope.ledger.lots.values()
    chosen = sorted(each for lot in lots for each in _rows(scope, lot))
    return NewTable("results", HEADINGS, [row for _, row in chosen], len(chosen))


def _rows(scope: Scope, lot: Lot) -> Iterator[tuple[tuple[float, int], list[Cell]]]:
    """Each with its place in the order."""
    stays = stays_of(lot)
    for step in lot.steps:
        number, result = step
        if not (isinstance(result, Result) and scope.from_s <= result.at_s < scope.before_s):
            continue
        # Grain is sampled on its way in and out too.
        bin_name = next((each for each in stays if result.at_s < each.before_s), stays[-1]).bin
        if scope.bin in (None, bin_name):
            entry = scope.ledger.entries[number - 1]
            values = (getattr(result, key) for key in ("depth_m", *MEASURES, "note"))
            entered = number, scope.local(entry.recorded_s), entry.by
            yield (
                step.order,
                [lot.name, scope.local(result.at_s).date(), *values, bin_name, *entered],
            )
