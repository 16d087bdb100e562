"""`granaryd lab`"""

from pathlib import Path
from typing import Any

import click

from granaryd.cli.common import PATH, config_option, date_order_option, json_option
from granaryd.cli.export import table_out_option
from granaryd.cli.lots.amend import correct, withdraw
from granaryd.cli.lots.options import MEASURES, by_option, deed_options
from granaryd.cli.table_options import table_options


@click.group(commands=[correct, withdraw])
def lab() -> None:
    """Enter laboratory results and insect counts, which correct the forecasts.

    Example: granaryd lab add 2026-A --sampled 2027-04-12 --ffa 21.4
    """


@lab.command()
@click.argument("lot", metavar="LOT")
@deed_options("at_s", "depth_m", *MEASURES, at_s="--sampled")
def add(**typed: Any) -> None:
    """Enter one sample's results, under the day on which it was taken.

    Example: granaryd lab add 2026-A --sampled 2027-04-12 --depth 0.5 --ffa 21.4 --insects 0
    """
    from granaryd.cli.lots.entering import enter_typed
    from granaryd.daemon.lots.deeds import Result

    enter_typed(Result, **typed)


@lab.command("import")
@click.argument("path", metavar="TABLE", type=PATH)
@date_order_option
@table_options
@by_option
@config_option
@json_option
def import_table(**options: Any) -> None:
    """Enter a table of results: all of it, or nothing. Rows that are in already are passed over.

    \b
    The columns are lot, sampled, and any of depth_m, moisture_pct,
    ffa_mg_koh_per_100g, sterols_mg_per_g, sugar_pct, insects_per_kg,
    impurities_pct and note.

    Example: granaryd lab import spring.xlsx
    """
    from granaryd.cli.lots.tables import import_results

    import_results(**options)


@lab.command("list")
@click.argument("lot", metavar="[LOT]", required=False)
@config_option
@json_option
def list_results(lot: str | None, config_path: Path, as_json: bool) -> None:
    """List the results that count, as corrected.

    Example: granaryd lab list 2026-A
    """
    from granaryd.cli.lots.listing import print_results

    print_results(config_path, lot, as_json)


@lab.command()
@click.argument("task", type=click.Choice(["ffa", "phytosterol", "insects"]))
@click.argument("names", metavar="[LOT]...", nargs=-1)
@table_out_option("A new file, for `train`")
@config_option
def export(task: str, names: tuple[str, ...], out: Path, config_path: Path) -> None:
    """Write lots' results and storage conditions as the table that `train` reads.

    With no LOT, it takes every lot that has such a result.

    Example: granaryd lab export ffa --out ffa.csv

    Example: granaryd lot export insects 2026-A 2026-B --out insects.xlsx
    """
    from granaryd.cli.lots.tables import export_results

    export_results(task, names, out, config_path)
