"""Making the store's file: empty, or from what a damaged one still gives.

It is built under another name. Once that is `ready`, only renames are left, which any start ends.
"""

import contextlib
import itertools
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from msgspec.json import decode, encode

from granaryd.daemon.files.replace import sync_folder
from granaryd.daemon.paths import exists, listed
from granaryd.daemon.samples.site_folder import labelled_seqs
from granaryd.daemon.store import loss
from granaryd.daemon.store.connections import STORE_ERRORS, empty_store, open_to_read
from granaryd.daemon.store.formats import FILE_NAME, READINGS, migrate
from granaryd.daemon.store.loss import Loss
from granaryd.daemon.store.past import Past, write_past
from granaryd.daemon.store.scan import Scan
from granaryd.daemon.store.soundness import BY_SEQ, SMALL_TABLES, row_checks

DAMAGED = "damaged"
DRAFT, GRAFT, READY = "store.draft", "store.graft", "store.ready-"
PAGE_BYTES = 4096
PAGE_COUNT_AT = slice(28, 32)
STRIDE_BYTES = 2**21  # a slow card must move this much well within the watchdog's period
SHARES_OF_ROOM = (0.8, 0.4, 0.1, 0)  # each is tried, since rows differ in size
CONTENTS = {
    "alerts": "past alerts",
    "commands": "remote commands",
    "days": "daily figures",
    "digests": "daily figures",
    "events": "readings",
    "outbox": "events that waited for the broker",
    "sniffs": "readings",
    "sweeps": "readings",
}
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


def salvage(
    damaged: sqlite3.Connection,
    state_dir: Path,
    past: Past,
    cause: str,
    progress: Callable[[], None],
) -> None:
    """The loss is noted in `past`."""
    number, path = _unused_number(state_dir), state_dir / FILE_NAME
    folder = str(state_dir / DAMAGED / number) if exists(path) else None
    for share in SHARES_OF_ROOM:
        try:
            with _draft(state_dir) as db:
                damaged.set_progress_handler(progress, 10**4)
                db.set_progress_handler(_syncing(state_dir / DRAFT, progress), 10**4)
                lacking = _copy(damaged, db, path, past, share)
                incomplete = sorted({CONTENTS[each] for each in lacking & CONTENTS.keys()})
                unclosed = [decode(json) for (json,) in db.execute(UNCLOSED)]
                told = Loss("store_damaged", cause, folder, incomplete, unclosed)
                write_past(db, replace(past, memory=past.memory | {loss.KEY: encode(told)}))
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL or not share:
                raise
    (state_dir / DRAFT).rename(state_dir / f"{READY}{number}")
    past.memory[loss.KEY] = encode(told)
    finish(state_dir)


def _copy(
    damaged: sqlite3.Connection, db: sqlite3.Connection, path: Path, past: Past, share: float
) -> set[str]:
    """Gives the tables that are incomplete."""
    scan, tables = Scan(damaged), _tables(damaged)
    cut_seq = _last_seq_without_room(Scan(damaged), path, past.last_seq, share)
    spared, through_s = set(labelled_seqs(path.parent) if cut_seq else ()), None
    for table, is_sound in row_checks(db, past.layouts).items():
        for row in scan.rows(table, is_sound) if table in tables else ():
            if table == "events" and row[2] == "alert":
                spared.add(row[0])
            if table not in BY_SEQ or row[0] > cut_seq or row[0] in spared:
                db.execute(
                    f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", row
                )
            elif table == "events":
                through_s = row[3]
    if through_s is not None:
        db.execute("REPLACE INTO dropped VALUES (?1, ?2, ?3, ?2)", [READINGS, cut_seq, through_s])
    db.executescript(KNIT + DAYS_FROM_DIGESTS * ("days" in scan.troubles))
    (last_seq,) = db.execute("SELECT max(seq) FROM events").fetchone()
    past.last_seq = max(past.last_seq, last_seq or 0)
    is_void = bool(past.last_seq and not last_seq)
    return {*scan.troubles, *BY_SEQ * bool(cut_seq), *(SMALL_TABLES + BY_SEQ) * is_void}


def finish(state_dir: Path) -> None:
    """Puts a store that is ready in the place of the old one, which is set aside whole."""
    for ready in listed(state_dir, f"{READY}*"):
        sync_folder(state_dir)
        folder = state_dir / DAMAGED / ready.name.removeprefix(READY)
        for suffix in ("", "-wal", "-shm", "-journal"):
            if exists(old := state_dir / f"{FILE_NAME}{suffix}"):
                folder.mkdir(parents=True, exist_ok=True)
                old.rename(folder / old.name)
                for each in (folder, folder.parent, state_dir):
                    sync_folder(each)
        ready.rename(state_dir / FILE_NAME)
        sync_folder(state_dir)


@contextlib.contextmanager
def _draft(state_dir: Path) -> Iterator[sqlite3.Connection]:
    state_dir.mkdir(exist_ok=True)
    (path := state_dir / DRAFT).unlink(missing_ok=True)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(path.unlink, missing_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
            migrate(db)
            yield db
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")
        _sync(path)
        on_failure.pop_all()


def _syncing(path: Path, progress: Callable[[], None]) -> Callable[[], None]:
    """One sync at the end could keep silent for longer than the watchdog allows."""
    synced_bytes = 0

    def step() -> None:
        nonlocal synced_bytes
        if (size_bytes := path.stat().st_size) >= synced_bytes + STRIDE_BYTES:
            _sync(path)
            synced_bytes = size_bytes
        progress()

    return step


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


@contextlib.contextmanager
def readable(path: Path, progress: Callable[[], None]) -> Iterator[sqlite3.Connection]:
    """The first page says where the tables begin. If it is lost, a new store's stands in."""
    with contextlib.ExitStack() as ending:
        db = ending.enter_context(contextlib.closing(open_to_read(path)))
        if exists(path) and not _tables(db):
            ending.callback(_remove, graft := path.with_name(GRAFT))
            with contextlib.closing(empty_store()) as empty:
                first_page = bytearray(empty.serialize()[:PAGE_BYTES])
            first_page[PAGE_COUNT_AT] = bytes(4)  # so that the file's own size counts
            with contextlib.suppress(OSError):  # with no room for a copy, nothing can be read
                with path.open("rb") as source, graft.open("wb") as file:
                    source.seek(file.write(first_page))
                    while file.write(source.read(STRIDE_BYTES)):
                        progress()
                db = ending.enter_context(contextlib.closing(open_to_read(graft)))
        yield db


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _tables(db: sqlite3.Connection) -> set[str]:
    with contextlib.suppress(*STORE_ERRORS):
        return {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    return set()


def _last_seq_without_room(scan: Scan, path: Path, last_seq: int, share: float) -> int:
    """Without room for all, the latest readings are saved."""
    room_bytes = share * shutil.disk_usage(path.parent).free
    if not exists(path) or room_bytes >= (size_bytes := path.stat().st_size):
        return 0
    gone = scan.whole("dropped", lambda row: row[0] != READINGS or row[3] >= 0)
    first_seq = max((row[3] for row in gone if row[0] == READINGS), default=0)
    return int(last_seq - (last_seq - first_seq) * room_bytes / size_bytes)


def _unused_number(state_dir: Path) -> str:
    names = map(str, itertools.count(1))
    return next(each for each in names if not exists(state_dir / DAMAGED / each))
