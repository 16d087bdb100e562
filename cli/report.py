"""`granaryd report`"""

import re
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from granaryd.cli.common import config_option, force_option
from granaryd.cli.progress import progress
from granaryd.cli.train.common import output_option

if TYPE_CHECKING:
    from granaryd.daemon.config.schema import Config
    from granaryd.daemon.history.stored import StoredHistory

MONTH = re.compile(r"([0-9]{4})-(0?[1-9]|1[0-2])")

out_option = output_option("--out", metavar="FILE.html", required=True, help="A new file.")


@click.group()
def report() -> None:
    """Write a lot's record or a month's summary, as one HTML file to print.

    It only reads the store, so the daemon may be running or not.

    Example: granaryd report month 2026-11 --out november.html
    """


@report.command()
@click.argument("lot_name", metavar="LOT")
@out_option
@force_option
@config_option
def lot(lot_name: str, out: Path, force: bool, config_path: Path) -> None:
    """Write a lot's record for an audit: entries, readings, gaps, alerts and forecasts.

    Example: granaryd report lot 2026-A --out 2026-A.html
    """
    from granaryd.cli.lots.listing import named_lot
    from granaryd.daemon.reports.lot import lot_report

    config, history = _open(config_path, out, force)
    named_lot(history.ledger(), lot_name)
    shown = partial(progress, label="Reading months")
    save_report(lot_report(config, history, lot_name, time.time(), shown), out, force)


@report.command()
@click.argument("typed", metavar="[YYYY-MM]", required=False)
@click.option("--bin", "bins", metavar="NAME", multiple=True, help="Only this; it may be repeated.")
@out_option
@force_option
@config_option
def month(
    typed: str | None, bins: tuple[str, ...], out: Path, force: bool, config_path: Path
) -> None:
    """Write a month's summary of all bins, the worst first.

    With no month named, it is of this one so far.

    Example: granaryd report month 2026-11 --out november.html
    """
    from granaryd.daemon.reports.month import month_report

    if not (named := MONTH.fullmatch(typed or "")) and typed is not None:
        raise click.BadParameter(f"{typed!r} is not a month. Write it as 2026-11.")
    config, history = _open(config_path, out, force)
    today = datetime.now(config.zone)
    year, number = map(int, named.groups()) if named else (today.year, today.month)
    shown = partial(progress, label="Reading bins")
    save_report(month_report(config, history, year, number, time.time(), bins, shown), out, force)


def save_report(html: str, out: Path, may_replace: bool) -> None:
    from granaryd.daemon.export.output import new_file

    with new_file(out, may_replace) as file:
        file.write(html.encode(errors="replace"))
    click.echo(f"Wrote {out}. Open it in a browser, to read or print it.", err=True)


def check_replaceable(out: Path, force: bool) -> None:
    from granaryd.daemon.export.output import check_free

    if not force:
        check_free(out, "Name a new file, or add --force to replace it.")


def _open(config_path: Path, out: Path, force: bool) -> tuple[Config, StoredHistory]:
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.history.stored import StoredHistory

    check_replaceable(out, force)
    config = load_config(config_path, allow_unmapped=True)
    return config, StoredHistory(config.state_dir)
