"""One daemon to a state folder, and one writer to a store.

The locks are on the folder itself. So they need no room or right to write, hold under any of its
names, and cannot be deleted.
"""

import contextlib
import errno
import fcntl
import logging
import os
import random
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError
from granaryd.daemon.notify import watchdog_s
from granaryd.daemon.paths import exists
from granaryd.daemon.store.formats import FILE_NAME
from granaryd.daemon.store.owner import make_state_dir

# A folder takes one flock, and shared locks on bytes. A holder marks a byte and looks for others.
WIRE_BYTE, STORE_BYTE = 0, 1
FLOCK = struct.Struct("hhqqi0q")
RETRY_S = 0.1
WIRE_WAIT_PERIODS = 0.5  # of the watchdog; longer than a wire process may take to shut down

log = logging.getLogger(__name__)


@contextlib.contextmanager
def lock_state_dir(config: Config) -> Iterator[int]:
    """Gives the descriptor of a second lock, for the wire process to hold until it ends."""
    with contextlib.ExitStack() as files:
        folder = config.state_dir
        try:
            make_state_dir(folder, config.path)
            _check_permission(folder)
            wire_lock = _open(folder, files)
            for folder in {config.state_dir.resolve(), _store_folder(config.state_dir)}:
                fcntl.flock(_open(folder, files), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            problem = f"another daemon, `map`, `check` or `sniff record` is using {folder}"
            raise InputError(config.path, "state_dir", problem, "Stop it first.") from None
        except OSError as error:
            problem = f"cannot write in {folder} ({error.strerror})"
            cure = "Name a folder that this user may write in."
            raise InputError(config.path, "state_dir", problem, cure) from error
        _take_wire(wire_lock)
        yield wire_lock


@contextlib.contextmanager
def lock_store(state_dir: Path, may_wait: bool) -> Iterator[None]:
    """One writer at a time. Unless it may wait, it raises BlockingIOError if there is another."""
    state_dir.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as files:
        lock, has_waited = _open(_store_folder(state_dir), files), False
        while not _mark_alone(lock, STORE_BYTE):
            if not may_wait:
                raise BlockingIOError(errno.EAGAIN, "another program holds the store")
            if not has_waited:
                log.info("Waiting for another program that holds the store.")
            has_waited = True
            time.sleep(random.uniform(0, RETRY_S))  # two that ask at once both step back
        yield


def is_wire_held(state_dir: Path) -> bool:
    """By a daemon, or by a command that drives the devices itself."""
    with contextlib.ExitStack() as files:
        return _is_marked(_open(state_dir, files), WIRE_BYTE)


def _take_wire(lock: int) -> None:
    """A killed daemon's wire process may still be switching the outputs off."""
    _control(lock, fcntl.F_OFD_SETLK, fcntl.F_RDLCK, WIRE_BYTE)
    give_up_s = time.monotonic() + WIRE_WAIT_PERIODS * watchdog_s()
    while _is_marked(lock, WIRE_BYTE):
        if time.monotonic() > give_up_s:
            log.error(
                "An earlier wire process does not end, and the ports that it holds stay down. "
                "Kill it (granaryd.daemon.wire), or else reboot."
            )
            return
        time.sleep(RETRY_S)


def _check_permission(state_dir: Path) -> None:
    """A read-only disk is a fault to ride out. A folder of someone else's is a mistake."""
    is_read_only = os.statvfs(state_dir).f_flag & os.ST_RDONLY
    if not (is_read_only or os.access(state_dir, os.W_OK) or exists(state_dir / FILE_NAME)):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def _store_folder(state_dir: Path) -> Path:
    """Another one, if the store is a link."""
    return Path(os.path.realpath(state_dir / FILE_NAME)).parent


def _open(folder: Path, files: contextlib.ExitStack) -> int:
    files.callback(os.close, descriptor := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
    return descriptor


def _mark_alone(lock: int, byte: int) -> bool:
    _control(lock, fcntl.F_OFD_SETLK, fcntl.F_RDLCK, byte)
    if is_shared := _is_marked(lock, byte):
        _control(lock, fcntl.F_OFD_SETLK, fcntl.F_UNLCK, byte)
    return not is_shared


def _is_marked(lock: int, byte: int) -> bool:
    """By another."""
    return _control(lock, fcntl.F_OFD_GETLK, fcntl.F_WRLCK, byte) != fcntl.F_UNLCK


def _control(lock: int, command: int, kind: int, byte: int) -> int:
    answer = fcntl.fcntl(lock, command, FLOCK.pack(kind, os.SEEK_SET, byte, 1, 0))
    return int(FLOCK.unpack(answer)[0])
