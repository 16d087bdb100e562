"""`granaryd clock`"""

from pathlib import Path

import click

from granaryd.cli.common import config_option


@click.group()
def clock() -> None:
    """Settle a difference between the Pi's clock and granaryd's own time.

    `granaryd status` shows whether they differ.

    Example: sudo granaryd clock accept
    """


@clock.command()
@config_option
def accept(config_path: Path) -> None:
    """Tell the running daemon that the Pi's clock is right. Check it with `date` first.

    Example: sudo granaryd clock accept
    """
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.control import AcceptClock, ask_daemon
    from granaryd.daemon.words import span_words

    leap_s = ask_daemon(find_state_dir(config_path), AcceptClock())
    moved = f"has gone {'forward' if leap_s > 0 else 'back'} by {span_words(abs(leap_s))}"
    click.echo(f"granaryd's time {moved if leap_s else 'was the same as the clock of the Pi'}.")
