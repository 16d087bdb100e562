"""Reading the store from outside the daemon, whether that runs or not. Nothing is written."""

import contextlib
import math
import sqlite3
from pathlib import Path
from typing import Any

from granaryd.daemon.clock import Clock
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.paths import exists
from granaryd.daemon.records import Through
from granaryd.daemon.store.archive import StoredArchive
from granaryd.daemon.store.connections import is_damage, log_of, open_to_read
from granaryd.daemon.store.formats import (
    FILE_NAME,
    FIRST_WITH_LEDGER,
    FIRST_WITH_RETENTION,
    check_format,
)
from granaryd.daemon.store.past import Past, recall

SALVAGE = "Restart the service, which salvages it within ten minutes."


class StoreReader:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME
        self.version = self.query("PRAGMA user_version")[0][0] if exists(self.path) else 0
        check_format(self.path, self.version)

    def query(self, query: str, values: Any = ()) -> list[Any]:
        while True:
            before = self._signs_of_life()
            try:
                with contextlib.closing(open_to_read(self.path)) as db:
                    rows = db.execute(query, values).fetchall()
            except sqlite3.Error as error:
                if before == self._signs_of_life():
                    cure = "Run as the daemon's user or as root, and check the disk."
                    cure = SALVAGE if is_damage(error) else cure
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
        return exists(log_of(self.path)), self.path.stat().st_mtime_ns


def read_archive(state_dir: Path) -> StoredArchive | None:
    """None if no store there has a ledger yet."""
    reader = StoreReader(state_dir)
    return StoredArchive(reader.query) if reader.version >= FIRST_WITH_LEDGER else None


def read_past(state_dir: Path) -> Past:
    path = state_dir / FILE_NAME
    with contextlib.closing(open_to_read(path)) as db:
        return recall(db, path)


def read_ledger(state_dir: Path) -> Ledger:
    if (past := read_past(state_dir)).damage:
        raise InputError(state_dir / FILE_NAME, "", f"is damaged ({past.damage})", SALVAGE)
    return Ledger(past.entries)


def read_sure_ledger(state_dir: Path) -> tuple[Ledger, float]:
    """With the daemon's time of day. For a command that is about to run a pump."""
    if (past := read_past(state_dir)).loss:
        problem = "may lack a fumigation, since it is damaged, lost or restored"
        cure = "Start the daemon, and follow its alerts."
        raise InputError(state_dir / FILE_NAME, "", problem, cure)
    return Ledger(past.entries), Clock().kept_now(past.memory).utc_s
