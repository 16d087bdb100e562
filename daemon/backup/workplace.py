"""Room to work in, on the disk that the result is meant for."""

import contextlib
import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from granaryd.daemon.errors import InputError

PREFIX = ".granaryd-work-"
SPARE_BYTES = 20 * 10**6  # the daemon may be writing to the same disk


@contextlib.contextmanager
def workplace(parent: Path) -> Iterator[Path]:
    """A private folder that is removed afterwards. So is any that a killed command has left."""
    for left in parent.glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError), _held(left):
            shutil.rmtree(left)
    try:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    except OSError as error:
        cure = "Check that its disk is mounted and may be written, or use sudo."
        raise InputError(parent, "", f"cannot be written in ({error.strerror})", cure) from error
    with _held(folder):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def check_room(folder: Path, needed_bytes: int, cure: str) -> None:
    free_bytes, needed_bytes = shutil.disk_usage(folder).free, needed_bytes + SPARE_BYTES
    if free_bytes < needed_bytes:
        problem = f"has {size_words(free_bytes)} free, and this needs {size_words(needed_bytes)}"
        raise InputError(folder, "", problem, cure)


def check_largest_file(work: Path, size_bytes: int) -> None:
    """The kernel refuses to seek past the largest file that a disk can hold."""
    with tempfile.TemporaryFile(dir=work) as probe:
        try:
            probe.seek(size_bytes)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            problem = f"cannot hold a file of {size_words(size_bytes)}, as FAT holds none over 4 GB"
            cure = "Use a disk that is formatted as exFAT or ext4."
            raise InputError(work.parent, "", problem, cure) from error


def size_words(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.{2 if size_bytes < 1e7 else 0}f} MB"


@contextlib.contextmanager
def _held(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
