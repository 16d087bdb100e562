"""The `granaryd` command."""

import io
import os
import sys

import click

from granaryd.cli.alert import alert
from granaryd.cli.backup import backup, restore
from granaryd.cli.check import check
from granaryd.cli.clock import clock
from granaryd.cli.commands import commands
from granaryd.cli.demo.command import demo
from granaryd.cli.example import example
from granaryd.cli.export import export
from granaryd.cli.factors import factors
from granaryd.cli.forecast import forecast
from granaryd.cli.init.command import init
from granaryd.cli.lots.fumigation import fumigation
from granaryd.cli.lots.lab import lab
from granaryd.cli.lots.lot import lots
from granaryd.cli.map.command import map_sensors
from granaryd.cli.mill import mill
from granaryd.cli.model import model
from granaryd.cli.off import off
from granaryd.cli.predict import predict
from granaryd.cli.reload import reload
from granaryd.cli.replay.command import replay
from granaryd.cli.report import report
from granaryd.cli.run import run
from granaryd.cli.scan import scan
from granaryd.cli.sim import sim
from granaryd.cli.sniff.command import sniff
from granaryd.cli.status import status
from granaryd.cli.train.command import train
from granaryd.daemon.errors import InputError

BAD_INPUT_STATUS = 2


@click.group(
    commands=[
        *(scan, init, map_sensors, check),
        *(run, status, reload, off, alert, clock, commands, backup, restore),
        *(lots, lab, forecast, fumigation, report, export),
        *(example, sniff, factors, train, predict, model, mill),
        *(demo, replay, sim),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="granaryd")
def granaryd() -> None:
    """Watch stored grain, and raise alerts over MQTT. Start with `granaryd demo`.

    To set up a granary, run scan, init, map and check, in that order.

    Example: granaryd demo --for 30
    """


def main() -> None:
    # Its threads spin between small products, which costs a whole core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels may be in any script
    try:
        granaryd()
    except InputError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT_STATUS)
    except OSError as error:
        if not error.filename:
            raise
        cure = "Check the path and its permissions, or use sudo."
        click.echo(f"Error: {error.filename}: {error.strerror}. {cure}", err=True)
        sys.exit(BAD_INPUT_STATUS)
