"""A backup's archive, up to the config that it would try. Nothing is unpacked."""

import hashlib
import io
import json
import zipfile

from granaryd.daemon.backup.archive import ARCHIVE_FORMAT, MANIFEST, STORE, open_archive
from granaryd.daemon.backup.carried_config import CarriedConfig
from granaryd.daemon.errors import InputError
from granaryd.daemon.store.formats import FORMAT_VERSION
from rig.fuzz.target import Target, target, written

CONFIG = b"""id = "a"
state_dir = 'state'
[web]
password_file = "/etc/page" # outside
[device.roof]
profile = "xy-md02"
[bin.north]
layout = "./north.csv"
"""
MEMBERS = {
    STORE: b"store",
    "config/granaryd.toml": CONFIG,
    "config/north.csv": b"sensor",
    "config/carried/etc/page": b"password",
}


def manifest_of(members):
    files = {
        name: {"size_bytes": len(each), "sha256": hashlib.sha256(each).hexdigest()}
        for name, each in members.items()
    }
    facts = {"archive_format": ARCHIVE_FORMAT, "store_format": FORMAT_VERSION, "id": "a"}
    facts |= {"granaryd_version": "1", "time": "2026-01-31T14:30:00Z", "files": files}
    return json.dumps(facts | {"config_path": "/etc/granaryd/granaryd.toml"}).encode()


def zipped(members, manifest):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, each in (members | {MANIFEST: manifest}).items():
            archive.writestr(zipfile.ZipInfo(name), each, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _target(folder, seed, archive_of):
    def parse(data):
        with open_archive(written(folder / "backup.zip", archive_of(data))) as archive:
            unpacked = [b"".join(archive.chunks(name)) for name in archive.manifest.files]
            return unpacked, archive.manifest.time.timestamp(), CarriedConfig(archive).trial_text()

    return Target([seed], parse, (InputError,))


@target
def backup_archive(folder):
    yield _target(folder, zipped(MEMBERS, manifest_of(MEMBERS)), bytes)


@target
def backup_manifest(folder):
    yield _target(folder, manifest_of(MEMBERS), lambda data: zipped(MEMBERS, data))


@target
def backup_config(folder):
    def archive_of(data):
        members = MEMBERS | {"config/granaryd.toml": data}
        return zipped(members, manifest_of(members))

    yield _target(folder, CONFIG, archive_of)
