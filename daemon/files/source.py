"""A table's bytes, which can be read more than once, even from a pipe."""

import io
import os
import tempfile
import weakref
from pathlib import Path
from typing import Any, BinaryIO

from granaryd.daemon.errors import check_limit, read_chunks, reading
from granaryd.daemon.limits import Limit


class Source:
    """A pipe is taken only as far as it is read, so an endless one is refused for its content."""

    def __init__(self, path: Path, limit: Limit, may_wait: bool) -> None:
        self._path = path
        with reading(path):
            self._chunks = None if path.is_file() else read_chunks(path, limit, may_wait)
            if self._chunks:
                self._taken = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as this
                weakref.finalize(self, self._taken.close)
            else:
                check_limit(limit, path.stat().st_size, path)

    def open(self) -> BinaryIO:
        return io.BufferedReader(_Reader(self)) if self._chunks else self._path.open("rb")

    def piped(self, start: int, size: int) -> bytes:
        if self._chunks and start == self._taken.tell():
            self._taken.write(next(self._chunks, b""))
            self._taken.flush()
        return os.pread(self._taken.fileno(), size, start)


class _Reader(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        chunk = self._source.piped(self._position, len(buffer))
        buffer[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)
