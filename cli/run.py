"""`granaryd run`"""

from pathlib import Path

import click

from granaryd.cli.common import config_option, on_stop_signal


@click.command()
@config_option
def run(config_path: Path) -> None:
    """Run the daemon until it is stopped. SIGHUP reloads its config.

    Example: granaryd run --config sim-site/granaryd.toml
    """
    import signal

    from granaryd.daemon.clock import Clock
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.journal import start_journal
    from granaryd.daemon.service import WireDiedError, open_service

    start_journal()
    try:
        with open_service(load_config(config_path), Clock()) as service:
            on_stop_signal(service.stop)
            signal.signal(signal.SIGHUP, lambda *_: service.reload())
            service.run()
    except WireDiedError as error:
        raise click.ClickException(str(error)) from error
