"""The renames that put a restore in place.

They cannot be one step, so a stand-in takes the config's place first and the real one comes last.
No daemon starts on the stand-in, and a second restore goes on from it.
"""

import contextlib
import json
import re
import shlex
import stat
from collections.abc import Iterable
from pathlib import Path

from granaryd.daemon.backup.archive import STATE_FOLDERS
from granaryd.daemon.backup.destination import Destination, give_like, make_folder
from granaryd.daemon.config.crops import own_crops
from granaryd.daemon.config.strict import UNFINISHED
from granaryd.daemon.files.replace import sync_folder, synced_file
from granaryd.daemon.paths import exists, is_listed, listed
from granaryd.daemon.store.formats import FILE_NAME
from granaryd.daemon.store.salvage import READY
from granaryd.daemon.store.witness import MARK_NAME, SPARE_NAME

ASIDE = re.compile(r"before-restore-([0-9]+)(\.part)?")
# A salvage that is ready would take the restored store's place at the next start.
REPLACED_STATE = (f"{FILE_NAME}*", f"{READY}*", *STATE_FOLDERS, SPARE_NAME, MARK_NAME)


def stand_in_text(destination: Destination, archive: Path) -> str:
    """The error for its unknown key is the cure. `granaryd off` still finds the state folder."""
    command = shlex.join(["granaryd", "restore", str(archive.absolute())])
    command += (
        "" if destination.service else f" --config {shlex.quote(str(destination.config_path))}"
    )
    key, state_dir = (
        json.dumps(each, ensure_ascii=False)
        for each in (f"{UNFINISHED}. Finish it with `{command}`", str(destination.state_dir))
    )
    return f"{key} = true\nstate_dir = {state_dir}\n"


def is_unfinished(config_path: Path) -> bool:
    with contextlib.suppress(FileNotFoundError), config_path.open("rb") as file:
        return file.read(len(UNFINISHED) + 1) == f'"{UNFINISHED}'.encode()
    return False


def in_the_way(destination: Destination, places: Iterable[str]) -> tuple[list[Path], list[Path]]:
    """Beside the config, and in the state folder."""
    folder = destination.folder
    beside = {*(folder / each for each in places), *own_crops(folder)}
    found = listed(destination.state_dir)
    state = [each for pattern in REPLACED_STATE for each in found if each.match(pattern)]
    return sorted(filter(is_listed, beside)), state


def set_aside(destination: Destination, places: Iterable[str], stand_in: Path) -> list[Path]:
    """Gives the folders that now hold what was there."""
    config_path, state_dir = destination.config_path, destination.state_dir
    is_resumed = is_unfinished(config_path)
    asides = {each: _aside(each, is_resumed) for each in (destination.folder, state_dir)}
    if exists(config_path) and not is_resumed:
        make_folder(aside := asides[destination.folder])
        with synced_file(aside / config_path.name, config_path.stat().st_mode & 0o777) as copy:
            copy.write(config_path.read_bytes())
            give_like(aside / config_path.name, config_path)
        sync_folder(aside)
    move(stand_in, config_path)
    beside, state = in_the_way(destination, places)
    for folder, paths in (destination.folder, beside), (state_dir, state):
        for path in paths:
            move(path, asides[folder] / path.relative_to(folder))
    filled = [each for each in asides.values() if exists(each)]
    for aside in filled:
        move(aside, aside.with_suffix(""))
    return [each.with_suffix("") for each in filled]


def move(path: Path, target: Path) -> None:
    """Each is on the disk before the next, so a power cut leaves what a kill would."""
    make_folder(target.parent)
    path.rename(target)
    for folder in {target.parent, path.parent}:
        sync_folder(folder)


def _aside(folder: Path, is_resumed: bool) -> Path:
    """It ends in .part until it is whole, so that a store is never parted from its log."""
    found = filter(None, (ASIDE.fullmatch(each.name) for each in folder.iterdir()))
    number = max((int(each[1]) for each in found), default=0)
    last = folder / f"before-restore-{number}.part"
    if is_resumed and is_listed(last) and stat.S_ISDIR(last.lstat().st_mode):
        return last
    return folder / f"before-restore-{number + 1}.part"
