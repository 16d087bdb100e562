"""Reading the store from outside the daemon, whether that runs or not. Nothing is written."""

import contextlib
import math
import os
import sqlite3
from pathlib import Path
from typing import Any

from granaryd.daemon.clock import Clock
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.records import Through
from granaryd.daemon.store.archive import StoredArchive
from granaryd.daemon.store.connections import is_damage, open_to_read
from granaryd.daemon.store.formats import (
    FILE_NAME,
    FIRST_WITH_LEDGER,
    FIRST_WITH_RETENTION,
    check_format,
)
from granaryd.daemon.store.past import recall


class StoreReader:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME
        self.version = self.query("PRAGMA user_version")[0][0] if self.path.exists() else 0
        check_format(self.path, self.version)

    def query(self, query: str, values: Any = ()) -> list[Any]:
        while True:
            before = self._signs_of_life()
            try:
                with contextlib.closing(sqlite3.connect(self._uri(before[0]), uri=True)) as db:
                    rows = db.execute(query, values).fetchall()
            except sqlite3.Error as error:
                if before == self._signs_of_life():
                    cure = "Run as the daemon's user or as root, and check the disk."
                    if is_damage(error):
                        cure = "Restart the service, which salvages it within ten minutes."
                    raise InputError(self.path, "", f"cannot be read ({error})", cure) from error
            else:
                # With no log we took no lock, and a daemon may have started and written meanwhile.
                if before[0] or before == self._signs_of_life():
                    return rows

    def dropped(self, what: str) -> Through:
        """By retention."""
        query = "SELECT through_seq, through_s FROM dropped WHERE what = ?"
        rows = self.query(query, [what]) if self.version >= FIRST_WITH_RETENTION else []
        return Through(*rows[0]) if rows else Through(0, -math.inf)

    def _signs_of_life(self) -> tuple[bool, int]:
        """Whether the store has a write-ahead log, and when it last changed."""
        return self.path.with_name(f"{FILE_NAME}-wal").exists(), self.path.stat().st_mtime_ns

    def _uri(self, has_log: bool) -> str:
        """Even a read-only connection makes the -wal and -shm files if they are missing."""
        uri = f"{self.path.as_uri()}?mode=ro"
        if not has_log:
            return f"{uri}&immutable=1"
        # SQLite gives what root makes to the store's owner. Nobody else may make anything.
        may_make_files = os.geteuid() in (0, self.path.stat().st_uid)
        return uri if may_make_files else f"{uri}&readonly_shm=1"


def read_archive(state_dir: Path) -> StoredArchive | None:
    """None if no store there has a ledger yet."""
    reader = StoreReader(state_dir)
    return StoredArchive(reader.query) if reader.version >= FIRST_WITH_LEDGER else None


def read_ledger(state_dir: Path) -> Ledger:
    archive = read_archive(state_dir)
    return Ledger(archive.entries() if archive else ())


def read_sure_ledger(state_dir: Path) -> tuple[Ledger, float]:
    """With the daemon's time of day. For a command that is about to run a pump."""
    path = state_dir / FILE_NAME
    with contextlib.closing(open_to_read(path)) as db:
        past = recall(db, path)
    if past.loss:
        problem = "may lack a fumigation, since it is damaged, lost or restored"
        raise InputError(path, "", problem, "Start the daemon, and follow its alerts.")
    return Ledger(past.entries), Clock().kept_now(past.memory).utc_s
