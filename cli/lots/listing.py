"""Showing the ledger. It is read from the store, whether the daemon runs or not."""

from datetime import tzinfo
from pathlib import Path

import click

from granaryd.cli.common import print_json, print_table
from granaryd.cli.lots.entering import print_entry, site_zone
from granaryd.daemon.clerk import current_ledger
from granaryd.daemon.config.state_dir import find_state_dir
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Result
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot
from granaryd.daemon.lots.record import HEADINGS, entries_of, entry_row
from granaryd.daemon.lots.times import local_date
from granaryd.daemon.lots.words import deed_words


def open_ledger(config_path: Path) -> tuple[Ledger, tzinfo | None]:
    return current_ledger(find_state_dir(config_path)), site_zone(config_path)


def named_lot(ledger: Ledger, name: str) -> Lot:
    try:
        return ledger.lot(name)
    except LedgerError as error:
        raise click.BadParameter(f"{error.problem}. {error.cure}", param_hint="LOT") from None


def print_lots(config_path: Path, with_closed: bool, as_json: bool) -> None:
    ledger, zone = open_ledger(config_path)
    rows = [lot.facts(zone) for lot in ledger.lots.values() if with_closed or not lot.closed_s]
    if not rows:
        click.echo("No lot is in store. `granaryd lot load` starts one.", err=as_json)
    elif as_json:
        for row in rows:
            print_json(row)
    else:
        print_table(list(rows[0]), (map(_cell, row.values()) for row in rows))


def print_record(config_path: Path, name: str, as_json: bool) -> None:
    ledger, zone = open_ledger(config_path)
    entries = entries_of(named_lot(ledger, name), ledger)
    if as_json:
        for entry in entries:
            print_entry(entry)
    else:
        print_table(HEADINGS, (entry_row(entry, ledger, zone) for entry in entries))


def print_results(config_path: Path, name: str | None, as_json: bool) -> None:
    ledger, zone = open_ledger(config_path)
    lots = ledger.lots.values() if name is None else [named_lot(ledger, name)]
    results = [(n, deed) for lot in lots for n, deed in lot.steps if isinstance(deed, Result)]
    if not results:
        click.echo("No result is entered. `granaryd lab add` takes one.", err=as_json)
    elif as_json:
        for number, deed in results:
            print_entry(ledger.entries[number - 1], deed)
    else:
        rows = (
            (str(number), deed.lot, local_date(deed.at_s, zone), deed_words(deed, zone))
            for number, deed in results
        )
        print_table(["entry", "lot", "sampled", "result"], rows)


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
