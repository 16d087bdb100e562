"""`granaryd reload`"""

from pathlib import Path

import click

from granaryd.cli.common import config_option


@click.command()
@config_option
def reload(config_path: Path) -> None:
    """Make the running daemon take up its config and layouts anew.

    If they hold a mistake, the old ones run on.

    Example: sudo granaryd reload
    """
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.control import Reload, Status, ask_daemon

    if refusal := ask_daemon(state_dir := find_state_dir(config_path), Reload()):
        raise RefusedError(f"{refusal} The old config runs on.")
    click.echo("Reloaded.")
    if failure := ask_daemon(state_dir, Status())["web"]["failure"]:
        click.echo(f"But there is no web page. {failure}", err=True)


class RefusedError(click.ClickException):
    exit_code = 2
