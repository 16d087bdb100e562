"""`granaryd fumigation`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from granaryd.cli.common import Between, config_option, json_option, print_json, print_table
from granaryd.cli.lots.options import deed_options
from granaryd.daemon.durations import DEFAULT_FUMIGATION_DAYS
from granaryd.daemon.errors import InputError

bin_argument = click.argument("bin", metavar="BIN")


@click.group()
def fumigation() -> None:
    """Stop all pumping and fan advice for a bin that is under gas.

    Example: granaryd fumigation start north --days 14
    """


@fumigation.command()
@bin_argument
@click.option(
    "--days",
    type=Between(0, 365, min_open=True),
    default=DEFAULT_FUMIGATION_DAYS,
    show_default=True,
    help="From now. After this it reminds you each day. It never ends by itself.",
)
@deed_options()
def start(**typed: Any) -> None:
    """Run this before the fumigant goes in. Run it again to plan its end anew.

    It works with the daemon stopped too. Shut the bin's hand valve as well.

    Example: granaryd fumigation start north --days 14
    """
    from granaryd.cli.lots.entering import enter_typed
    from granaryd.daemon.lots.deeds import Seal
    from granaryd.daemon.lots.words import sealed_words

    try:
        enter_typed(Seal, **typed)
    except InputError, click.ClickException:
        danger = "The fumigation is NOT recorded, so that bin may still be pumped."
        click.echo(f"{danger} If gas goes in, cut the pump's power and shut its valve.", err=True)
        raise
    _wait_for_pump(typed["config_path"], typed["bin"])
    click.echo(sealed_words(typed["bin"]), err=typed["as_json"])


@fumigation.command()
@bin_argument
@click.option(
    "--untreated", is_flag=True, help="No fumigant went in. You can also say so afterwards."
)
@deed_options()
def end(**typed: Any) -> None:
    """Run this once the fumigator has aired and released the bin.

    Example: granaryd fumigation end north
    """
    from granaryd.cli.lots.entering import enter_typed
    from granaryd.daemon.clerk import current_ledger
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.lots.deeds import Release
    from granaryd.daemon.lots.words import release_words

    enter_typed(Release, **typed)
    ended = current_ledger(find_state_dir(typed["config_path"])).fumigations[typed["bin"]][-1]
    click.echo(release_words(ended), err=typed["as_json"])


@fumigation.command("none")
@click.argument("bins", metavar="BIN...", nargs=-1, required=True)
@deed_options()
def confirm_none(
    bins: tuple[str, ...], config_path: Path, by: str | None, as_json: bool, note: str | None
) -> None:
    """After a restore or a damaged store: these are not under gas, nor were in the last day.

    Until then no air is drawn from them. Ask whoever fumigates there first.

    Example: granaryd fumigation none north south
    """
    from granaryd.cli.lots.entering import confirm, hand_in, site_zone
    from granaryd.daemon.lots.deeds import Confirm

    zone = site_zone(config_path)
    deeds = [Confirm(bin=name, note=(note or "").strip()) for name in dict.fromkeys(bins)]
    confirm(hand_in(config_path, deeds, by), zone, as_json)


@fumigation.command("list")
@config_option
@json_option
def list_fumigations(config_path: Path, as_json: bool) -> None:
    """List the fumigations, those that go on first.

    Example: granaryd fumigation list
    """
    from granaryd.cli.lots.listing import open_ledger
    from granaryd.daemon.alerts.fumigation_rules import facts
    from granaryd.daemon.lots.times import local_minute
    from granaryd.daemon.records import iso_time

    ledger, zone = open_ledger(config_path)
    found = [(name, each) for name, all_ in ledger.fumigations.items() for each in all_]
    found.sort(key=lambda pair: (pair[1].ended_s is not None, -pair[1].started_s))
    rows = []
    for name, each in found:
        if as_json:
            ended = each.ended_s and iso_time(each.ended_s)
            print_json({"bin": name} | facts(each) | {"ended": ended})
        times_s = each.started_s, each.planned_end_s, each.ended_s
        rows.append([name, *(local_minute(k, zone) if k else "GOES ON" for k in times_s), each.by])
    if not rows:
        click.echo("No fumigation is on record.", err=as_json)
    elif not as_json:
        print_table(["bin", "started", "planned end", "ended", "started by"], rows)
    if ledger.doubts:
        names = ", ".join(ledger.doubts)
        click.echo(f"The record may lack one of: {names}. See `fumigation none`.", err=as_json)


def _wait_for_pump(config_path: Path, bin_name: str) -> None:
    from granaryd.daemon.clerk import check_pump_stops
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.control import NotRunningError, ask_daemon
    from granaryd.daemon.state_lock import is_wire_held

    try:
        if failure := check_pump_stops(partial(ask_daemon, find_state_dir(config_path)), bin_name):
            raise click.ClickException(failure)
    except NotRunningError:
        if is_wire_held(find_state_dir(config_path)):
            raise click.ClickException(
                "It is recorded, but `check` or `sniff record` may be in the middle of drawing "
                "air. Stop that now."
            ) from None
