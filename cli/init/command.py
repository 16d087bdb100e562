"""`granaryd init`"""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from granaryd.cli.common import DEFAULT_CONFIG, optional_config_option, rooted
from granaryd.cli.scan import addresses_option, baud_option, describe, run_scan
from granaryd.daemon.errors import InputError
from granaryd.daemon.paths import exists

OWNER_AND_GROUP = 0o640  # one may hold the broker's password


@click.command()
@click.argument("places", metavar="[PLACE]...", nargs=-1)
@optional_config_option
@addresses_option
@baud_option
def init(
    places: Sequence[str], config_path: Path | None, addresses: range, bauds: Sequence[int]
) -> None:
    """Scan, ask about the store, and write a commented config and a layout for each bin.

    Each PLACE is scanned too, as by `granaryd scan`. It never overwrites a file.

    Example: sudo granaryd init
    """
    from granaryd.cli.init.interview import interview
    from granaryd.daemon.commissioning.config_text import config_text
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.config.schema import DEFAULT_STATE_DIR

    path = (config_path or rooted(DEFAULT_CONFIG)).absolute()
    if exists(path):
        raise InputError(path, "", "is there already", "Edit it, or move it and its layouts aside.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(
            path.parent, "", "cannot be written", "Use sudo, or name another --config."
        )
    buses = run_scan(places, addresses, bauds, only_places=False)
    for bus in buses:
        click.echo("\n".join(describe(bus, list_chips=False)))
    # A config elsewhere is not the service's, so it keeps its state beside it.
    is_default = path == rooted(DEFAULT_CONFIG)
    draft = interview(buses, path.parent, str(rooted(DEFAULT_STATE_DIR)) if is_default else "state")
    click.echo()
    files = {path.with_name(name): text for name, text in draft.files.items()}
    for each, text in (files | {path: config_text(draft.ordered())}).items():
        each.touch(OWNER_AND_GROUP, exist_ok=False)
        each.chmod(OWNER_AND_GROUP)  # whatever the umask
        each.write_text(text, "utf-8")
        click.echo(f"Wrote {each}")
    load_config(path, allow_unmapped=True)
    option = "" if is_default else f" --config {path}"
    click.echo("Correct the places in each layout if your cables hang elsewhere.")
    click.echo(f"Next: granaryd map{option}")
