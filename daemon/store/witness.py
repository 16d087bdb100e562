"""Two small files beside the store. They show that it has lost something, and give back the ledger.

SQLite takes a damaged or missing log for one that ends there, and a missing store for a new one.
"""

import contextlib
import os
import zlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from granaryd.daemon.files.replace import replace_file
from granaryd.daemon.lots.deeds import Entry

MARK_NAME, SPARE_NAME = "store.mark", "spare.json"
MARK_BYTES, SPARE_ROOM_BYTES = 128, 2**15

SEALED_SPARE = tuple[msgspec.Raw, int]  # with its checksum
LayoutRow = tuple[int, str, str]


class Mark(NamedTuple):
    stream: str
    last_seq: int
    entries: int  # with those that the disk refused


class Spare(msgspec.Struct):
    entries: list[Entry] = []
    layouts: list[LayoutRow] = []


def read_mark(state_dir: Path) -> Mark | None:
    with contextlib.suppress(OSError, ValueError):
        text = (state_dir / MARK_NAME).read_bytes()
        mark, crc32 = msgspec.json.decode(text, type=tuple[Mark, int])
        return mark if crc32 == _crc32(mark) else None  # or a power cut has torn it
    return None


def write_mark(state_dir: Path, mark: Mark, must_last: bool) -> bool:
    """In place, so that it works on a full disk. One that a power cut leaves behind is harmless."""
    text = msgspec.json.encode([mark, _crc32(mark)])
    return _overwrite(state_dir / MARK_NAME, text.ljust(MARK_BYTES), must_last)


def read_spare(state_dir: Path) -> Spare:
    with contextlib.suppress(OSError, ValueError):
        spare, crc32 = msgspec.json.decode((state_dir / SPARE_NAME).read_bytes(), type=SEALED_SPARE)
        if crc32 == zlib.crc32(spare):
            return msgspec.json.decode(spare, type=Spare)
    return Spare()


def write_spare(state_dir: Path, spare: Spare) -> bool:
    """It ends in blanks, into which it can still grow on a full disk."""
    if spare == read_spare(state_dir):
        return True
    path, text = state_dir / SPARE_NAME, msgspec.json.encode(spare)
    text = b"[%b,%d]" % (text, zlib.crc32(text))
    with contextlib.suppress(OSError):
        replace_file(path, text + b" " * SPARE_ROOM_BYTES)
        return True
    with contextlib.suppress(OSError):
        if len(text) <= (size_bytes := path.stat().st_size):
            return _overwrite(path, text.ljust(size_bytes), must_last=True)
    return False


def _overwrite(path: Path, content: bytes, must_last: bool) -> bool:
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o644)
        try:
            os.pwrite(descriptor, content, 0)
            if must_last:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
        return True
    return False


def _crc32(mark: Mark) -> int:
    return zlib.crc32(msgspec.json.encode(mark))
