"""The dialogue of `granaryd sniff record`."""

import contextlib
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

import click

from granaryd.cli.sniff.words import duration
from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError
from granaryd.daemon.samples.folder import Entry, Folder, Method
from granaryd.daemon.samples.messages import Outlook, Sniffed, Source
from granaryd.daemon.samples.sampling import Alone, Nose, open_nose
from granaryd.daemon.sniffing import sniff_of
from granaryd.daemon.words import counted

MOST_BAD_IN_A_ROW = 3
MARK_BYTES = 3
ASK_AGAIN_S = 0.25


class Recording:
    def __init__(
        self, config: Config, source: Source, is_jar: bool, folder: Path, label: str, group: str
    ) -> None:
        self._config, self._source, self._label, self._group = config, source, label, group
        self._is_jar_on_line = is_jar and bool(source.bin)
        nose = source.section
        method = Method(f"{config.top.id}/{source.nose}", tuple(nose.channels), nose.sample_s)
        self._folder = Folder(folder, method)
        self._added = 0

    def run(self, count: int) -> None:
        with open_nose(self._config, self._source, count, self._is_jar_on_line) as nose:
            if isinstance(nose, Alone):
                click.echo("No daemon is running, and none can start until this ends.")
            with self._jar_on_line(nose) if self._is_jar_on_line else contextlib.nullcontext():
                self._take(nose, count)
            if isinstance(nose, Alone):
                click.echo(f"Purging the nose, for up to {duration(self._source.section.purge_s)}.")
                nose.finish_purge()
        click.echo(self._folder.next_step())
        if self._added < count:
            raise click.ClickException(f"{self._added} of {counted(count, 'sniff')} added.")

    def _take(self, nose: Nose, count: int) -> None:
        source, bad_in_a_row = self._source, 0
        what = f"the air of {source.bin}" if source.bin and not self._is_jar_on_line else "the jar"
        total_s = nose.outlook(count).waits_s[-1] + source.section.record_s
        click.echo(
            f"Taking {counted(count, 'sniff')} of {what} with nose {source.nose}, "
            f"in about {duration(total_s)}.{' Its basis is simulated.' * source.is_simulated}"
        )
        for number in range(1, count + 1):
            click.echo(f"Sniff {number} of {count} {self._when(nose.outlook(1))}.")
            if (sniffed := nose.sniff()).problems:
                click.echo(f"  Bad sniff, not added. {' '.join(sniffed.problems)}", err=True)
                if (bad_in_a_row := bad_in_a_row + 1) == MOST_BAD_IN_A_ROW and number < count:
                    click.echo(f"Giving up after {bad_in_a_row} bad sniffs in a row.", err=True)
                    return
            else:
                click.echo(f"  Added {self._add(sniffed)} as {self._label}.")
                self._added, bad_in_a_row = self._added + 1, 0

    def _when(self, outlook: Outlook) -> str:
        lasts = f"lasts {duration(self._source.section.record_s)}"
        if (wait_s := outlook.waits_s[0]) < 1:
            return f"starts now and {lasts}"
        why = "is warm" if outlook.is_warming_up else "is free and purged"
        return f"starts in about {duration(wait_s)}, once the nose {why}, and {lasts}"

    def _add(self, sniffed: Sniffed) -> str:
        source = self._source
        assert sniffed.recorded.phases
        sniff = sniff_of(source.section, sniffed.recorded.phases)
        origin = "jar" if self._is_jar_on_line else source.bin or "jar"
        mark = secrets.token_hex(MARK_BYTES)
        entry = Entry(origin, time.time(), mark, source.is_simulated, lambda: sniff)
        path = self._folder.write(entry)  # first, since the index may have been spoilt meanwhile
        try:
            self._folder.add([entry], self._label, self._group)
        except InputError:
            click.echo(f"  Kept {path}, but it is not in the index: add its row.", err=True)
            raise
        return path.name

    @contextlib.contextmanager
    def _jar_on_line(self, nose: Nose) -> Iterator[None]:
        """The bin's own sniffs wait until the user has answered, even after Ctrl-C or an error."""
        name = self._source.bin
        if nose.outlook(1).is_line_busy:
            click.echo(f"Waiting for the sniff of {name} to end. Leave its line alone.")
            while nose.outlook(1).is_line_busy:
                time.sleep(ASK_AGAIN_S)
        restore = f"Take the jar off, reconnect {name} and open its hand valve."
        try:
            _wait_for_enter(f"Shut the hand valve of {name}, and put the jar on its line.")
            yield
        finally:
            if isinstance(nose, Alone):
                click.echo(restore)  # nothing sniffs the bin, and Ctrl-C must stop the pump now
            else:
                with contextlib.suppress(InputError):  # the daemon has stopped
                    nose.cancel()
                with contextlib.suppress(click.Abort):
                    _wait_for_enter(restore)


def _wait_for_enter(words: str) -> None:
    click.prompt(f"{words} Then press Enter", default="", show_default=False, prompt_suffix=". ")
