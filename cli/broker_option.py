"""`--broker`, of the commands that simulate."""

from functools import partial

import click
from click.core import ParameterSource

VARIABLE = "GRANARYD_BROKER"


def _check(context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    from granaryd.daemon.config.mqtt import parse_broker

    has_password = url is not None and parse_broker(url, "--broker").password
    if has_password and context.get_parameter_source("broker") == ParameterSource.COMMANDLINE:
        cure = f"Give the URL in the variable {VARIABLE} instead."
        raise click.BadParameter(f"`ps` would show its password to every user. {cure}")
    return url


broker_option = partial(
    click.option, "--broker", metavar="URL", envvar=VARIABLE, show_envvar=True, callback=_check
)
