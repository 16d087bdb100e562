"""The store's file, and the steps from each format to the next."""

import sqlite3
import uuid
from pathlib import Path

from granaryd.daemon.errors import InputError

FORMAT_VERSION = 5
FIRST_WITH_LEDGER, FIRST_WITH_DIGESTS, FIRST_WITH_RETENTION = 3, 4, 5
CURVES, READINGS = "curves", "readings"  # what retention drops
FILE_NAME = "store.sqlite"
FROM_FORMAT_1 = """
    ALTER TABLE memory RENAME TO memory_1;
    CREATE TABLE memory (key TEXT PRIMARY KEY, saved BLOB NOT NULL);
    INSERT INTO memory SELECT key, json FROM memory_1;
    DROP TABLE memory_1;
"""


def check_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(path, "", f"written in the newer format {version}", "Upgrade granaryd.")


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Makes an empty store too. It is one transaction, so a power cut leaves the old format."""
    if (version := format_of(db)) == FORMAT_VERSION:
        return
    steps = [_script(each) for each in range(max(version + 1, 3), FORMAT_VERSION + 1)]
    if version == 0:
        steps[:0] = [_script(2), f"INSERT INTO stream VALUES ('{new_stream()}');"]
    elif version == 1:
        steps.insert(0, FROM_FORMAT_1)
    db.executescript(f"BEGIN; {''.join(steps)} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")


def new_stream() -> str:
    return uuid.uuid4().hex


def _script(version: int) -> str:
    return Path(__file__).with_name(f"format_{version}.sql").read_text("utf-8")
