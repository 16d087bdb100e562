"""A backup's file: a ZIP archive with a manifest. Nothing in one is believed unchecked."""

import contextlib
import hashlib
import io
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
from msgspec import Meta, Struct

from granaryd.daemon.errors import InputError
from granaryd.daemon.store.formats import FILE_NAME, check_format
from granaryd.drivers.keys import Name

ARCHIVE_FORMAT = 1
MANIFEST = "manifest.json"
CONFIG, STATE = "config/", "state/"
STORE = STATE + FILE_NAME
STATE_FOLDERS = ("models", "sniffs")
MOST_FILES = 100_000
MOST_UNPACKED_BYTES = 100 * 10**9
MOST_BYTES_IN_MEMORY = 32 * 10**6  # the list of members, the manifest, or a file of the config
LONGEST_NAME_BYTES, MOST_LEVELS = 255, 32
CHUNK_BYTES = 2**20
PRIVATE = 0o600
# What zipfile raises for a file that has been cut or altered.
ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError

Advance = Callable[[], None]  # called for each chunk
Working = Callable[[str, int | None], contextlib.AbstractContextManager[Advance]]


class Member(Struct, frozen=True):
    size_bytes: Annotated[int, Meta(ge=0)]
    sha256: str


class _Formats(Struct, frozen=True):
    """What every version's manifest has."""

    archive_format: int
    store_format: int


class Manifest(_Formats, frozen=True):
    granaryd_version: str
    id: Name
    time: Annotated[datetime, Meta(tz=True)]
    config_path: Annotated[str, Meta(pattern=r"^/[^\x00]*[^\x00/]\Z")]
    files: dict[str, Member]


def is_fit_name(name: str) -> bool:
    """A plain relative path, in one of the places that a backup has."""
    parts = name.split("/")
    places = CONFIG, *(f"{STATE}{folder}/" for folder in STATE_FOLDERS)
    return (
        (name == STORE or name.startswith(places))
        and len(parts) <= MOST_LEVELS
        and not any(each < " " or "\ud800" <= each <= "\udfff" for each in name)
        and all(each.strip(".") and len(each.encode()) <= LONGEST_NAME_BYTES for each in parts)
    )


def chunks_in(size_bytes: int) -> int:
    return -(-size_bytes // CHUNK_BYTES)


class Archive:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        with self._explained(""):
            self._zip = zipfile.ZipFile(file)
        self.manifest = self._read_manifest()
        self._check_members()

    def chunks(self, name: str) -> Iterator[bytes]:
        """It raises at the end if the checksum differs."""
        digest = hashlib.sha256()
        with self._explained(name), self._zip.open(name) as packed:
            while chunk := packed.read(CHUNK_BYTES):
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != self.manifest.files[name].sha256:
            raise self.damaged(name, "its checksum differs")

    def verify(self, working: Working) -> None:
        with working("Checking", self.chunk_count()) as advance:
            for name in self.manifest.files:
                for _ in self.chunks(name):
                    advance()

    def chunk_count(self) -> int:
        return sum(chunks_in(each.size_bytes) for each in self.manifest.files.values())

    def damaged(self, place: str, sign: str) -> InputError:
        problem = f"is cut short, altered or no backup of granaryd ({sign})"
        place = place if place.isprintable() else ascii(place)
        return InputError(self.path, place, problem, "Copy it again, or use another backup.")

    def _read_manifest(self) -> Manifest:
        members = self._zip.infolist()
        # Other methods are unpacked with no bound on memory.
        if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise self.damaged("", "an unknown compression")
        if MANIFEST not in self._zip.namelist():
            raise self.damaged("", f"no {MANIFEST}")
        with self._explained(MANIFEST), self._zip.open(MANIFEST) as packed:
            text = packed.read(MOST_BYTES_IN_MEMORY)
            formats = msgspec.json.decode(text, type=_Formats)
            if formats.archive_format > ARCHIVE_FORMAT:
                problem = f"written in the newer archive format {formats.archive_format}"
                raise InputError(self.path, "", problem, "Upgrade granaryd.")
            check_format(self.path, formats.store_format)
            return msgspec.json.decode(text, type=Manifest)

    def _check_members(self) -> None:
        files = self.manifest.files
        size_bytes = sum(each.size_bytes for each in files.values())
        if len(files) > MOST_FILES or size_bytes > MOST_UNPACKED_BYTES:
            problem = f"holds over {MOST_FILES:,} files or {MOST_UNPACKED_BYTES // 10**9} GB"
            raise InputError(self.path, "", problem, "A backup takes no more than that.")
        seen = set()
        for each in self._zip.infolist():
            if (name := each.filename) in seen:
                raise self.damaged(name, "it stands twice")
            seen.add(name)
            if name == MANIFEST:
                continue
            if stat.S_IFMT(each.external_attr >> 16) not in (0, stat.S_IFREG):
                raise self.damaged(name, "not a plain file")
            if not is_fit_name(name) or any(str(up) in files for up in Path(name).parents):
                raise self.damaged(name, "no backup has such a name")
            # zipfile unpacks no more than this size.
            if name not in files or each.file_size != files[name].size_bytes:
                raise self.damaged(name, "not as the manifest lists it")
            if name.startswith(CONFIG) and each.file_size > MOST_BYTES_IN_MEMORY:
                raise self.damaged(name, "too large for a file of the config")
        if missing := {STORE, config_member(self.manifest.config_path), *files} - seen:
            raise self.damaged(min(missing), "it is missing")

    @contextlib.contextmanager
    def _explained(self, place: str) -> Iterator[None]:
        try:
            yield
        except (*ZIP_ERRORS, msgspec.DecodeError, OSError) as error:
            raise self.damaged(place, str(error) or "it ends early") from error


def config_member(config_path: Path | str) -> str:
    return CONFIG + Path(config_path).name


class _BoundedFile(io.BufferedReader):
    """zipfile reads the list of members at once, however long the file says that it is."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MOST_BYTES_IN_MEMORY:
            raise zipfile.BadZipFile("its list of files is too long")
        return super().read(size)


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError(path, "", "is not a file", "Name the file that `granaryd backup` wrote.")
    with _BoundedFile(io.FileIO(path)) as file:
        # What is checked must come from the disk, and not from the kernel's memory of it.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        yield Archive(path, file)
