"""`granaryd alert`"""

from pathlib import Path

import click

from granaryd.cli.common import config_option, json_option, print_json


@click.group()
def alert() -> None:
    """List and acknowledge a running daemon's alerts.

    Example: sudo granaryd alert list
    """


@alert.command("list")
@config_option
@json_option
def list_alerts(config_path: Path, as_json: bool) -> None:
    """Show the open alerts.

    Example: granaryd alert list --config sim-site/granaryd.toml
    """
    from granaryd.cli.status import alert_words
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.control import Status, ask_daemon

    status = ask_daemon(find_state_dir(config_path), Status())
    for each in (alerts := status["alerts"]):
        if as_json:
            print_json(each)
        else:
            click.echo(alert_words(each, status["timezone"]))
    if not alerts:
        click.echo("No alert is open.", err=as_json)


@alert.command()
@click.argument("alert_id", metavar="ID")
@config_option
@json_option
def ack(alert_id: str, config_path: Path, as_json: bool) -> None:
    """Acknowledge an alert, so that it stops repeating. It stays open until its cause is gone.

    Example: granaryd alert ack 3fa85f64c2d1 --config sim-site/granaryd.toml
    """
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.control import Acknowledge, ask_daemon

    found = ask_daemon(find_state_dir(config_path), Acknowledge(alert_id))
    if found is None:
        problem = f"no open alert is {alert_id!r}. `granaryd alert list` shows the open ones."
        raise click.BadParameter(problem, param_hint="ID")
    if as_json:
        print_json(found)
    else:
        click.echo(f"Acknowledged {found['kind']} in {found['bin']}: {found['message']}")
