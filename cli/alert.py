"""`granaryd alert`"""

from pathlib import Path

import click

from granaryd.cli.common import config_option, json_option, print_json


@click.group()
def alert() -> None:
    """List and acknowledge a running daemon's alerts."""


@alert.command("list")
@config_option
@json_option
def list_alerts(config_path: Path, as_json: bool) -> None:
    """Show the open alerts.

    Example: granaryd alert list --config sim-site/granaryd.toml
    """
    from datetime import datetime
    from zoneinfo import ZoneInfo

    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.control import ListAlerts, ask_daemon

    config = load_config(config_path)
    zone = ZoneInfo(config.top.timezone) if config.top.timezone else None
    alerts = ask_daemon(config.state_dir, ListAlerts())
    for each in alerts:
        if as_json:
            print_json(each)
            continue
        raised = datetime.fromisoformat(each["raised_time"]).astimezone(zone)
        seen = ", acknowledged" if each["acknowledged"] else ""
        click.echo(
            f"{each['id']}  {each['bin']}: {each['kind']}, {each['severity']}{seen}, "
            f"since {raised:%Y-%m-%d %H:%M %Z}\n  {each['message']}\n  {each['action']}"
        )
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
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.control import Acknowledge, ask_daemon

    found = ask_daemon(load_config(config_path).state_dir, Acknowledge(alert_id))
    if found is None:
        problem = f"no open alert is {alert_id!r}. `granaryd alert list` shows the open ones."
        raise click.BadParameter(problem, param_hint="ID")
    if as_json:
        print_json(found)
    else:
        click.echo(f"Acknowledged {found['kind']} in {found['bin']}: {found['message']}")
