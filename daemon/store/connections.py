"""Opening the store's file, and what SQLite's errors say about it."""

import contextlib
import os
import sqlite3
from pathlib import Path
from urllib.parse import quote

from granaryd.daemon.paths import exists
from granaryd.daemon.store.formats import migrate

BUSY_TIMEOUT_S = 1.0
LONGEST_LOG_BYTES = 2**23
DENIALS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
REFUSALS = DENIALS | {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}
# A garbled value shows only when it is decoded.
STORE_ERRORS = (sqlite3.Error, ValueError, TypeError)


def is_denial(error: Exception) -> bool:
    """Of access: nothing is known about what the file holds."""
    return _code(error) in DENIALS


def is_damage(error: Exception) -> bool:
    return not isinstance(error, OSError) and _code(error) not in REFUSALS


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def uri_of(path: Path, mode: str) -> str:
    """`Path.as_uri` would import a whole web client."""
    return f"file://{quote(bytes(path.absolute()))}?mode={mode}"


def open_to_read(path: Path) -> sqlite3.Connection:
    """It changes neither the store nor its log, and needs no room on the disk."""
    uri = uri_of(path, "ro")
    if not exists(path):
        return empty_store()
    if not exists(log_of(path)):  # even a reader would make one
        return _lenient(f"{uri}&immutable=1")
    # SQLite gives what root makes to the store's owner. Nobody else may make anything.
    may_make_files = os.geteuid() in (0, path.stat().st_uid)
    db = _lenient(uri if may_make_files else f"{uri}&readonly_shm=1")
    try:
        db.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        if not is_damage(error):  # the log's index cannot be made on disk, so it is kept in memory
            db.close()
            db = _lenient(f"{uri}&vfs=unix-none")
            with contextlib.suppress(sqlite3.Error):
                db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def open_to_write(path: Path) -> sqlite3.Connection:
    with contextlib.ExitStack() as on_failure:
        db = sqlite3.connect(uri_of(path, "rw"), timeout=BUSY_TIMEOUT_S, uri=True)
        on_failure.callback(db.close)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")  # a seq that was published must outlast a power cut
        db.execute(f"PRAGMA journal_size_limit = {LONGEST_LOG_BYTES}")
        db.execute("PRAGMA secure_delete = FAST")  # or all that is dropped is written once more
        # SQLite opens a file that it may not write without a word.
        db.executescript("BEGIN; CREATE TABLE probe (any); ROLLBACK;")
        # A kill inside a sync leaves a commit that reads as whole. This syncs it before it is sent.
        with contextlib.suppress(sqlite3.OperationalError):  # a full disk refuses after the sync
            db.execute("PRAGMA wal_checkpoint")
        migrate(db)
        on_failure.pop_all()
    return db


def empty_store() -> sqlite3.Connection:
    migrate(db := sqlite3.connect(":memory:"))
    return db


def _lenient(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, timeout=BUSY_TIMEOUT_S, uri=True)
    with contextlib.suppress(sqlite3.Error):
        db.execute("PRAGMA writable_schema = ON")  # or a file that is cut short gives nothing
    return db


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
