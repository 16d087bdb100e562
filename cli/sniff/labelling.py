"""`granaryd sniff label`"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from granaryd.cli.progress import progress
from granaryd.cli.sniff.listing import UNTRUSTED, Choice
from granaryd.daemon.errors import InputError
from granaryd.daemon.samples.folder import Entry, Folder, Method
from granaryd.daemon.samples.stored import StoredSniff
from granaryd.daemon.words import counted

MOST_BAD_NAMED = 10


def label_stored(choice: Choice, path: Path, label: str, group: str) -> None:
    method, bins, last_seq = _survey(choice)
    folder = Folder(path, method)
    entries = progress(_entries(choice, last_seq), "Writing sniffs", bins.total())
    tally = folder.add(entries, label, group)
    chosen = ", ".join(f"{counted(count, 'good sniff')} of {name}" for name, count in bins.items())
    click.echo(f"Chose {chosen}.")
    if tally.added:
        click.echo(f"Added {counted(len(tally.added), 'sniff')} as {label}, group {group}.")
    for (old_label, old_group), count in tally.relabelled.items():
        change = f"from {old_label}, group {old_group}, to {label}, group {group}"
        click.echo(f"Relabelled {counted(count, 'sniff')} {change}.")
    if tally.unchanged:
        click.echo(f"{counted(tally.unchanged, 'sniff')} had this label and group already.")
    click.echo(folder.next_step())


def _survey(choice: Choice) -> tuple[Method, Counter[str], int]:
    """Tells of bad sniffs. Gives the good ones' method, their count by bin, and the last seq."""
    first: StoredSniff | None = None
    bins, faults = Counter[str](), Counter[str]()
    methods: set[Method] = set()
    last_seq = untrusted = 0
    for each in choice:
        if each.problems:
            faults[each.quality] += 1
            if faults.total() <= MOST_BAD_NAMED:
                click.echo(f"Skipped bad sniff {each.seq}. {' '.join(each.problems)}", err=True)
            continue
        first, last_seq = first or each, each.seq
        bins[each.bin] += 1
        untrusted += not each.clock_trusted
        if (method := each.method(choice.config.top.id)) not in methods:
            methods.add(method)
            if difference := method.difference(first.method(choice.config.top.id)):
                place = f"seq {each.seq}, {choice.local(each.utc_s):%F %T}"
                problem = f"a sniff of {difference} like seq {first.seq}"
                cure = "A model knows one nose and one sample time. Narrow --bin, --from or --to."
                raise InputError(choice.store.path, place, problem, cure)
    if faults.total() > MOST_BAD_NAMED:
        causes = ", ".join(f"{count:,} {kind}" for kind, count in faults.most_common())
        click.echo(f"Skipped {faults.total():,} bad sniffs in all: {causes}.", err=True)
    if first is None:
        cure = "Choose others; `granaryd sniff list` shows their quality."
        raise InputError(choice.store.path, "", "every chosen sniff is bad", cure)
    if untrusted:
        click.echo(f"The time of {counted(untrusted, 'sniff')} {UNTRUSTED}.", err=True)
    return first.method(choice.config.top.id), bins, last_seq


def _entries(choice: Choice, last_seq: int) -> Iterator[Entry]:
    """Without those that the daemon has stored since the survey."""
    for each in choice:
        if each.seq <= last_seq and not each.problems:
            yield choice.store.entry(each, choice.config)
