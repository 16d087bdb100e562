"""Where a restore writes. The user and the machine settle that, and never the archive."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.config.state_dir import find_state_dir
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.replace import sync_folder
from granaryd.daemon.paths import exists

OWN_STATE_FOLDER = "state"
FOLDER_MODE = 0o750


class Installation(NamedTuple):
    """The service's own paths."""

    config_path: Path
    state_dir: Path


class Destination(NamedTuple):
    config_path: Path
    state_dir: Path
    service: Installation | None  # if this is the service's config

    @property
    def folder(self) -> Path:
        return self.config_path.parent


def find_destination(
    config_path: Path | None, state_dir: Path | None, service: Installation
) -> Destination:
    config_path = (config_path or service.config_path).absolute()
    if config_path.is_dir():
        config_path /= service.config_path.name
    is_services = config_path.resolve() == service.config_path.resolve()
    if is_services and not (config_path.parent.is_dir() and service.state_dir.is_dir()):
        cure = "Run systemd/install first, or name another place with --config."
        raise InputError(config_path.parent, "", "the service is not installed", cure)
    if state_dir:
        state_dir = state_dir.resolve()
    elif exists(config_path):
        try:
            state_dir = find_state_dir(config_path)
        except InputError as error:
            problem = "does not tell where its state folder is"
            raise InputError(config_path, "", problem, "Use sudo, or add --state-dir.") from error
        if not is_services and _belongs_to(service, state_dir):
            cure = "Leave --config out, or name another folder with --state-dir."
            raise InputError(config_path, "state_dir", "this is the service's state folder", cure)
    usual = service.state_dir if is_services else config_path.with_name(OWN_STATE_FOLDER)
    return Destination(config_path, state_dir or usual, service if is_services else None)


def _belongs_to(service: Installation, state_dir: Path) -> bool:
    """A copy of the service's config, made for a trial, still leads to the service's history."""
    with contextlib.suppress(InputError):
        return find_state_dir(service.config_path).resolve() == state_dir.resolve()
    return False


@contextlib.contextmanager
def made_folders(destination: Destination) -> Iterator[None]:
    """Those that are new are removed again if the restore is refused."""
    made: list[Path] = []
    try:
        made += make_folder(destination.folder)
        made += (new := make_folder(destination.state_dir))
        if destination.service:
            for folder in new:
                give_like(folder, destination.service.state_dir)
        yield
    except BaseException:
        for folder in reversed(made):
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def make_folder(folder: Path) -> list[Path]:
    """Gives the folders that it made, which belong to the owner of the one above."""
    missing = [each for each in (*reversed(folder.parents), folder) if not exists(each)]
    for each in missing:
        each.mkdir(FOLDER_MODE)
        give_like(each, each.parent)
        sync_folder(each.parent)
    return missing


def give_like(path: Path, pattern: Path) -> None:
    if os.geteuid() == 0:
        with contextlib.suppress(PermissionError):  # a memory stick's files have no owners
            owner = pattern.stat()
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
