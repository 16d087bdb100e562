"""`granaryd sim`"""

import fcntl
import os
import shlex
import threading
import time
from collections.abc import Callable
from pathlib import Path

import click

from granaryd.cli.broker_option import broker_option
from granaryd.cli.common import LOCAL_BROKER, PATH, make_empty_folder, on_stop_signal, seed_option
from granaryd.daemon.errors import InputError

SITE_SPEED = 7200
OWNER_ONLY = 0o600
KIT_FOLDER = Path("sim-kit")
KIT_MARK = "# The simulated Pi. Read this file with `.` in each terminal.\n"


@click.command()
@click.option(
    "--dir",
    "folder",
    type=PATH,
    help="Where the config, layouts and ports go.  [default: sim-site, or sim-kit]",
)
@click.option(
    "--kit",
    is_flag=True,
    help="Serve a Pi with its parts and no config, to try scan, init, map and check on.",
)
@click.option(
    "--do",
    "deed",
    metavar="DEED",
    help='Do something by hand to a running kit, such as "warm A1". "help" lists the deeds.',
)
@broker_option(help=f"The broker to name in the config.  [default: {LOCAL_BROKER}]")
@click.option(
    "--speed",
    type=click.FloatRange(0, 1e6),
    metavar="N",
    help="How many times faster than life the grain and the weather run.  "
    f"[default: {SITE_SPEED}, or 1 for the kit]",
)
@seed_option(help="The same seed gives the same granary.")
def sim(
    folder: Path | None,
    kit: bool,
    deed: str | None,
    broker: str | None,
    speed: float | None,
    seed: int,
) -> None:
    """Serve a simulated granary's devices, and write a config for `run`.

    Example: granaryd sim --dir sim-site
    """
    if deed is not None:
        _do(folder or Path(os.environ.get("GRANARYD_ROOT") or KIT_FOLDER), deed)
    elif kit:
        if broker:
            raise click.UsageError("The kit has no config. Name the broker when `init` asks.")
        _serve_kit(folder or KIT_FOLDER, 1 if speed is None else speed, seed)
    else:
        _serve_site(
            folder or Path("sim-site"), broker, SITE_SPEED if speed is None else speed, seed
        )


def _serve_site(folder: Path, broker: str | None, speed: float, seed: int) -> None:
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.config.mqtt import parse_broker
    from granaryd.sim.granary import Granary
    from granaryd.sim.site import FIRST_LINE, Pace, write_site

    wanted = parse_broker(broker or LOCAL_BROKER, "--broker")
    config_path = folder / "granaryd.toml"
    if config_path.is_file() and config_path.read_bytes().startswith(FIRST_LINE.encode()):
        if broker and load_config(config_path).broker != wanted:
            cure = "Edit it, or name another --dir."
            raise InputError(config_path, "mqtt.url", "differs from --broker", cure)
        click.echo(f"Keeping {config_path} as it is. Delete the folder for a new one.")
    else:
        make_empty_folder(folder)
        if wanted.password:
            config_path.touch(OWNER_ONLY)
        pace = Pace(5, sniff_every_s=60, purge_s=27, health_every_s=60, repeat_critical_every_s=60)
        write_site(folder, "sim", broker or LOCAL_BROKER, pace)
    _claim(folder)
    granary = Granary(time.monotonic, time.gmtime().tm_yday, seed, speed)
    with granary.serve(folder):
        _serve_until_stopped(granary.catch_up, "granary", f"granaryd run --config {config_path}")


def _serve_kit(folder: Path, speed: float, seed: int) -> None:
    from granaryd.sim.granary import Granary
    from granaryd.sim.hand import serve_hand
    from granaryd.sim.kit import Kit

    entrance = folder / "enter"
    if not (entrance.is_file() and entrance.read_bytes().startswith(KIT_MARK.encode())):
        make_empty_folder(folder)
    _claim(folder)
    granary = Granary(time.monotonic, time.gmtime().tm_yday, seed, speed)
    kit = Kit(folder.absolute(), granary, seed)
    with kit.serve() as environment, serve_hand(folder, kit.do):
        environment["GRANARYD_ROOT"] = str(folder.absolute())
        exports = [f"export {key}={shlex.quote(value)}\n" for key, value in environment.items()]
        entrance.write_text(KIT_MARK + "".join(exports), "utf-8")
        commands = f". {shlex.quote(str(entrance))}\n  granaryd scan"
        _serve_until_stopped(granary.catch_up, "Pi and its parts", commands)


def _do(folder: Path, deed: str) -> None:
    from granaryd.sim.hand import ask_hand

    try:
        is_done, words = ask_hand(folder, deed)
    except (FileNotFoundError, ConnectionError) as error:
        cure = "Start `granaryd sim --kit`, or name its folder with --dir."
        raise InputError(folder, "", "no kit is being served here", cure) from error
    if not is_done and deed != "help":
        raise click.BadParameter(words, param_hint="--do")
    click.echo(words)


def _serve_until_stopped(catch_up: Callable[[], None], what: str, commands: str) -> None:
    stopping = threading.Event()
    on_stop_signal(stopping.set)
    click.echo(f"Serving a simulated {what} until Ctrl-C. In another terminal, run:\n  {commands}")
    while not stopping.wait(0.5):
        catch_up()  # or the first reply after a long wait would be late


def _claim(folder: Path) -> None:
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)  # until we exit
    except BlockingIOError:
        raise InputError(folder, "", "another simulator serves it", "Stop that first.") from None
