"""Writing a file so that a power cut leaves the old content or the new."""

import contextlib
import errno
import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

DRAFT_PATTERN = ".granaryd-*.part"


def replace_file(path: Path, content: bytes) -> None:
    """An existing file keeps its permissions, and its owner if we may set that."""
    # Always the same draft for a file, so that those which kills leave do not pile up.
    with (
        drafted(path, f"{zlib.crc32(os.fsencode(path.name)):08x}") as draft,
        synced_file(draft) as file,
    ):
        with contextlib.suppress(FileNotFoundError, PermissionError):
            earlier = path.stat()
            os.fchmod(file.fileno(), earlier.st_mode & 0o777)
            os.fchown(file.fileno(), earlier.st_uid, earlier.st_gid)
        file.write(content)


@contextlib.contextmanager
def drafted(path: Path, tag: str) -> Iterator[Path]:
    """Gives a free name. The file or folder made there takes the place of `path`, or is removed."""
    draft = path.with_name(DRAFT_PATTERN.replace("*", tag))
    try:
        draft.unlink(missing_ok=True)
        yield draft
        draft.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def synced_file(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file, whose content is on the disk when the block ends."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Until then, a power cut can undo a rename in it."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # A drop box may not be read, and some network disks sync no folder.
        if error.errno not in (errno.EACCES, errno.EINVAL):
            raise
