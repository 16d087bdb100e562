"""The SQLite store. An update, its outbox rows included, is one transaction."""

import logging
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.json import encode

from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError
from granaryd.daemon.forecast.diary import pick
from granaryd.daemon.history import digests
from granaryd.daemon.history.settings import note_setting
from granaryd.daemon.lots.deeds import Entry
from granaryd.daemon.nose.sniff import Curve
from granaryd.daemon.records import Day, Event, Payload, Update
from granaryd.daemon.store.archive import StoredArchive, StoredLayout
from granaryd.daemon.store.formats import FILE_NAME, check_format, migrate

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
BUSY_TIMEOUT_S = 1.0

log = logging.getLogger(__name__)


class Store:
    def __init__(self, config: Config) -> None:
        self._path = path = config.state_dir / FILE_NAME
        self._boot_id = BOOT_ID.read_text().strip()
        self._unsaved = Update()
        self.failure: str | None = None
        try:
            self._db = _open(path)
            self.stream: str = self._db.execute("SELECT id FROM stream").fetchone()[0]
            self.archive = StoredArchive(self._query)
            with self._db:
                digests.close_past_days(self._query, self.archive.layout)
        except sqlite3.Error as error:
            raise self._unusable(error) from error
        self.use_layouts(config)

    def use_layouts(self, config: Config) -> None:
        try:
            with self._db:
                layouts = {name: self._layout_version(config, name) for name in config.bins}
        except sqlite3.Error as error:
            raise self._unusable(error) from error
        self._layouts, self._bins = layouts, config.bins

    def commit(self, update: Update) -> bool:
        """False if the disk refuses. The events are then not kept; the rest is tried again."""
        self._unsaved.retained |= update.retained
        self._unsaved.memory |= update.memory
        self._unsaved.days += update.days
        self._unsaved.entries += update.entries
        self._unsaved.commands |= update.commands
        if not update.events and self._unsaved == Update():
            return True
        try:
            with self._db:
                for event in update.events:
                    self._insert(event)
                for entry in self._unsaved.entries:
                    entered = entry.number, encode(entry).decode()
                    self._db.execute("INSERT INTO ledger VALUES (?, ?, NULL)", entered)
                for command in self._unsaved.commands.items():
                    self._db.execute("REPLACE INTO commands VALUES (NULL, ?, ?)", command)
                for day in self._unsaved.days:
                    self._insert_day(day)
                for topic, payload in self._unsaved.retained.items():
                    row = topic, encode_retained(payload)
                    self._db.execute("REPLACE INTO retained VALUES (?, ?)", row)
                for key, saved in self._unsaved.memory.items():
                    if saved is None:
                        self._db.execute("DELETE FROM memory WHERE key = ?", [key])
                    else:
                        self._db.execute("REPLACE INTO memory VALUES (?, ?, NULL)", [key, saved])
        except sqlite3.OperationalError as error:
            self._fail(error)
            return False
        if self.failure:
            log.warning("The store works again.")
        self._unsaved, self.failure = Update(), None
        return True

    def stage_command(self, command_id: str, json: str) -> None:
        """It is written with the next commit, and so together with the command's effect."""
        self._unsaved.commands[command_id] = json

    def command(self, command_id: str) -> str | None:
        rows = self._query("SELECT json FROM commands WHERE id = ?", [command_id])
        return self._unsaved.commands.get(command_id, rows[0][0] if rows else None)

    def memory(self) -> dict[str, bytes]:
        known = dict(self._db.execute("SELECT key, saved FROM memory")) | self._unsaved.memory
        return {key: saved for key, saved in known.items() if saved is not None}

    def entries(self) -> list[Entry]:
        return self.archive.entries() + self._unsaved.entries

    def retained(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT topic, payload FROM retained"))

    def outbox(self, after_seq: int, most: int) -> list[tuple[int, str, bytes]]:
        query = "SELECT seq, topic, payload FROM outbox WHERE seq > ? ORDER BY seq LIMIT ?"
        return self._db.execute(query, [after_seq, most]).fetchall()

    def outbox_depth(self) -> int:
        query = "SELECT (SELECT max(seq) FROM outbox) - (SELECT min(seq) FROM outbox) + 1"
        return self._db.execute(query).fetchone()[0] or 0

    def confirm(self, through_seq: int, emptied_topics: Iterable[str]) -> None:
        """Drops what the broker has taken."""
        try:
            with self._db:
                self._db.execute("DELETE FROM outbox WHERE seq <= ?", [through_seq])
                self._db.executemany(
                    "DELETE FROM retained WHERE topic = ? AND payload = x''",
                    [[topic] for topic in emptied_topics],
                )
        except sqlite3.OperationalError as error:
            self._fail(error)

    def close(self) -> None:
        self._db.close()

    def encode_event(self, event: Event, seq: int | None) -> bytes:
        return encode({"seq": seq, "stream": self.stream} | event.payload)

    def _query(self, query: str, values: Sequence[Any]) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _unusable(self, error: sqlite3.Error) -> InputError:
        cure = "Check the disk and the folder's permissions. If it is damaged, move it aside."
        return InputError(self._path, "", f"cannot be opened ({error})", cure)

    def _fail(self, error: sqlite3.Error) -> None:
        if not self.failure:
            log.error("The store cannot be written (%s). Events go out live, unnumbered.", error)
        self.failure = str(error)

    def _insert(self, event: Event) -> None:
        monotonic_s, utc_s, clock_trusted = event.moment
        seq = self._db.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            [event.bin, event.kind, utc_s, clock_trusted, self._boot_id, monotonic_s],
        ).lastrowid
        payload = self.encode_event(event, seq)
        self._db.execute("INSERT INTO outbox VALUES (?, ?, ?)", [seq, event.topic, payload])
        match event.kind:
            case "sweep":
                version, columns = self._layouts[event.bin]
                packed = np.array([event.values[each] for each in columns], "<f4").tobytes()
                faults = encode(event.payload["faults"]).decode()
                row = [seq, version, packed, faults]
                self._db.execute("INSERT INTO sweeps VALUES (?, ?, ?, ?)", row)
                digests.note_sweep(self._query, self.archive.layout, event.bin, utc_s)
                note_setting(self._query, event.bin, self._bins[event.bin], utc_s)
            case "sniff":
                sniff = event.sniff
                curves = [_pack(sniff.baseline), _pack(sniff.sample)] if sniff else [None, None]
                row = [seq, payload.decode(), *curves]
                self._db.execute("INSERT INTO sniffs VALUES (?, ?, ?, ?)", row)
            case "alert":
                self._db.execute("INSERT INTO alerts VALUES (?, ?)", [seq, payload.decode()])

    def _insert_day(self, day: Day) -> None:
        """A day that comes twice, as the clock is set back, keeps its first readings."""
        if day.bin in self._layouts:
            version, columns = self._layouts[day.bin]
            means = pick(day.means.astype(float), day.columns, tuple(columns))
            row = day.bin, day.day, version, means.astype("<f4").tobytes()
            self._db.execute("INSERT OR IGNORE INTO days VALUES (?, ?, ?, ?)", row)

    def _layout_version(self, config: Config, bin_name: str) -> tuple[int, list[str]]:
        columns = list(config.columns(bin_name))
        row = [bin_name, encode(StoredLayout(tuple(columns), config.places_m(bin_name))).decode()]
        query = "SELECT version FROM layouts WHERE bin = ? AND json = ?"
        insert = "INSERT INTO layouts VALUES (NULL, ?, ?) RETURNING version"
        found = self._db.execute(query, row).fetchall() or self._db.execute(insert, row).fetchall()
        return found[0][0], columns


def encode_retained(payload: Payload | None) -> bytes:
    return b"" if payload is None else encode(payload)


def _open(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=BUSY_TIMEOUT_S)
    version = db.execute("PRAGMA user_version").fetchone()[0]
    try:
        check_format(path, version)
    except InputError:
        db.close()
        raise
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")  # a seq that was published must outlast a power cut
    migrate(db)
    return db


def _pack(curve: Curve) -> bytes:
    return np.column_stack([curve.times_s, curve.kohm]).astype("<f4").tobytes()
