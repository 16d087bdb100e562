"""A copy of the store as it was at one instant, taken while the daemon writes."""

import contextlib
import sqlite3
from pathlib import Path

from granaryd.daemon.backup.archive import CHUNK_BYTES, Advance
from granaryd.daemon.store.connections import open_to_read
from granaryd.daemon.store.formats import FORMAT_VERSION, check_format, format_of, migrate
from granaryd.daemon.store.past import add_checksums, recall
from granaryd.daemon.store.reader import StoreReader, read_past


class LiveStore(StoreReader):
    def size_bytes(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.query(query)[0][0])

    def check_witnesses(self) -> None:
        """A store that has lost its last commits looks sound to SQLite."""
        past = read_past(self.path.parent)
        if past.loss and (past.damage or past.lacks_events):
            raise sqlite3.DatabaseError(past.damage or past.loss.cause)

    def copy_to(self, path: Path, advance: Advance) -> None:
        while True:
            before = self._signs_of_life()
            path.unlink(missing_ok=True)
            with (
                contextlib.closing(open_to_read(self.path)) as live,
                contextlib.closing(_open_copy(path)) as copy,
            ):
                # Outside one reading transaction, each commit would start the copy again.
                live.execute("BEGIN")
                live.execute("SELECT count(*) FROM sqlite_schema").fetchall()
                pages = CHUNK_BYTES // live.execute("PRAGMA page_size").fetchone()[0]
                live.backup(copy, pages=pages, progress=lambda *_: advance())
            # With no log we took no lock, and a daemon may have started and written meanwhile.
            if before[0] or before == self._signs_of_life():
                return


def vet_and_mark(path: Path, copied_s: float, origin: Path) -> None:
    """Brings a copy to today's format, marked as a copy. Damage raises sqlite3.DatabaseError."""
    with contextlib.closing(_open_copy(path)) as db:
        check_format(origin, version := format_of(db))
        if version < 1:
            raise sqlite3.DatabaseError("it holds no store")
        if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        if damage := recall(db, path).damage:
            raise sqlite3.DatabaseError(damage)
        migrate(db)
        with db:
            if version < FORMAT_VERSION:
                add_checksums(db)
            db.execute("UPDATE stream SET copied_s = ?", [copied_s])


def _open_copy(path: Path) -> sqlite3.Connection:
    """A draft needs no journal, and a memory stick or a network disk may allow no -shm file."""
    db = sqlite3.connect(path)
    db.executescript(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
    )
    return db
