"""The small part of the store that a start reads whole. It stays in memory, and outlasts damage."""

import sqlite3
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import eq
from pathlib import Path

import msgspec
from msgspec.json import decode, encode

from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.deeds import Entry
from granaryd.daemon.lots.ledger import mend
from granaryd.daemon.paths import exists
from granaryd.daemon.store import loss
from granaryd.daemon.store.archive import StoredLayout
from granaryd.daemon.store.connections import STORE_ERRORS, is_denial
from granaryd.daemon.store.formats import (
    FIRST_WITH_LEDGER,
    FORMAT_VERSION,
    check_format,
    format_of,
    new_stream,
)
from granaryd.daemon.store.loss import Loss
from granaryd.daemon.store.scan import LAST_ROWID, Row, Scan
from granaryd.daemon.store.soundness import is_message
from granaryd.daemon.store.witness import LayoutRow, Mark, Spare, read_mark, read_spare
from granaryd.daemon.words import counted


@dataclass
class Past:
    stream: str = field(default_factory=new_stream)
    last_seq: int = 0
    entries: list[Entry] = field(default_factory=list)
    layouts: list[LayoutRow] = field(default_factory=list)
    memory: dict[str, bytes] = field(default_factory=dict)
    retained: dict[str, bytes] = field(default_factory=dict)
    version: int = FORMAT_VERSION
    copied_s: float | None = None
    damage: str | None = None
    lacks_events: bool = False
    loss: Loss | None = None  # that this reading has found

    @property
    def mark(self) -> Mark:
        return Mark(self.stream, self.last_seq, len(self.entries))


def recall(db: sqlite3.Connection, path: Path) -> Past:
    """All that can be read, in any format, held against the witnesses."""
    # They first, since a daemon may be writing.
    mark, spare, past = read_mark(path.parent), read_spare(path.parent), Past()
    try:
        if exists(path):
            _read(db, path, past)
    except STORE_ERRORS as error:
        if is_denial(error):
            cure = "Run as the daemon's user or as root, and check the folder's permissions."
            raise InputError(path, "", f"cannot be opened ({error})", cure) from error
        past.damage = str(error)
    if (mark or spare.entries) and not (exists(path) and past.version):
        past.damage = past.damage or "its file was missing or empty"
    if past.damage:
        past.loss = Loss("store_damaged", f"The store was damaged ({past.damage})")
    elif past.copied_s:
        made = f"{datetime.fromtimestamp(past.copied_s, UTC):%F %R} UTC"
        past.loss = Loss("store_restored", f"The store is a backup of {made}")
        return past
    elif mark and mark.stream != past.stream and not _agrees(past, spare):
        past.loss = Loss("store_restored", "The store has been replaced by another")
        past.last_seq = max(past.last_seq, mark.last_seq)
        return past
    elif mark and mark.stream != past.stream and loss.KEY not in past.memory:
        # With a loss still to be told, a salvage may just not have written its mark.
        past.loss = Loss("store_damaged", "The store has gone back to an earlier stream")
    elif lacking := _lacking(past, mark, spare):
        past.loss = Loss("store_damaged", f"The store lacks its last {lacking}")
    if past.loss:
        past.lacks_events = bool(mark and mark.last_seq > past.last_seq)
        past.last_seq = max(past.last_seq, mark.last_seq if mark else 0)
        past.entries = mend([*spare.entries, *past.entries])
        past.layouts = sorted({row[0]: row for row in spare.layouts + past.layouts}.values())
    return past


def write_past(db: sqlite3.Connection, past: Past) -> None:
    for table in ("stream", "sqlite_sequence", "ledger", "layouts", "memory", "retained"):
        db.execute(f"DELETE FROM {table}")
    db.execute("INSERT INTO stream VALUES (?, NULL)", [past.stream])
    db.execute("INSERT INTO sqlite_sequence VALUES ('events', ?)", [past.last_seq])
    db.executemany("INSERT INTO layouts VALUES (?, ?, ?)", past.layouts)
    db.executemany("INSERT INTO retained VALUES (?, ?)", past.retained.items())
    for entry in past.entries:
        write_entry(db, entry)
    for key, saved in past.memory.items():
        write_memory(db, key, saved)


def add_checksums(db: sqlite3.Connection) -> None:
    """To the rows of an older format."""
    db.create_function("crc32", 2, _crc32)
    db.execute("UPDATE ledger SET crc32 = crc32(number, CAST(json AS BLOB))")
    db.execute("UPDATE memory SET crc32 = crc32(key, CAST(saved AS BLOB))")


def write_entry(db: sqlite3.Connection, entry: Entry) -> None:
    json = encode(entry)
    row = entry.number, json.decode(), _crc32(entry.number, json)
    db.execute("INSERT INTO ledger VALUES (?, ?, ?)", row)


def write_memory(db: sqlite3.Connection, key: str, saved: bytes | None) -> None:
    if saved is None:
        db.execute("DELETE FROM memory WHERE key = ?", [key])
    else:
        db.execute("REPLACE INTO memory VALUES (?, ?, ?)", [key, saved, _crc32(key, saved)])


def _read(db: sqlite3.Connection, path: Path, past: Past) -> None:
    db.execute("BEGIN")  # one view of all tables
    try:
        past.version = format_of(db)
        check_format(path, past.version)
        if not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] and not past.version:
            return
        scan = Scan(db)
        streams = scan.whole("stream", lambda row: bytes.fromhex(row[0]))
        for stream, *copied_s in streams:
            past.stream, past.copied_s = stream, copied_s[0] if copied_s else None
        counters = scan.whole("sqlite_sequence", lambda row: 0 <= row[1] < LAST_ROWID)
        past.last_seq = max((seq for _, seq in counters), default=0)
        past.layouts = scan.whole("layouts", lambda row: decode(row[2], type=StoredLayout))
        past.memory = {row[0]: row[1] for row in scan.whole("memory", _is_intact)}
        past.retained = dict(scan.whole("retained", _is_message))
        if past.version >= FIRST_WITH_LEDGER:
            rows = scan.whole("ledger", lambda row: _is_intact(row) and decode(row[1]))
            past.entries = list(map(msgspec.json.Decoder(Entry).decode, (row[1] for row in rows)))
        is_whole = all(each.number == number for number, each in enumerate(past.entries, 1))
        is_odd = not (streams and is_whole and past.version > 0)
        past.damage = next(iter(scan.troubles.values()), "rows are missing" if is_odd else None)
    finally:
        db.rollback()


def _is_intact(row: Row) -> bool:
    key, value, *crc32 = row
    return crc32 in ([], [None], [_crc32(key, value.encode() if type(value) is str else value)])


def _is_message(row: Row) -> bool:
    topic, payload = row
    return is_message(topic, payload) and (payload == b"" or decode(payload))


def _crc32(key: str | int, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(str(key).encode()))


def _agrees(past: Past, spare: Spare) -> bool:
    pairs = (past.entries, spare.entries), (past.layouts, spare.layouts)
    return all(all(map(eq, ours, spares, strict=False)) for ours, spares in pairs)


def _lacking(past: Past, mark: Mark | None, spare: Spare) -> str:
    _, last_seq, entries = mark or past.mark
    counts = {
        "event": last_seq - past.last_seq,
        "entered record": max(entries, len(spare.entries)) - len(past.entries),
    }
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count > 0)
