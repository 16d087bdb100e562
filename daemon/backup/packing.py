"""Writing the archive, with a manifest of all that went into it."""

import hashlib
import io
import stat
import time
import zipfile
import zlib
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import msgspec

from granaryd.daemon.backup.archive import (
    ARCHIVE_FORMAT,
    CHUNK_BYTES,
    MANIFEST,
    PRIVATE,
    STORE,
    Advance,
    Manifest,
    Member,
)
from granaryd.daemon.backup.contents import config_files, state_files
from granaryd.daemon.config.schema import Config
from granaryd.daemon.files.replace import synced_file
from granaryd.daemon.samples.folder import INDEX_NAMES
from granaryd.daemon.store.formats import FORMAT_VERSION

EARLIEST_DATE = 1980, 1, 1, 0, 0, 0  # that ZIP can hold; a Pi may boot in 1970


def write_archive(
    path: Path, config: Config, now: datetime, store: Path, advance: Advance
) -> Manifest:
    members: dict[str, Member] = {}
    with (
        synced_file(path, PRIVATE) as file,
        zipfile.ZipFile(file, "w") as zipped,
    ):

        def add(files: dict[str, Path]) -> None:
            for name in sorted(files.keys() - members.keys()):
                with files[name].open("rb") as source:
                    members[name] = _pack(zipped, name, source, advance)

        add(config_files(config.path))
        # Indexes first, and then a new look, so that none lists a sniff that came meanwhile.
        add({k: v for k, v in state_files(config.state_dir).items() if v.name in INDEX_NAMES})
        add(state_files(config.state_dir))
        add({STORE: store})
        manifest = Manifest(
            archive_format=ARCHIVE_FORMAT,
            store_format=FORMAT_VERSION,
            granaryd_version=version("granaryd"),
            id=config.top.id,
            time=now,
            config_path=str(config.path),
            files=members,
        )
        text = msgspec.json.format(msgspec.json.encode(manifest))
        _pack(zipped, MANIFEST, io.BytesIO(text), lambda: None)
    return manifest


def _pack(zipped: zipfile.ZipFile, name: str, source: BinaryIO, advance: Advance) -> Member:
    digest, size_bytes = hashlib.sha256(), 0
    info = zipfile.ZipInfo(name, max(time.localtime()[:6], EARLIEST_DATE))
    info.external_attr = (stat.S_IFREG | PRIVATE) << 16  # for unzip
    info.compress_type = zipfile.ZIP_DEFLATED
    info.compress_level = zlib.Z_BEST_SPEED
    with zipped.open(info, "w", force_zip64=name == STORE) as packed:
        while chunk := source.read(CHUNK_BYTES):
            digest.update(chunk)
            size_bytes += packed.write(chunk)
            advance()
    return Member(size_bytes, digest.hexdigest())
