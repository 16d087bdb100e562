"""The work of `granaryd export`, and the saving of any command's table."""

import contextlib
import shlex
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import click

from granaryd.cli.common import DEFAULT_CONFIG, rooted
from granaryd.cli.progress import progress, working
from granaryd.cli.report import check_replaceable
from granaryd.daemon.config.load import load_config
from granaryd.daemon.export.alerts import alert_table
from granaryd.daemon.export.output import check_free, new_file, new_folder
from granaryd.daemon.export.readings import Readings
from granaryd.daemon.export.replaying import replay_doubts, replay_options
from granaryd.daemon.export.results import result_table
from granaryd.daemon.export.scope import Scope
from granaryd.daemon.export.sniffs import Sniffs
from granaryd.daemon.files.table_writer import Cell, NewTable, form_of, write_table
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.times import span_s
from granaryd.daemon.words import counted


def save_table(table: NewTable, out: Path, may_replace: bool = False) -> None:
    with _tidy_stop(), new_file(out, may_replace) as file:
        _write(table, out, file)


class Job:
    def __init__(
        self,
        config_path: Path,
        bin_name: str | None,
        lot_name: str | None,
        first: str | None,
        last: str | None,
        out: Path,
        force: bool,
    ) -> None:
        config = load_config(config_path, allow_unmapped=True)
        if out.resolve() in (
            (config.path.parent / k.layout).resolve() for k in config.bins.values()
        ):
            check_free(out, "It is a layout that the daemon needs, so name another file.")
        check_replaceable(out, force)
        history, when_s = StoredHistory(config.state_dir), span_s(first, last, config.zone)
        self._scope = Scope(config, history, bin_name, lot_name, *when_s)
        self._out, self._force = out, force
        self._typed = {"--bin": bin_name, "--lot": lot_name, "--from": first, "--to": last}
        if config_path != rooted(DEFAULT_CONFIG):
            self._typed["--config"] = str(config_path)
        self._stem = out.name[: -len(form_of(out) or "zip") - 1]

    def write_readings(self) -> None:
        readings, scope = self._readings(), self._scope
        self._save(readings.log(), "sweep")
        first, last = scope.local(readings.first_s), scope.local(readings.last_s)
        click.echo(f"They are of {readings.bin}, from {first:%F %R} to {last:%F %R %Z}.")
        if (gone_s := scope.history.swept_from_s) > min(each.from_s for each in scope.stays):
            click.echo(f"The store has dropped sweeps from before {scope.local(gone_s):%F %R}.")
        if readings.untrusted:
            click.echo(f"The clock was not set by NTP for {counted(readings.untrusted, 'sweep')}.")
        if readings.retimed:
            click.echo(
                f"It was unset or put back, so the time of {counted(readings.retimed, 'sweep')} "
                "is an estimate. The column clock_read has what it read."
            )
        if not readings.has_sensors:
            return
        layout = str(self._out.with_name(f"{self._stem}-layout.csv"))
        options = {"--layout": layout} | replay_options(scope, readings)
        click.echo("To replay them:")
        click.echo(_command(["export", "layout"], self._typed | {"--out": layout}))
        click.echo(_command(["replay", str(self._out)], options))
        for doubt in replay_doubts(scope, readings):
            click.echo(doubt)

    def write_layout(self) -> None:
        self._save(self._readings().layout(), "sensor")

    def write_alerts(self) -> None:
        self._save(alert_table(self._scope), "alert")

    def write_results(self) -> None:
        self._save(result_table(self._scope), "result")

    def write_sniffs(self, only_labelled: bool) -> None:
        out, folder = self._out, self._out.with_name(f"{self._stem}-files")
        if form_of(out):
            check_free(folder, "The sniffs need a new folder. Remove it, or name another index.")
        with working("Finding sniffs"):
            sniffs = Sniffs(self._scope, only_labelled)
        with _tidy_stop(), new_file(out, self._force) as file:
            if form_of(out):
                with new_folder(folder) as draft:
                    index = sniffs.index(
                        folder.name, lambda name, text: (draft / Path(name).name).write_bytes(text)
                    )
                    _write(index, out, file)
            else:
                sniffs.write_zip("csv", file, _shown)
        where = f"{out} and {folder}" if form_of(out) else out
        count = f"{counted(sniffs.count, 'sniff')}, {sniffs.labelled:,} with a label"
        click.echo(f"Wrote {where}: {count}.")
        if sniffs.bad:
            click.echo(f"Left out {counted(sniffs.bad, 'bad sniff')}; `sniff list` tells why.")
        click.echo(self._way_to_training(sniffs))

    def _way_to_training(self, sniffs: Sniffs) -> str:
        if len(sniffs.methods) > 1:
            return (
                f"Some are of {sniffs.methods[1].difference(sniffs.methods[0])}. A model knows "
                "one nose and one sample time, so to train, narrow --bin, --from or --to."
            )
        index = self._out if form_of(self._out) else Path("index.csv")
        unpack = "" if form_of(self._out) else "Unpack it first. "
        spoiled = None if not sniffs.labels or "spoiled" in sniffs.labels else "LABEL,..."
        train = _command(
            ["train", "mould", str(index)], {"--spoiled": spoiled, "--out": "mould.onnx"}
        )
        if sniffs.labelled == sniffs.count:
            return f"{unpack}To train on them:\n{train}"
        shortcut = " Or add --labelled, to get only those that have one." * bool(sniffs.labelled)
        return (
            f"{unpack}To train, give each row of {index} a label and a group, or delete it."
            f"{shortcut} Then:\n{train}"
        )

    def _readings(self) -> Readings:
        with working("Finding sweeps"):
            return Readings(self._scope)

    def _save(self, table: NewTable, noun: str) -> None:
        save_table(table, self._out, self._force)
        click.echo(f"Wrote {self._out}: {counted(table.row_count, noun)}.")


def _write(table: NewTable, out: Path, file: BinaryIO) -> None:
    with contextlib.ExitStack() as packing:

        def rows() -> Iterator[Sequence[Cell]]:
            yield from _shown(table).rows
            packing.enter_context(working("Finishing"))  # a workbook is packed only now

        write_table(table._replace(rows=rows()), form_of(out) or "csv", file)


def _shown(table: NewTable) -> NewTable:
    return table._replace(rows=progress(table.rows, f"Writing {table.name}", table.row_count))


@contextlib.contextmanager
def _tidy_stop() -> Iterator[None]:
    """A kill acts as Ctrl-C does, and leaves no draft behind. nohup still holds."""
    earlier = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    for number in (each for each, handler in earlier.items() if handler == signal.SIG_DFL):
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _command(words: list[str], options: dict[str, str | None]) -> str:
    given = (word for pair in options.items() if pair[1] is not None for word in pair)
    return "  " + shlex.join(["granaryd", *words, *map(str, given)])
