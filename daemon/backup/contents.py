"""What goes into a backup besides the store, by its name there."""

import stat
from collections.abc import Iterator
from pathlib import Path

from granaryd.daemon.backup.archive import CONFIG, STATE, STATE_FOLDERS, config_member, is_fit_name
from granaryd.daemon.backup.named_files import named_files
from granaryd.daemon.config.crops import own_crops
from granaryd.daemon.config.strict import read_toml
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.replace import DRAFT_PATTERN
from granaryd.daemon.paths import is_listed


def config_files(config_path: Path) -> dict[str, Path]:
    folder = config_path.parent
    files = {config_member(config_path): config_path}
    files |= {f"{CONFIG}{each.relative_to(folder)}": each for each in own_crops(folder)}
    for key, written, place in named_files(read_toml(config_path), folder):
        if not (folder / written).is_file():
            cure = "Put the file back, or take the key out."
            # Never the value, which may be a password that was typed in place of its file.
            raise InputError(config_path, ".".join(key), "there is no such file", cure)
        files[CONFIG + place] = folder / written
    for name, path in files.items():
        _check_name(name, path)
    return files


def state_files(state_dir: Path) -> dict[str, Path]:
    files = {}
    for folder in STATE_FOLDERS:
        for path in _files_in(state_dir / folder) if is_listed(state_dir / folder) else ():
            _check_name(name := f"{STATE}{path.relative_to(state_dir)}", path)
            files[name] = path
    return files


def _files_in(path: Path) -> Iterator[Path]:
    """Root must not follow a link that the service's user could have made."""
    mode = path.lstat().st_mode
    if stat.S_ISDIR(mode):
        for each in sorted(path.iterdir()):
            if not each.match(DRAFT_PATTERN):
                yield from _files_in(each)
    elif stat.S_ISREG(mode):
        yield path
    else:
        cure = "A backup follows no link in the state folder. Put a copy in its place."
        raise InputError(path, "", "is not a plain file or folder", cure)


def _check_name(name: str, path: Path) -> None:
    if not is_fit_name(name):
        raise InputError(ascii(str(path)), "", "no archive can hold this name", "Rename it.")
