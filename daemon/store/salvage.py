"""Making the store's file: empty, or from what a damaged one still gives.

It is built under another name. Once that is `ready`, only renames are left, which any start ends.
"""

import contextlib
import itertools
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.json import decode

from granaryd.daemon.files.replace import sync_folder
from granaryd.daemon.store import loss
from granaryd.daemon.store.archive import StoredLayout
from granaryd.daemon.store.connections import STORE_ERRORS, empty_store, open_to_read
from granaryd.daemon.store.formats import FILE_NAME, migrate
from granaryd.daemon.store.loss import Loss
from granaryd.daemon.store.past import Past, write_past
from granaryd.daemon.store.scan import Row, Scan

DAMAGED = "damaged"
DRAFT, GRAFT, READY = "store.draft", "store.graft", "store.ready-"
PAGE_BYTES = 4096
PAGE_COUNT_AT = slice(28, 32)
SHARE_OF_ROOM = 0.8
BATCH_ROWS = 200
ALWAYS = ("alerts", "days", "digests", "settings", "commands", "dropped")
AS_ROOM_ALLOWS = ("events", "sweeps", "sniffs", "outbox")
TYPES: dict[str, Any] = {"INTEGER": int, "REAL": float, "TEXT": str, "BLOB": bytes}
BYTES_A_COLUMN = {"sweeps": 4, "days": 4, "digests": 16}
KNIT = """
    DELETE FROM sweeps WHERE seq NOT IN (SELECT seq FROM events);
    DELETE FROM sniffs WHERE seq NOT IN (SELECT seq FROM events);
    DELETE FROM events WHERE kind = 'sweep' AND seq NOT IN (SELECT seq FROM sweeps);
    DELETE FROM events WHERE kind = 'sniff' AND seq NOT IN (SELECT seq FROM sniffs);
    INSERT INTO digests (bin, day)
        SELECT bin, CAST(utc_s / 86400 AS INTEGER) FROM events WHERE kind = 'sweep'
        EXCEPT SELECT bin, day FROM digests;
"""
# A digest's third quarter holds the day's means.
DAYS_FROM_DIGESTS = """
    INSERT OR IGNORE INTO days SELECT bin, day, layout_version,
        substr(packed, length(packed) / 2 + 1, length(packed) / 4)
    FROM digests WHERE packed IS NOT NULL
"""
UNCLOSED = """
    SELECT json FROM alerts WHERE json ->> 'state' != 'cleared'
        AND number IN (SELECT max(number) FROM alerts GROUP BY json ->> 'id')
"""


def create(state_dir: Path, past: Past) -> None:
    with _draft(state_dir) as db:
        write_past(db, past)
    (state_dir / DRAFT).rename(state_dir / f"{READY}{_unused_number(state_dir)}")
    finish(state_dir)


def salvage(state_dir: Path, past: Past, cause: str, progress: Callable[[], None]) -> None:
    """No connection may be writing. The loss is noted in `past`."""
    number, path = _unused_number(state_dir), state_dir / FILE_NAME
    with readable(path) as damaged, _draft(state_dir) as db:
        db.set_progress_handler(progress, 10**5)
        scan, tables = Scan(damaged), _tables(damaged)
        widths = {k: len(decode(json, type=StoredLayout).columns) for k, _, json in past.layouts}
        after_seq = _first_seq_with_room(path, past.last_seq)
        for table in filter(tables.__contains__, ALWAYS + AS_ROOM_ALLOWS):
            columns = db.execute(f"PRAGMA table_info({table})").fetchall()
            is_sound = partial(_is_sound, table, columns, widths)
            rows = scan.rows(table, is_sound, after_seq if table in AS_ROOM_ALLOWS else 0)
            insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})"
            while batch := list(itertools.islice(rows, BATCH_ROWS)):
                db.executemany(insert, batch)
                progress()
        db.executescript(KNIT + DAYS_FROM_DIGESTS * ("days" in scan.troubles))
        (last_seq,) = db.execute("SELECT max(seq) FROM events").fetchone()
        past.last_seq = max(past.last_seq, last_seq or 0)
        is_void = not (tables and path.exists())
        lacking = {*scan.troubles, *(AS_ROOM_ALLOWS if after_seq else ())}
        told = Loss(
            "store_damaged",
            cause,
            set_aside=str(state_dir / DAMAGED / number) if path.exists() else None,
            incomplete=sorted(lacking | ({*ALWAYS, *AS_ROOM_ALLOWS} if is_void else set())),
            unclosed=[decode(json) for (json,) in db.execute(UNCLOSED)],
        )
        past.memory[loss.KEY] = msgspec.json.encode(told)
        write_past(db, past)
    (state_dir / DRAFT).rename(state_dir / f"{READY}{number}")
    finish(state_dir)


