"""`granaryd factors`"""

from pathlib import Path
from typing import Any

import click

from granaryd.cli.common import PATH, date_order_option
from granaryd.cli.export import table_out_option
from granaryd.cli.progress import working
from granaryd.cli.table_options import table_options
from granaryd.daemon.files.hints import Hints


@click.command()
@click.argument("samples", type=PATH)
@table_out_option("A new file, for `train ffa` or `predict`")
@date_order_option
@table_options
def factors(samples: Path, out: Path, date_order: Any, hints: Hints) -> None:
    """Work out the 12 storage factors of dated samples, from their temperature logs.

    `granaryd example ffa FOLDER` writes a simulated samples.csv, which shows the columns.

    Example: granaryd factors ffa/samples.csv --out factors.csv
    """
    from granaryd.cli.exporting import save_table
    from granaryd.daemon.export.output import check_free
    from granaryd.daemon.files.sample_factors import factor_table

    check_free(out)  # it may be a log, or a table with results typed in
    with working("Reading the logs"):
        table, results, unused_columns = factor_table(samples, date_order, hints)
    save_table(table, out)
    click.echo(f"Wrote {out}. {results} of its {table.row_count} rows have a result.")
    if unused_columns:
        click.echo(f"Passed over: {', '.join(unused_columns)}.")
    if not results:
        click.echo("To train on it, give the results in a column ffa_mg_koh_per_100g.")
