"""`granaryd commands`"""

from pathlib import Path

import click

from granaryd.cli.common import config_option, json_option, print_json, print_table

FIRST_WITH_COMMANDS = 5  # of the store's formats


@click.command()
@config_option
@click.option(
    "--last",
    type=click.IntRange(1, 10**6),
    default=20,
    show_default=True,
    metavar="N",
    help="How many to show.",
)
@json_option
def commands(config_path: Path, last: int, as_json: bool) -> None:
    """Show the commands that came over MQTT, and their answers.

    Example: sudo granaryd commands --last 50
    """
    import msgspec

    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.lots.times import local_minute
    from granaryd.daemon.mqtt.commands.record import decode_record
    from granaryd.daemon.records import time_of
    from granaryd.daemon.store.reader import StoreReader

    config = load_config(config_path, allow_unmapped=True)
    store, query = StoreReader(config.state_dir), "SELECT json FROM commands ORDER BY number DESC"
    rows = store.query(f"{query} LIMIT ?", [last]) if store.version >= FIRST_WITH_COMMANDS else []
    records = [record for (text,) in reversed(rows) if (record := decode_record(text))]
    if not records:
        click.echo("No command has come over MQTT.", err=as_json)
    elif as_json:
        for each in records:
            print_json(msgspec.to_builtins(each))
    else:
        table = (
            [
                local_minute(time_of(k.time), config.zone),
                k.answer.state,
                k.command,
                k.answer.why or "",
            ]
            for k in records
        )
        print_table(["time", "state", "command", "why"], table)
