"""`granaryd lot`"""

from pathlib import Path
from typing import Any

import click

from granaryd.cli.common import config_option, json_option
from granaryd.cli.lots.amend import correct, withdraw
from granaryd.cli.lots.lab import export
from granaryd.cli.lots.options import PORTION, SURFACE, deed_options

lot_argument = click.argument("lot", metavar="LOT")


@click.group("lot", commands=[correct, withdraw, export])
def lots() -> None:
    """Record what each bin holds, so that it gets forecasts.

    Example: granaryd lot show 2026-A
    """


def _enter(kind: str, typed: dict[str, Any]) -> None:
    from granaryd.cli.lots.entering import enter_typed
    from granaryd.daemon.lots import deeds

    enter_typed(getattr(deeds, kind), **typed)


@lots.command()
@lot_argument
@deed_options("bin", "crop", "variety", *PORTION, "keeper", "at_s", required=("bin",))
def load(**typed: Any) -> None:
    """Start a lot in an empty bin, once it is filled. LOT is any name that you like.

    It needs --crop, --harvested and --moisture, or else --from. Unless the bin is full, give
    --level. For grain that has been there a while, give --at.

    Example: granaryd lot load 2026-A --bin north --crop paddy --variety japonica --mass 3200
    --harvested 2026-10-02 --moisture 14.2 --ffa 17.5 --level 0.3
    """
    _enter("Load", typed | {"crop": typed["crop"] or ""})


@lots.command("top-up")
@lot_argument
@deed_options(*PORTION, "at_s", required=("level_m",))
def top_up(**typed: Any) -> None:
    """Add grain to a lot. The blend counts as the older of its parts.

    The mass and the values are those of the added grain. It needs --harvested and --moisture, or
    else --from.

    Example: granaryd lot top-up 2026-A --mass 400 --harvested 2026-10-20 --moisture 14.8 --level 0
    """
    _enter("TopUp", typed)


@lots.command()
@lot_argument
@deed_options(*SURFACE, "mass_t", "at_s", required=("level_m",))
def level(**typed: Any) -> None:
    """Say where the surface now lies, and how much is left.

    Example: granaryd lot level 2026-A --level 1.5 --centre-level 3 --mass 2100
    """
    _enter("Level", typed)


@lots.command()
@lot_argument
@deed_options("bin", *SURFACE, "mass_t", "at_s", required=("bin",), bin="--to")
def move(**typed: Any) -> None:
    """Move a whole lot to an empty bin, with its history.

    To move a part, load or top up the other lot with --from, and set this one's level.

    Example: granaryd lot move 2026-A --to south --level 1
    """
    _enter("Move", typed)


@lots.command()
@lot_argument
@deed_options("at_s")
def close(**typed: Any) -> None:
    """Say that a lot has left. Its record stays, and its bin counts as empty.

    Example: granaryd lot close 2026-A --note "sold to the mill"
    """
    _enter("Close", typed)


@lots.command()
@lot_argument
@deed_options("at_s", required=("note",))
def note(**typed: Any) -> None:
    """Add to a lot's record what was seen or done.

    Example: granaryd lot note 2026-A --note "Stopped the fan for the rain" --by Li
    """
    _enter("Note", typed)


@lots.command("list")
@click.option("--all", "with_closed", is_flag=True, help="The closed ones too.")
@config_option
@json_option
def list_lots(with_closed: bool, config_path: Path, as_json: bool) -> None:
    """List the lots in store.

    Example: granaryd lot list --all
    """
    from granaryd.cli.lots.listing import print_lots

    print_lots(config_path, with_closed, as_json)


@lots.command()
@lot_argument
@config_option
@json_option
def show(lot: str, config_path: Path, as_json: bool) -> None:
    """Show a lot's record: each entry and correction, with who made it and when.

    Example: granaryd lot show 2026-A
    """
    from granaryd.cli.lots.listing import print_record

    print_record(config_path, lot, as_json)
