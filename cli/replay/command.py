"""`granaryd replay`"""

import math
from typing import Any

import click

from granaryd.cli.common import PATH, crop_name, date_order_option, json_option


class _Between(click.FloatRange):
    name = "number"  # for "is not a valid ..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):  # it passes any range
            self.fail(f"{value!r} is not a valid number.", param, ctx)
        return number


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
@click.option(
    "--moisture",
    "moisture_pct",
    type=_Between(3, 40),
    metavar="PCT",
    help="Moisture at loading, in % wet basis. It is shown, but no alert uses it yet.",
)
@click.option(
    "--ffa",
    "ffa_mg_koh_per_100g",
    type=_Between(0, 500),
    metavar="VALUE",
    help="Fatty acid value at loading, in mg KOH/100 g. It is shown, but no alert uses it yet.",
)
@click.option(
    "--limit-c",
    type=_Between(-20, 80),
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
@date_order_option
@json_option
def replay(as_json: bool, **options: Any) -> None:
    """Show the alerts that granaryd would have raised on a log of readings.

    LOG is CSV, gzipped CSV or xlsx, with a column `time` and one in °C for each sensor.

    Example: granaryd replay 2025.csv --layout north.csv --crop paddy
    """
    from granaryd.cli.replay.play import play
    from granaryd.cli.replay.request import Request

    play(Request(**options), as_json)
