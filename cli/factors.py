"""`granaryd factors`"""

from pathlib import Path
from typing import Any

import click

from granaryd.cli.common import PATH, date_order_option
from granaryd.cli.table_options import table_options
from granaryd.cli.train.common import output_option, write_output
from granaryd.daemon.files.hints import Hints


@click.command()
@click.argument("samples", type=PATH)
@output_option(
    "--out", metavar="TABLE.csv", required=True, help="A new file, for `train ffa` or `predict`."
)
@date_order_option
@table_options
def factors(samples: Path, out: Path, date_order: Any, hints: Hints) -> None:
    """Work out the 12 storage factors of dated samples, from their temperature logs.

    `granaryd example ffa FOLDER` writes a simulated samples.csv, which shows the columns.

    Example: granaryd factors ffa/samples.csv --out factors.csv
    """
    from granaryd.daemon.files.sample_factors import factor_table

    if out.exists():  # it may be a log, or a table with results typed in
        raise click.BadParameter(f"{out} exists. Name a new file.", param_hint="--out")
    table = factor_table(samples, date_order, hints)
    write_output(out, table.text.encode("utf-8-sig"))
    click.echo(f"Wrote {out}. {table.results} of its {table.rows} rows have a result.")
    if table.unused_columns:
        click.echo(f"Passed over: {', '.join(table.unused_columns)}.")
    if not table.results:
        click.echo("To train on it, give the results in a column ffa_mg_koh_per_100g.")
