"""A backup unpacked and tried beside its destination, with the owners and modes that it needs."""

import contextlib
import os
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from granaryd.daemon.backup.archive import CONFIG, PRIVATE, STATE, STORE, Archive, Working
from granaryd.daemon.backup.carried_config import CarriedConfig
from granaryd.daemon.backup.destination import FOLDER_MODE, Destination, give_like, make_folder
from granaryd.daemon.backup.snapshot import vet_and_mark
from granaryd.daemon.backup.workplace import check_largest_file, check_room, workplace
from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.replace import sync_folder, synced_file
from granaryd.daemon.store.formats import FILE_NAME
from granaryd.daemon.store.owner import as_owner_of

OWNER_AND_GROUP = 0o640
BLOCK_BYTES = 4096
# Three forms of the config, under names that no member of an archive may have.
TRIAL, STAND_IN, FINAL = "...", "....", "....."


class Unpacked(NamedTuple):
    config: Config  # with the destination's paths
    beside: Path  # holds the files that the config names
    state: Path


@contextlib.contextmanager
def unpacked(
    archive: Archive, carried: CarriedConfig, destination: Destination, working: Working
) -> Iterator[Unpacked]:
    files = archive.manifest.files
    with workplace(destination.folder) as beside, workplace(destination.state_dir) as state:
        check_largest_file(state, files[STORE].size_bytes)
        cure = "Make room, for instance by removing old before-restore folders."
        for folder, part in (destination.folder, CONFIG), (destination.state_dir, ""):
            sizes = (each.size_bytes for name, each in files.items() if name.startswith(part))
            check_room(folder, sum(each + BLOCK_BYTES for each in sizes), cure)
        give_like(state, destination.state_dir)
        _share(beside, destination)
        for place in carried.places:
            write_beside(beside / place, archive.chunks(CONFIG + place), destination)
        write_beside(trial := beside / TRIAL, [carried.trial_text().encode()], destination)
        config = _try_config(trial, archive)
        # As its owner, whose links in that folder then lead nowhere that they could not go.
        with as_owner_of(destination.state_dir):
            _unpack_state(archive, state, working)
        config = replace(config, path=destination.config_path, state_dir=destination.state_dir)
        yield Unpacked(config, beside, state)


def write_beside(path: Path, chunks: Iterable[bytes], destination: Destination) -> None:
    make_folder_beside(path.parent, destination)
    with synced_file(path, PRIVATE) as file:
        file.writelines(chunks)
        _share(path, destination)


def make_folder_beside(folder: Path, destination: Destination) -> None:
    for each in make_folder(folder):
        _share(each, destination)


def _share(path: Path, destination: Destination) -> None:
    """It is the config folder's owner's. A daemon of another user reads it through its group."""
    owner, daemon = destination.folder.stat(), destination.state_dir.stat()
    give_like(path, destination.folder)
    if owner.st_uid != daemon.st_uid:
        os.chown(path, -1, daemon.st_gid)
        path.chmod(FOLDER_MODE | stat.S_ISGID if path.is_dir() else OWNER_AND_GROUP)


def _try_config(trial: Path, archive: Archive) -> Config:
    try:
        return load_config(trial, allow_unmapped=True)
    except InputError as error:
        told = str(error).replace(str(trial), "config").replace(f"{trial.parent}/", "")
        problem = f"its config cannot be used here ({told})"
        cure = f"It was made by granaryd {archive.manifest.granaryd_version}."
        raise InputError(archive.path, "", problem, cure) from error


def _unpack_state(archive: Archive, state: Path, working: Working) -> None:
    with working("Unpacking", archive.chunk_count()) as advance:
        for name in (each for each in archive.manifest.files if each.startswith(STATE)):
            make_folder((path := state / name.removeprefix(STATE)).parent)
            with synced_file(path, OWNER_AND_GROUP) as file:
                for chunk in archive.chunks(name):
                    file.write(chunk)
                    advance()
    try:
        with working("Checking the store", None):
            vet_and_mark(state / FILE_NAME, archive.manifest.time.timestamp(), archive.path)
    except sqlite3.Error as error:
        raise archive.damaged(STORE, str(error)) from error
    for path in state / FILE_NAME, *state.glob("**/"):
        sync_folder(path)
