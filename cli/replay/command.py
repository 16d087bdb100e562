"""`granaryd replay`"""

from typing import Any

import click

from granaryd.cli.common import (
    PATH,
    Between,
    crop_name,
    date_order_option,
    force_option,
    json_option,
)
from granaryd.cli.table_options import table_options
from granaryd.cli.train.common import output_option


@click.command()
@click.argument("log_path", metavar="LOG", type=PATH)
@click.option(
    "--layout",
    "layout_path",
    type=PATH,
    metavar="FILE",
    required=True,
    help="Where the sensors hang: sensor, x_m, y_m, depth_m.",
)
@click.option("--crop", required=True, metavar="CROP", callback=crop_name, help="Such as paddy.")
@click.option("--variety", default="", metavar="TEXT", help="For paddy: japonica or indica.")
@click.option(
    "--level",
    "level_m",
    type=Between(0, 200),
    default=0,
    metavar="METRES",
    help="The surface's depth below the full line. Sensors above it count as uncovered.",
)
@click.option(
    "--moisture",
    "moisture_pct",
    type=Between(3, 40),
    metavar="PCT",
    help="Moisture at loading, in % wet basis.  [default: the crop's safe one]",
)
@click.option(
    "--ffa",
    "ffa_mg_koh_per_100g",
    type=Between(0, 500),
    metavar="VALUE",
    help="Fatty acid value at loading, in mg KOH/100 g.",
)
@click.option(
    "--limit-c",
    type=Between(-20, 80),
    default=40,
    show_default=True,
    metavar="DEGREES",
    help="A sensor above this raises over_temperature.",
)
@click.option(
    "--timezone",
    metavar="ZONE",
    help="Such as Asia/Shanghai or UTC+8: for the report, and for times in the log that name no "
    "zone.  [default: the system's]",
)
@click.option(
    "--latitude",
    "latitude_deg",
    type=Between(-90, 90),
    metavar="DEGREES",
    help="North is positive. It tells the outlook when summer comes.  [default: by --timezone]",
)
@date_order_option
@table_options
@output_option(
    "--report", "report_path", metavar="FILE.html", help="Also write a report with pictures."
)
@force_option
@json_option
def replay(as_json: bool, **options: Any) -> None:
    """Show the alerts and forecasts that granaryd would have made from a log of readings.

    LOG is CSV, gzipped CSV or xlsx, with a column `time` and one in °C for each sensor.
    If it calls them otherwise, the layout gives its headings, under `column`.

    Example: granaryd replay 2025.csv --layout north.csv --crop paddy
    """
    from granaryd.cli.replay.play import play
    from granaryd.cli.replay.request import Request

    play(Request(**options), as_json)
