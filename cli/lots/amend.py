"""`correct` and `withdraw`, which `lot` and `lab` share."""

from pathlib import Path
from typing import Any

import click

from granaryd.cli.lots.options import MEASURES, OPTIONS, deed_options

number_argument = click.argument("number", metavar="ENTRY", type=int)
REMOVABLE = {
    OPTIONS[key][0][2:]: key for key in (*MEASURES, "depth_m", "centre_level_m", "held_at_c")
}


@click.command()
@number_argument
@click.option(
    "--remove",
    type=click.Choice(list(REMOVABLE)),
    metavar="NAME",
    multiple=True,
    help="Take out a value that was given by mistake, such as ffa or depth.",
)
@deed_options(*(key for key in OPTIONS if key != "note"), at_s="--sampled")
def correct(
    number: int,
    remove: tuple[str, ...],
    config_path: Path,
    by: str | None,
    as_json: bool,
    note: str | None,
    **typed: Any,
) -> None:
    """Correct an entry. The record keeps both, and the forecast is worked out anew.

    Example: granaryd lab correct 7 --ffa 21.4 --note "misread the burette"

    Example: granaryd lot correct 1 --moisture 14.4
    """
    import time

    from granaryd.cli.lots.entering import confirm, fields, hand_in, site_zone
    from granaryd.daemon.lots.deeds import Correct

    zone = site_zone(config_path)
    if not (changes := dict.fromkeys(map(REMOVABLE.__getitem__, remove)) | fields(typed, zone)):
        raise click.UsageError("Give the right value, such as --ffa 21.4.")
    if changes.get("at_s") == 0:
        changes["at_s"] = time.time()
    deed = Correct(number=number, changes=changes, note=note or "")
    confirm(hand_in(config_path, [deed], by), zone, as_json)


@click.command()
@number_argument
@deed_options()
def withdraw(**typed: Any) -> None:
    """Take an entry back. It stays in the record, but no longer counts.

    Example: granaryd lab withdraw 7 --note "the sample was of another lot"

    Example: granaryd lot withdraw 4 --note "it was the south bin"
    """
    from granaryd.cli.lots.entering import enter_typed
    from granaryd.daemon.lots.deeds import Withdraw

    enter_typed(Withdraw, **typed)
