"""`granaryd sim`"""

from pathlib import Path

import click

from granaryd.cli.common import PATH, on_stop_signal
from granaryd.daemon.errors import InputError

LOCAL_BROKER = "mqtt://127.0.0.1:1883"


@click.command()
@click.option(
    "--dir",
    "folder",
    type=PATH,
    default="sim-site",
    show_default=True,
    help="Where the config, layouts and ports go.",
)
@click.option(
    "--broker",
    metavar="URL",
    help=f"The broker to name in the config.  [default: {LOCAL_BROKER}]",
)
@click.option(
    "--speed",
    type=click.FloatRange(0, 1e6),
    default=7200,
    show_default=True,
    metavar="N",
    help="How many times faster than life the grain and the weather run.",
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, metavar="N")
@click.option(
    "--sniffs",
    type=PATH,
    metavar="FOLDER",
    help="Only write labelled simulated sniffs there, to try `train` on.",
)
def sim(folder: Path, broker: str | None, speed: float, seed: int, sniffs: Path | None) -> None:
    """Serve a simulated granary's devices, and write a config for `run`.

    Example: granaryd sim --dir sim-site
    """
    import fcntl
    import os
    import threading
    import time

    from granaryd.daemon.config.load import load_config, parse_broker
    from granaryd.sim.granary import Granary
    from granaryd.sim.labelled_sniffs import write_labelled_sniffs
    from granaryd.sim.site import FIRST_LINE, Pace, write_site

    if sniffs:
        _make_empty_folder(sniffs)
        click.echo(f"Wrote simulated sniffs, listed in {write_labelled_sniffs(sniffs, seed)}")
        return
    wanted = parse_broker(broker or LOCAL_BROKER, "--broker")
    config_path = folder / "granaryd.toml"
    if config_path.is_file() and config_path.read_bytes().startswith(FIRST_LINE.encode()):
        if broker and load_config(config_path).broker != wanted:
            cure = "Edit it, or name another --dir."
            raise InputError(config_path, "mqtt.url", "differs from --broker", cure)
        click.echo(f"Keeping {config_path} as it is. Delete the folder for a new one.")
    else:
        _make_empty_folder(folder)
        pace = Pace(5, sniff_every_s=60, purge_s=27, health_every_s=60, repeat_critical_every_s=60)
        write_site(folder, "sim", broker or LOCAL_BROKER, pace)
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)  # until we exit
    except BlockingIOError:
        raise InputError(folder, "", "another simulator serves it", "Stop that first.") from None
    granary = Granary(time.monotonic, time.gmtime().tm_yday, seed, speed)
    stopping = threading.Event()
    on_stop_signal(stopping.set)
    with granary.serve(folder):
        click.echo("Serving a simulated granary until Ctrl-C. In another terminal, run:")
        click.echo(f"  granaryd run --config {config_path}")
        while not stopping.wait(0.5):
            granary.catch_up()  # or the first reply after a long wait would be late


def _make_empty_folder(folder: Path) -> None:
    """A real site's files must never be overwritten with simulated ones."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(folder, "", "is not empty", "Name a new or empty folder.")
    except OSError as error:
        problem = f"cannot be made ({error.strerror})"
        raise InputError(folder, "", problem, "Name another folder.") from error
