"""`granaryd backup` and `granaryd restore`"""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from granaryd.cli.common import (
    DEFAULT_CONFIG,
    PATH,
    config_option,
    force_option,
    json_option,
    on_stop_signal,
    optional_config_option,
    print_json,
    rooted,
)
from granaryd.cli.progress import working
from granaryd.daemon.words import counted

if TYPE_CHECKING:
    from granaryd.daemon.backup.archive import Manifest
    from granaryd.daemon.backup.destination import Destination
    from granaryd.daemon.backup.restoring import Restored

file_argument = click.argument("file", type=PATH)


@click.command()
@file_argument
@force_option
@config_option
@json_option
def backup(file: Path, force: bool, config_path: Path, as_json: bool) -> None:
    """Save the config, models and history as one ZIP file. The daemon may run on.

    If FILE is a folder, the backup goes there, named for the id and the time.

    Example: sudo granaryd backup /mnt/stick/depot.zip
    """
    from granaryd.daemon.backup.making import make_backup
    from granaryd.daemon.backup.outcome import outcome_noted
    from granaryd.daemon.backup.workplace import size_words
    from granaryd.daemon.config.state_dir import find_state_dir

    on_stop_signal(_abort)
    with outcome_noted(find_state_dir(config_path), is_watched=sys.stderr.isatty()):
        made = make_backup(config_path, file, force, working)
    size_bytes = made.path.stat().st_size
    lines = [f"Wrote and checked {made.path}, {size_words(size_bytes)}: {_words(made.manifest)}."]
    lines.append(
        "It holds the site's passwords and keys, so only its owner may read it (mode 0600)."
        if made.is_private
        else "It holds the site's passwords and keys, and this disk lets anyone read it. Guard it."
    )
    if made.credentials:
        lines.append(f"It lacks systemd's credentials: {', '.join(made.credentials)}. Keep a copy.")
    if made.is_beside_store:
        lines.append("It lies on the same disk as the store, and would die with it. Copy it away.")
    facts = {"size_bytes": size_bytes, "private": made.is_private}
    _tell(lines, _facts(made.path, made.manifest) | facts if as_json else None)


@click.command()
@file_argument
@click.option("--check", "only_check", is_flag=True, help="Only read it through, writing nothing.")
@click.option("--force", is_flag=True, help="Set aside the config and history that are there.")
@click.option("--trust-drivers", is_flag=True, help="Allow the backup's own Python drivers to run.")
@click.option(
    "--state-dir",
    type=PATH,
    metavar="FOLDER",
    help="Where the history goes.  [default: that of the config that is there; else the "
    "service's, or state/ beside any other config]",
)
@optional_config_option
@json_option
def restore(
    file: Path,
    only_check: bool,
    force: bool,
    trust_drivers: bool,
    state_dir: Path | None,
    config_path: Path | None,
    as_json: bool,
) -> None:
    """Put a backup's config, models and history in place.

    Everything is checked first, and nothing is deleted. A running service is stopped for the
    switch and started again. No bin is then pumped until you confirm that it is not under
    fumigation. To try a backup, give --config a path in a new folder.

    Example: sudo granaryd restore /mnt/stick/depot.zip
    """
    from granaryd.daemon.backup.archive import open_archive
    from granaryd.daemon.backup.destination import Installation, find_destination
    from granaryd.daemon.backup.restoring import Consent, restore_backup
    from granaryd.daemon.config.schema import DEFAULT_STATE_DIR

    on_stop_signal(_abort)
    with open_archive(file) as archive:
        facts, words = _facts(file, archive.manifest), _words(archive.manifest)
        if only_check:
            archive.verify(working)
            _tell([f"{file} is whole: {words}."], facts if as_json else None)
            return
        service = Installation(rooted(DEFAULT_CONFIG), rooted(DEFAULT_STATE_DIR))
        destination = find_destination(config_path, state_dir, service)
        done = restore_backup(archive, destination, Consent(force, trust_drivers), working)
    facts |= {
        "config": str(destination.config_path),
        "state_dir": str(destination.state_dir),
        "stream": done.stream,
        "held_bins": done.held_bins,
        "set_aside": list(map(str, done.set_aside)),
        "moved": {".".join(each.key): each.place for each in done.moved},
        "service_restarted": done.is_service_restarted,
    }
    lines = [f"Restored {words}.", *_changes(done, destination), "", "Next:"]
    steps = _steps(done, destination, archive.manifest.id)
    lines += [f"  {number}. {step}" for number, step in enumerate(steps, 1)]
    _tell(lines, facts if as_json else None)


def _changes(done: Restored, destination: Destination) -> list[str]:
    lines = [
        f"The config is {destination.config_path}, and the history in {destination.state_dir}."
    ]
    if destination.folder / done.earlier_state_dir != destination.state_dir:
        lines.append(f"Its state_dir was {done.earlier_state_dir}, and has been changed to match.")
    for key, written, place in done.moved:
        lines.append(f"{'.'.join(key)} was {written}, and now names the backup's copy, {place}.")
    if done.set_aside:
        lines.append(f"What was there is kept in {' and '.join(map(str, done.set_aside))}.")
    if done.sealed_bins:
        lines.append(f"Still UNDER FUMIGATION: {', '.join(done.sealed_bins)}.")
    if done.is_service_restarted:
        lines.append("The service was stopped for the switch, and runs again.")
    return lines


def _steps(done: Restored, destination: Destination, site_id: str) -> list[str]:
    def command(words: str) -> str:
        if destination.service:
            return f"sudo granaryd {words}"
        return f"granaryd {words} --config {shlex.quote(str(destination.config_path))}"

    steps = [
        f"Make sure that no other Pi runs as {site_id}. Two with one id push each other off the "
        "broker, and overwrite each other's alerts.",
    ]
    if done.credentials:
        steps.append(f"Give the service its systemd credentials: {', '.join(done.credentials)}.")
    steps.append(f"Try the devices and the broker: {command('check')}")
    if not done.is_service_restarted:
        start = "sudo systemctl start granaryd" if destination.service else command("run")
        steps.append(f"Start the daemon: {start}")
    steps.append("Enter again the lots, results and fumigations that came after the backup.")
    if done.held_bins:
        confirmations = "".join(
            f"\n       {command(f'fumigation none {b}')}" for b in done.held_bins
        )
        steps.append(
            f"No pump runs until you confirm, for each bin that is free of gas:{confirmations}"
        )
    return steps


def _words(manifest: Manifest) -> str:
    files = counted(len(manifest.files), "file")
    return f"{manifest.id} as of {manifest.time:%Y-%m-%d %H:%M} UTC, in {files}"


def _facts(path: Path, manifest: Manifest) -> dict[str, Any]:
    import msgspec

    told: dict[str, Any] = msgspec.to_builtins(manifest)
    return {"file": str(path), "file_count": len(told.pop("files"))} | told


def _tell(lines: list[str], facts: dict[str, Any] | None) -> None:
    click.echo("\n".join(lines), err=facts is not None)
    if facts is not None:
        print_json(facts)


def _abort() -> None:
    """Unlike the signal itself, this removes the drafts and starts the service again."""
    raise click.Abort
