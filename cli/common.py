"""Options and habits that several commands share."""

import json
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from granaryd.daemon.files.sniff_file import Circuit

PATH = click.Path(path_type=Path, readable=False)
POSITIVE = click.FloatRange(0, 1e9, min_open=True)

config_option = click.option(
    "--config",
    "config_path",
    type=PATH,
    default="/etc/granaryd/granaryd.toml",
    show_default=True,
    metavar="FILE",
    help="The daemon's config.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
supply_option = click.option(
    "--supply-v", type=POSITIVE, metavar="VOLTS", help="For files in volts: the sensors' supply."
)
load_option = click.option(
    "--load-kohm", type=POSITIVE, metavar="KOHM", help="For files in volts: the load resistor."
)


def circuit_of(supply_v: float | None, load_kohm: float | None) -> "Circuit | None":
    from granaryd.daemon.files.sniff_file import Circuit

    if supply_v and load_kohm:
        return Circuit(supply_v, load_kohm)
    if supply_v or load_kohm:
        raise click.UsageError("Give both --supply-v and --load-kohm.")
    return None


def print_json(value: Any) -> None:
    click.echo(json.dumps(value))


def on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop())
