"""Restoring a backup. All is unpacked and checked first, while the daemon still watches."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.backup import switching
from granaryd.daemon.backup.archive import Archive, Working
from granaryd.daemon.backup.carried_config import CarriedConfig
from granaryd.daemon.backup.destination import Destination, made_folders
from granaryd.daemon.backup.named_files import NamedFile
from granaryd.daemon.backup.running_service import must_stop_service, service_stopped
from granaryd.daemon.backup.unpacking import (
    FINAL,
    STAND_IN,
    Unpacked,
    make_folder_beside,
    unpacked,
    write_beside,
)
from granaryd.daemon.clock import Clock
from granaryd.daemon.config.crops import own_crops
from granaryd.daemon.config.strict import UNFINISHED
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.deeds import Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.records import Update
from granaryd.daemon.state_lock import lock_state_dir, lock_store
from granaryd.daemon.store.owner import as_owner_of
from granaryd.daemon.store.reader import read_past
from granaryd.daemon.store.writer import Store

SERVICE_UMASK = 0o027
BY_RESTORE = "the restore"


class Consent(NamedTuple):
    to_replace: bool
    to_run_drivers: bool


class Restored(NamedTuple):
    stream: str
    held_bins: list[str]
    sealed_bins: list[str]
    set_aside: list[Path]
    moved: list[NamedFile]  # the config now names the backup's copies of these
    earlier_state_dir: str  # as the backup's config gave it
    credentials: list[str]
    is_service_restarted: bool


def restore_backup(
    archive: Archive, destination: Destination, consent: Consent, working: Working
) -> Restored:
    carried = CarriedConfig(archive)
    _check_places(carried.places, destination)
    _check_consent(archive, carried, destination, consent)
    with (
        _service_umask(),
        _explained(destination),
        made_folders(destination),
        unpacked(archive, carried, destination, working) as new,
    ):
        with as_owner_of(destination.state_dir):
            elsewhere = carried.named_elsewhere(destination.folder)
            left = [each for each in elsewhere if carried.is_still_there(each, destination.folder)]
        moved = [each for each in elsewhere if each not in left]
        places = carried.places - {each.place for each in left}
        stand_in = switching.stand_in_text(destination, archive.path)
        for name, text in (STAND_IN, stand_in), (FINAL, carried.text_for(destination, moved)):
            write_beside(new.beside / name, [text.encode()], destination)
        must_stop = must_stop_service(destination.state_dir, bool(destination.service))
        with service_stopped() if must_stop else contextlib.nullcontext():
            stream, ledger, set_aside = _switch(new, destination, places)
    return Restored(
        stream,
        list(ledger.doubts),
        list(ledger.sealed()),
        set_aside,
        moved,
        carried.state_dir,
        carried.credentials,
        must_stop,
    )


def _switch(
    new: Unpacked, destination: Destination, places: set[str]
) -> tuple[str, Ledger, list[Path]]:
    with lock_state_dir(new.config), lock_store(destination.state_dir, may_wait=True):
        seals = _running_fumigations(destination.state_dir)
        set_aside = switching.set_aside(destination, places, new.beside / STAND_IN)
        for place in sorted(places):
            make_folder_beside((destination.folder / place).parent, destination)
            switching.move(new.beside / place, destination.folder / place)
        for path in sorted(new.state.iterdir()):
            switching.move(path, destination.state_dir / path.name)
        # This gives the copy its new stream, and holds the pumps.
        with as_owner_of(destination.state_dir), contextlib.closing(Store(new.config)) as store:
            ledger = Ledger(store.entries())
            now = Clock().kept_now(store.memory())
            store.commit(Update(entries=ledger.numbered(seals, now, BY_RESTORE)))
            if store.failure:
                raise OSError(0, store.failure)
            stream, ledger = store.stream, Ledger(store.entries())
        switching.move(new.beside / FINAL, destination.config_path)
    return stream, ledger, set_aside


def _running_fumigations(state_dir: Path) -> list[Seal]:
    """Those of the store that is replaced go on, whatever the backup knows."""
    with contextlib.suppress(InputError), as_owner_of(state_dir):
        return [
            Seal(bin=name, at_s=each.started_s, days=(each.planned_end_s - each.started_s) / DAY_S)
            for name, each in Ledger(read_past(state_dir).entries).sealed().items()
        ]
    return []


def _check_places(places: set[str], destination: Destination) -> None:
    folder, state_dir = destination.folder.resolve(), destination.state_dir.resolve()
    config_path = folder / destination.config_path.name

    def is_taken(path: Path) -> bool:
        is_state = path.parent == state_dir and any(map(path.match, switching.REPLACED_STATE))
        return is_state or path == config_path

    crops = (str(each.relative_to(folder)) for each in own_crops(folder))
    for place in sorted({*places, *crops}):
        path = (folder / place).parent.resolve() / Path(place).name
        if not path.is_relative_to(folder):
            problem = f"a link would take it out of {folder}, to {path}"
            raise InputError(folder / place, "", problem, "Put a plain folder in the link's place.")
        if (
            path.is_dir()
            or any(each.is_file() for each in path.parents)
            or state_dir.is_relative_to(path)
            or any(is_taken(each) for each in (path, *path.parents))
            or switching.ASIDE.fullmatch(Path(place).parts[0])
        ):
            cure = "Move that away, or restore with another --config or --state-dir."
            raise InputError(path, "", "the backup's file would clash with what is there", cure)


def _check_consent(
    archive: Archive, carried: CarriedConfig, destination: Destination, consent: Consent
) -> None:
    beside, state = switching.in_the_way(
        destination, [*carried.places, destination.config_path.name]
    )
    is_agreed = consent.to_replace or switching.is_unfinished(destination.config_path)
    if (beside or state) and not is_agreed:
        made = f"{archive.manifest.id} from {archive.manifest.time:%Y-%m-%d %H:%M} UTC"
        parts = {
            f"files in {destination.folder}": beside,
            f"the history in {destination.state_dir}": state,
        }
        problem = f"the backup of {made} would replace {' and '.join(filter(parts.get, parts))}"
        cure = "Add --force to set them aside, or name a new place with --config."
        raise InputError(archive.path, "", problem, cure)
    if carried.drivers() and not consent.to_run_drivers:
        problem = f"holds drivers in Python, which would be run: {', '.join(carried.drivers())}"
        cure = "If they are your own and nobody could alter the backup, add --trust-drivers."
        raise InputError(archive.path, "", problem, cure)


@contextlib.contextmanager
def _service_umask() -> Iterator[None]:
    earlier = os.umask(SERVICE_UMASK)
    try:
        yield
    finally:
        os.umask(earlier)


@contextlib.contextmanager
def _explained(destination: Destination) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_half_done = switching.is_unfinished(destination.config_path)
        cure = f"{UNFINISHED}." if is_half_done else "Nothing was replaced."
        cure += " Check the disk and the permissions, and run this again."
        path = error.filename or destination.state_dir
        raise InputError(path, "", f"cannot be written ({error.strerror})", cure) from error