def finish(state_dir: Path) -> None:
    """Puts a store that is ready in the place of the old one, which is set aside whole."""
    for ready in state_dir.glob(f"{READY}*"):
        sync_folder(state_dir)
        folder = state_dir / DAMAGED / ready.name.removeprefix(READY)
        for suffix in ("", "-wal", "-shm", "-journal"):
            if (old := state_dir / f"{FILE_NAME}{suffix}").exists():
                folder.mkdir(parents=True, exist_ok=True)
                old.rename(folder / old.name)
                for each in (folder, folder.parent, state_dir):
                    sync_folder(each)
        ready.rename(state_dir / FILE_NAME)
        sync_folder(state_dir)


@contextlib.contextmanager
def _draft(state_dir: Path) -> Iterator[sqlite3.Connection]:
    (path := state_dir / DRAFT).unlink(missing_ok=True)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(path.unlink, missing_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
            migrate(db)
            yield db
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")
        with path.open("rb") as file:
            os.fsync(file.fileno())
        on_failure.pop_all()


@contextlib.contextmanager
def readable(path: Path) -> Iterator[sqlite3.Connection]:
    """The first page says where the tables begin. If it is lost, a new store's stands in."""
    with contextlib.ExitStack() as ending:
        db = ending.enter_context(contextlib.closing(open_to_read(path)))
        if path.exists() and not _tables(db):
            ending.callback(_remove, graft := path.with_name(GRAFT))
            with contextlib.closing(empty_store()) as empty:
                first_page = bytearray(empty.serialize()[:PAGE_BYTES])
            first_page[PAGE_COUNT_AT] = bytes(4)  # so that the file's own size counts
            with contextlib.suppress(OSError):  # with no room for a copy, nothing can be read
                with shutil.copyfile(path, graft).open("r+b") as file:
                    file.write(first_page)
                db = ending.enter_context(contextlib.closing(open_to_read(graft)))
        yield db


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _tables(db: sqlite3.Connection) -> set[str]:
    with contextlib.suppress(*STORE_ERRORS):
        return {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    return set()


def _is_sound(table: str, columns: list[Row], widths: dict[int, int], row: Row) -> bool:
    values: dict[str, Any] = {}
    for (_, name, kind, is_needed, *_), value in zip(columns, row, strict=True):
        if type(value) is not TYPES[kind] and (is_needed or value is not None):
            return False
        values[name] = value
    for name in values.keys() & {"json", "faults_json", "payload"}:
        decode(values[name], type=dict)
    if values.get("packed") is None:
        return True
    return len(values["packed"]) == BYTES_A_COLUMN[table] * widths.get(values["layout_version"], -1)


def _first_seq_with_room(path: Path, last_seq: int) -> int:
    """Without room for all, the latest readings are saved."""
    room_bytes = SHARE_OF_ROOM * shutil.disk_usage(path.parent).free
    size_bytes = path.stat().st_size if path.exists() else 0
    return round(last_seq * (1 - room_bytes / size_bytes)) if size_bytes > room_bytes else 0


def _unused_number(state_dir: Path) -> str:
    names = map(str, itertools.count(1))
    return next(each for each in names if not (state_dir / DAMAGED / each).exists())
