"""`granaryd demo`"""

import click

from granaryd.cli.broker_option import broker_option
from granaryd.cli.common import POSITIVE, json_option


@click.command()
@click.option(
    "--for",
    "duration_s",
    type=POSITIVE,
    metavar="SECONDS",
    help="Stop after this many real seconds, instead of at Ctrl-C.",
)
@broker_option(help="Publish to this broker, not an embedded one.")
@json_option
def demo(duration_s: float | None, broker: str | None, as_json: bool) -> None:
    """Watch the daemon find a spoiling pocket in a simulated granary.

    Example: granaryd demo --for 30
    """
    from granaryd.cli.demo.stage import run_demo

    run_demo(duration_s, broker, as_json)
