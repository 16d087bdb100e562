"""Making a backup. It takes its name only when it is whole, on the disk and read back."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.backup.archive import (
    STATE_FOLDERS,
    Manifest,
    Working,
    chunks_in,
    open_archive,
)
from granaryd.daemon.backup.contents import config_files, state_files
from granaryd.daemon.backup.named_files import credentials
from granaryd.daemon.backup.packing import write_archive
from granaryd.daemon.backup.snapshot import LiveStore, vet_and_mark
from granaryd.daemon.backup.workplace import check_largest_file, check_room, workplace
from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.schema import Config
from granaryd.daemon.config.strict import read_toml
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.replace import sync_folder
from granaryd.daemon.paths import exists
from granaryd.daemon.store.connections import is_damage
from granaryd.daemon.store.formats import FILE_NAME

NOTHING_WRITTEN = "No backup was written, and earlier ones are untouched."


class Made(NamedTuple):
    path: Path
    manifest: Manifest
    is_private: bool  # FAT has no permissions
    is_beside_store: bool
    credentials: list[str]  # left out


def make_backup(config_path: Path, target: Path, may_replace: bool, working: Working) -> Made:
    config = load_config(config_path, allow_unmapped=True)
    now = datetime.now(UTC).replace(microsecond=0)
    if target.is_dir():
        target /= f"granaryd-{config.top.id}-{now.astimezone(config.zone):%Y-%m-%d-%H%M%S}.zip"
    files = config_files(config.path) | state_files(config.state_dir)
    _check_target(target := target.resolve(), may_replace, config, files)
    if not exists((store := LiveStore(config.state_dir)).path):
        cure = "Start the daemon once. If it has run before, check state_dir and its disk."
        raise InputError(store.path, "", "there is no store to back up", cure)
    with workplace(target.parent) as work, _explained(store.path, target):
        store.check_witnesses()
        store_bytes = store.size_bytes()
        check_largest_file(work, store_bytes)
        # The copy of the store lies beside the archive, which at worst is as large again.
        needed_bytes = 2 * store_bytes + sum(path.stat().st_size for path in files.values())
        check_room(target.parent, needed_bytes, "Make room, or use a larger disk.")
        with working("Copying the store", chunks_in(store_bytes)) as advance:
            store.copy_to(copy := work / FILE_NAME, advance)
        with working("Checking the store", None):
            vet_and_mark(copy, now.timestamp(), store.path)
        with working("Packing", chunks_in(store_bytes) + len(files)) as advance:
            manifest = write_archive(draft := work / "backup.zip", config, now, copy, advance)
        copy.unlink()
        with open_archive(draft) as archive:
            archive.verify(working)
        _give_to_sudo_user(draft)
        _check_target(target, may_replace, config, files)  # it may have come meanwhile
        draft.replace(target)
    sync_folder(target.parent)  # last of all, since the stick is pulled next
    made = target.stat()
    is_private, is_beside_store = not made.st_mode & 0o077, made.st_dev == store.path.stat().st_dev
    return Made(target, manifest, is_private, is_beside_store, credentials(read_toml(config.path)))


def _check_target(target: Path, may_replace: bool, config: Config, files: dict[str, Path]) -> None:
    state_dir = config.state_dir.resolve()
    if any(target.is_relative_to(state_dir / each) for each in STATE_FOLDERS):
        raise InputError(target, "", "lies in what is backed up", "Name another folder.")
    if not exists(target):
        return
    is_needed = target.parent == state_dir or any(map(target.samefile, files.values()))
    if not target.is_file() or (is_needed and not _is_backup(target)):
        raise InputError(target, "", "is a device, or a file of the daemon's", "Name a new file.")
    if not may_replace:
        raise InputError(target, "", "exists", "Name a new file, or add --force to replace it.")


def _is_backup(path: Path) -> bool:
    with contextlib.suppress(InputError), open_archive(path):
        return True
    return False


def _give_to_sudo_user(path: Path) -> None:
    """So that they can fetch it with scp. A folder's owner might be anybody."""
    if os.geteuid() == 0 and "SUDO_UID" in os.environ:
        with contextlib.suppress(PermissionError):  # a memory stick's files have no owners
            os.chown(path, int(os.environ["SUDO_UID"]), -1, follow_symlinks=False)


@contextlib.contextmanager
def _explained(store: Path, target: Path) -> Iterator[None]:
    disk_cure = f"{NOTHING_WRITTEN} Check both disks and their free room, and try again."
    try:
        yield
    except sqlite3.Error as error:
        if not is_damage(error):
            problem = f"cannot be copied to {target.parent} ({error})"
            raise InputError(store, "", problem, disk_cure) from error
        cure = f"{NOTHING_WRITTEN} Restart the daemon, which saves what it can, or restore one."
        raise InputError(store, "", f"is damaged ({error})", cure) from error
    except OSError as error:
        if error.filename and not Path(error.filename).is_relative_to(target.parent):
            raise
        raise InputError(target, "", f"cannot be written ({error.strerror})", disk_cure) from error
