"""The work of `lab import` and `lab export`."""

import time
from collections import Counter
from datetime import tzinfo
from pathlib import Path

import click

from granaryd.cli.exporting import save_table
from granaryd.cli.lots.entering import confirm, hand_in
from granaryd.cli.lots.listing import named_lot, open_ledger
from granaryd.cli.progress import working
from granaryd.daemon.config.load import load_config
from granaryd.daemon.errors import InputError
from granaryd.daemon.export.output import check_free
from granaryd.daemon.files.hints import Hints
from granaryd.daemon.files.log_times import DateOrder
from granaryd.daemon.files.results_file import read_results
from granaryd.daemon.forecast.diary import Diaries
from granaryd.daemon.forecast.export import training_table
from granaryd.daemon.lots.deeds import MEASURES, Result
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import lot_key
from granaryd.daemon.lots.times import local_date
from granaryd.daemon.quantities import TASKS
from granaryd.daemon.store.reader import read_archive, read_ledger
from granaryd.daemon.words import counted

MOST_ROWS = 20_000
MOST_ROWS_SHOWN = 20
CURES = {
    "longitude_deg": "set longitude_deg in the config",
    "latitude_deg": "set latitude_deg in the config",
    "initial_ffa_mg_koh_per_100g": "correct the loading with its --ffa",
    "sugar_pct": "correct the loading with its --sugar",
}


def import_results(
    path: Path,
    date_order: DateOrder | None,
    hints: Hints,
    by: str | None,
    config_path: Path,
    as_json: bool,
) -> None:
    ledger, zone = open_ledger(config_path)
    with working("Reading"):
        table = read_results(path, zone, date_order, hints)
    if len(table.results) > MOST_ROWS:
        raise InputError(path, "", f"over {MOST_ROWS:,} results", "Import it in parts.")
    # A row that was corrected or withdrawn since must not come back.
    entered = (each.deed for each in ledger.entries)
    known = Counter(_gist(each, zone) for each in entered if isinstance(each, Result))
    known |= Counter(_gist(each, zone) for each in _standing(ledger).values())
    new = {}
    for line, result in zip(table.lines, table.results, strict=True):
        known[gist := _gist(result, zone)] -= 1
        if known[gist] < 0:
            new[line] = result
    if new:
        with working("Entering"):
            receipt = hand_in(config_path, list(new.values()), by, (path, list(new)))
        if not as_json and len(new) > MOST_ROWS_SHOWN:
            receipt.entries = []
        confirm(receipt, zone, as_json)
    notes = [f"Entered {counted(len(new), 'result')}."]
    if old := len(table.results) - len(new):
        notes.append(f"Passed over {counted(old, 'row')} entered before.")
    if table.rows_without_value:
        notes.append(f"Passed over {counted(table.rows_without_value, 'row')} with no value.")
    if table.unused_columns:
        notes.append(f"These columns were not used: {', '.join(table.unused_columns)}.")
    samples = {_gist(each, zone)[:3]: number for number, each in _standing(ledger).items()}
    notes += [
        f"Line {line} is of the same lot, day and depth as entry {number}. If it replaces that "
        f"one, run `granaryd lab withdraw {number}`."
        for line, result in new.items()
        if (number := samples.get(_gist(result, zone)[:3]))
    ]
    click.echo("\n".join(notes), err=as_json)


def export_results(task: str, names: tuple[str, ...], out: Path, config_path: Path) -> None:
    check_free(out)
    config, target = load_config(config_path, allow_unmapped=True), TASKS[task].target
    ledger, archive = read_ledger(config.state_dir), read_archive(config.state_dir)
    lots = [named_lot(ledger, name) for name in dict.fromkeys(names)] or ledger.lots.values()
    lots = [lot for lot in lots if any(getattr(d, target, None) is not None for _, d in lot.steps)]
    if not lots:
        problem = f"no {'such ' * bool(names)}lot has a value of {target}"
        raise InputError(config.state_dir, "", problem, "Enter some with `granaryd lab add`.")
    if len(crops := sorted({lot.load.crop for lot in lots})) > 1:
        problem = f"a model is of one crop, and these lots are {', '.join(crops)}"
        raise click.UsageError(f"{problem.capitalize()}. Name the lots of one crop.")
    diaries = Diaries({name: config.places_m(name) for name in config.bins}, archive)
    with working("Following the lots"):
        export = training_table(task, lots, ledger, config, diaries)
    numbers = ", ".join(map(str, export.unread))
    why = "no finished day of readings is stored for that grain, or it had a gap of over 31 days"
    if not export.table.row_count:
        raise InputError(
            out, "", f"not written, since {why}", "Try again once it has been watched."
        )
    save_table(export.table, out)
    rows = counted(export.table.row_count, "row")
    click.echo(f"Wrote {out}: {rows} of {counted(len(lots), 'lot')}.")
    if export.unread:
        click.echo(f"Entries {numbers} are left out, since {why}.")
    for column in export.incomplete_columns:
        cure = f"{CURES[column]}, or " if column in CURES else ""
        click.echo(f"{column} is not known for every row: {cure}train with --inputs, without it.")
    click.echo(f"To train on it: granaryd train {task} {out} --crop {crops[0]} --out {task}.onnx")


def _standing(ledger: Ledger) -> dict[int, Result]:
    return {number: each for number, each in ledger.deeds.items() if isinstance(each, Result)}


def _gist(result: Result, zone: tzinfo | None) -> tuple[object, ...]:
    day = local_date(result.at_s or time.time(), zone)
    return lot_key(result.lot), day, result.depth_m, *(getattr(result, key) for key in MEASURES)
