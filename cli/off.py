"""`granaryd off`"""

from pathlib import Path

import click

from granaryd.cli.common import DEFAULT_CONFIG, optional_config_option, rooted
from granaryd.daemon.errors import InputError


@click.command()
@optional_config_option
def off(config_path: Path | None) -> None:
    """Switch off the GPIO outputs of a daemon that was killed.

    The service runs this after every stop. Relay boards time themselves off.

    Example: sudo granaryd off
    """
    import contextlib

    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.config.schema import DEFAULT_STATE_DIR
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.pin_guard import switch_pins_off, switch_unrecorded_pins_off

    path = config_path or rooted(DEFAULT_CONFIG)
    try:
        state_dir = find_state_dir(path)
    except InputError:
        if config_path:
            raise
        state_dir = rooted(DEFAULT_STATE_DIR)  # a lost config must not leave a pump running
    failures = switch_pins_off(state_dir)
    with contextlib.suppress(InputError):
        failures |= switch_unrecorded_pins_off(load_config(path, allow_unmapped=True))
    if causes := list(filter(None, failures.values())):
        cure = "Stop the daemon if it runs, or cut the pumps' power."
        raise click.ClickException(f"{'; '.join(dict.fromkeys(causes))}. {cure}")
    pins = ", ".join(failures)
    click.echo(f"Switched off: GPIO {pins}." if pins else "The daemon has used no GPIO output.")
