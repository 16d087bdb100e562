"""Options and habits that several commands share."""

import json
import math
import os
import re
import signal
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from granaryd.daemon.errors import InputError
from granaryd.daemon.paths import exists

if TYPE_CHECKING:
    from granaryd.daemon.files.sniff_file import Circuit
    from granaryd.models_onnx.card import Card

PATH = click.Path(path_type=Path, readable=False)
LOCAL_BROKER = "mqtt://127.0.0.1:1883"
DEFAULT_CONFIG = "/etc/granaryd/granaryd.toml"
PIPED_WIDTH = 1000


class Between(click.FloatRange):
    name = "number"  # for "is not a valid ..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):  # it passes any range
            self.fail(f"{value!r} is not a valid number.", param, ctx)
        return number


def rooted(path: str) -> Path:
    """GRANARYD_ROOT moves /dev, /sys, /etc and /var, as the simulator needs."""
    return Path(os.environ.get("GRANARYD_ROOT") or "/").absolute() / path.lstrip("/")


def _config_or_default(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> Path:
    default = rooted(DEFAULT_CONFIG)
    if path is None and not exists(default):
        cure = "Name the config with --config, or write one with `granaryd init`."
        raise click.UsageError(f"There is no {default}. {cure}")
    return path or default


def crop_name(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    from granaryd.drivers.keys import NAME_PATTERN, NAME_RULE

    if text is None:
        return None
    if not re.match(NAME_PATTERN, crop := "-".join(text.lower().split())):
        raise click.BadParameter(f"Use {NAME_RULE}, such as paddy or wheat.")
    return crop


POSITIVE = Between(0, 10**9, min_open=True)

_config_option = partial(
    click.option,
    "--config",
    "config_path",
    type=PATH,
    metavar="FILE",
    help=f"The daemon's config.  [default: {DEFAULT_CONFIG}]",
)
config_option = _config_option(callback=_config_or_default)
optional_config_option = _config_option()  # for commands that work with no such file
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
force_option = click.option("--force", is_flag=True, help="Replace the file if it exists.")
seed_option = partial(
    click.option, "--seed", type=click.IntRange(0), default=1, show_default=True, metavar="N"
)
date_order_option = click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"]),
    help="For dates such as 01/02/2026, if the file does not settle it.",
)
supply_option = click.option(
    "--supply-v", type=POSITIVE, metavar="VOLTS", help="For files in volts: the sensors' supply."
)
load_option = click.option(
    "--load-kohm", type=POSITIVE, metavar="KOHM", help="For files in volts: the load resistor."
)


def circuit_of(supply_v: float | None, load_kohm: float | None) -> Circuit | None:
    from granaryd.daemon.files.sniff_file import Circuit

    if supply_v and load_kohm:
        return Circuit(supply_v, load_kohm)
    if supply_v or load_kohm:
        raise click.UsageError("Give both --supply-v and --load-kohm.")
    return None


def print_json(value: Any) -> None:
    click.echo(json.dumps(value))


def print_table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=None, pad_edge=False, show_header=bool(headings))
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    with console.capture() as capture:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in capture.get().splitlines()))


def warn_if_guessing(card: Card) -> None:
    if not card.beats_guessing:
        click.echo(
            f"This model is no better than guessing ({card.score_words}). Do not rely on it. "
            "Check its data for slips, add more groups and train again.",
            err=True,
        )


def make_empty_folder(folder: Path) -> None:
    """A real site's files must never be overwritten with simulated ones."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(folder, "", "is not empty", "Name a new or empty folder.")
    except OSError as error:
        problem = f"cannot be made ({error.strerror})"
        raise InputError(folder, "", problem, "Name another folder.") from error


def on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop())
