"""`granaryd export`"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from granaryd.cli.common import PATH, config_option, force_option
from granaryd.cli.sniff.options import bin_option, from_option, to_option

TABLE_ENDINGS = (".csv", ".csv.gz", ".xlsx")

Function = Callable[..., None]


def table_out_option(words: str, *more_endings: str) -> Callable[[Function], Function]:
    """A wrong name fails before any work."""
    *others, last = endings = (*TABLE_ENDINGS, *more_endings)
    choices = f"{', '.join(others)} or {last}"

    def check(_context: click.Context, _option: click.Parameter, path: Path) -> Path:
        is_file_name = path.name.lower().endswith(endings) and not path.is_dir()
        if not (is_file_name and path.absolute().parent.is_dir()):
            raise click.BadParameter(f"name a {choices} file in a folder that exists.")
        return path

    return click.option(
        "--out",
        type=PATH,
        metavar="FILE",
        required=True,
        callback=check,
        help=f"{words}: {choices}.",
    )


def _export_options(*more_endings: str) -> Callable[[Function], Function]:
    options = (
        bin_option,
        click.option("--lot", "lot_name", metavar="LOT", help="Only this lot's."),
        from_option,
        to_option,
        table_out_option("A new file", *more_endings),
        force_option,
        config_option,
    )

    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


@click.group()
def export() -> None:
    """Write stored readings, sniffs, alerts or laboratory results as CSV or xlsx.

    It only reads the store, so the daemon may be running or not.

    Example: granaryd export readings --bin north --out readings.xlsx
    """


@export.command()
@_export_options()
def readings(**options: Any) -> None:
    """Write one bin's sweeps, as a log that `replay` reads.

    Example: granaryd export readings --bin north --from 2026-10-01 --out october.csv.gz
    """
    from granaryd.cli.exporting import Job

    Job(**options).write_readings()


@export.command()
@_export_options()
def layout(**options: Any) -> None:
    """Write where the sensors of those readings hung, for `replay`.

    Example: granaryd export layout --bin north --from 2026-10-01 --out october-layout.csv
    """
    from granaryd.cli.exporting import Job

    Job(**options).write_layout()


@export.command()
@click.option("--labelled", is_flag=True, help="Only those that have a label, ready for `train`.")
@_export_options(".zip")
def sniffs(labelled: bool, **options: Any) -> None:
    """Write the good sniffs and their index, as `train mould` and `predict` read them.

    FILE is the index, with the labels given on the web page, and a new folder beside it gets the
    sniffs. A .zip holds both.

    Example: granaryd export sniffs --labelled --out sniffs.csv
    """
    from granaryd.cli.exporting import Job

    Job(**options).write_sniffs(labelled)


@export.command()
@_export_options()
def alerts(**options: Any) -> None:
    """Write a row for each alert that was open in that time.

    Example: granaryd export alerts --from 2026-10-01 --to 2026-10-31 --out october.xlsx
    """
    from granaryd.cli.exporting import Job

    Job(**options).write_alerts()


@export.command()
@_export_options()
def lab(**options: Any) -> None:
    """Write laboratory results as corrected, in the table that `lab import` reads.

    For a table to train on, use `granaryd lab export`.

    Example: granaryd export lab --lot 2026-A --out results.xlsx
    """
    from granaryd.cli.exporting import Job

    Job(**options).write_results()
