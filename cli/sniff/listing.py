"""Choosing stored sniffs, and `granaryd sniff list`."""

import itertools
import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import click

from granaryd.daemon.config.load import load_config
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.times import span_s
from granaryd.daemon.records import iso_time
from granaryd.daemon.samples.stored import Selection, StoredSniff, StoredSniffs
from granaryd.daemon.words import counted

UNTRUSTED = "may be far off, since the clock was not set by NTP"


class Choice:
    """The stored sniffs that the user has asked for. There is at least one."""

    def __init__(
        self,
        config_path: Path,
        bin_name: str | None,
        first: str | None,
        last: str | None,
        seqs: tuple[int, ...] = (),
    ) -> None:
        self.config = config = load_config(config_path, allow_unmapped=True)
        self._zone = config.zone
        self._selection = Selection(bin_name, *span_s(first, last, self._zone), seqs)
        self.store = StoredSniffs(config.state_dir)
        if seqs and (absent := set(seqs) - {each.seq for each in self}):
            raise self._nothing(f" with seq {', '.join(map(str, sorted(absent)))}")
        if not any(self):
            raise self._nothing("")

    def __iter__(self) -> Iterator[StoredSniff]:
        return self.store.select(self._selection)

    def local(self, utc_s: float) -> datetime:
        return datetime.fromtimestamp(utc_s, UTC).astimezone(self._zone)

    def _nothing(self, which: str) -> InputError:
        if not (spans := self.store.spans()):
            cure = "The daemon sniffs each bin that has a nose, once the warm-up is over."
            return InputError(self.store.path, "", "holds no sniff yet", cure)
        held = "; ".join(
            f"{counted(each.sniffs, 'sniff')} of {each.bin}, from "
            f"{self.local(each.first_s):%F %T} to {self.local(each.last_s):%F %T %Z}"
            for each in spans
        )
        cure = f"It holds {held}. `granaryd sniff list` shows each."
        return InputError(self.store.path, "", f"no sniff{which} matches", cure)


def print_sniffs(choice: Choice, as_json: bool) -> None:
    """Row by row, since years of them fit no table in memory."""
    if as_json:
        sys.stdout.writelines(f"{json.dumps(_payload(choice, each))}\n" for each in choice)
        return
    width, untrusted = max(map(len, itertools.chain(["bin"], choice.config.bins))), 0
    click.echo(f"{'seq':>8}  {'time':<26}  {'bin':<{width}}  quality")
    for each in choice:
        untrusted += not each.clock_trusted
        time = f"{choice.local(each.utc_s):%F %T %Z}{'' if each.clock_trusted else ' ?'}"
        sys.stdout.write(f"{each.seq:>8}  {time:<26}  {each.bin:<{width}}  {each.quality}\n")
    if untrusted:
        click.echo(f"Times marked ? {UNTRUSTED}.")


def _payload(choice: Choice, sniff: StoredSniff) -> dict[str, object]:
    return {
        "seq": sniff.seq,
        "time": iso_time(sniff.utc_s),
        "local_time": choice.local(sniff.utc_s).isoformat(timespec="seconds"),
        "clock_trusted": sniff.clock_trusted,
        "bin": sniff.bin,
        "nose": sniff.nose,
        "quality": sniff.quality,
        "problems": sniff.problems,
    }
