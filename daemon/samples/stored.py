"""Reading stored sniffs from outside the daemon, whether it runs or not. Nothing is written."""

import contextlib
import math
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from granaryd.daemon.errors import InputError
from granaryd.daemon.nose.sniff import Curve, Sniff
from granaryd.daemon.store import FILE_NAME, check_format
from granaryd.daemon.wire.protocol import TICK_S

PAGE_ROWS = 500
# CROSS JOIN walks the sniffs, and not the far more numerous events.
SNIFFS = "FROM sniffs CROSS JOIN events USING (seq)"
PAGE = f"""
    SELECT seq, bin, utc_s, clock_trusted, json {SNIFFS}
    WHERE sniffs.seq > :after AND utc_s >= :from_s AND utc_s < :before_s
        AND (:bin IS NULL OR bin = :bin)
        AND (:seqs = '[]' OR seq IN (SELECT value FROM json_each(:seqs)))
    ORDER BY sniffs.seq LIMIT {PAGE_ROWS}
"""


class Selection(NamedTuple):
    bin: str | None = None
    from_s: float = -math.inf
    before_s: float = math.inf
    seqs: tuple[int, ...] = ()


class _Problem(msgspec.Struct):
    message: str


class _Payload(msgspec.Struct):
    nose: str
    quality: str
    samples: int
    missed_samples: int
    problems: list[_Problem]
    features: dict[str, msgspec.Raw]  # its keys order the curves' columns
    simulated: bool = False


class StoredSniff(NamedTuple):
    seq: int
    bin: str
    utc_s: float
    clock_trusted: bool
    nose: str
    quality: str
    problems: list[str]
    channels: tuple[str, ...]
    sample_s: float
    is_simulated: bool


class Span(NamedTuple):
    bin: str
    sniffs: int
    first_s: float
    last_s: float


class StoredSniffs:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME
        if not self.path.exists():
            cure = "The daemon makes it: start that, and let it sniff."
            raise InputError(self.path, "", "there is no store yet", cure)
        check_format(self.path, self._query("PRAGMA user_version")[0][0])

    def select(self, selection: Selection) -> Iterator[StoredSniff]:
        """A page at a time, so that a slow reader never holds up the daemon's checkpoints."""
        decode = msgspec.json.Decoder(_Payload).decode
        values = selection._asdict() | {"seqs": str(list(selection.seqs)), "after": 0}
        while rows := self._query(PAGE, values):
            for seq, bin_name, utc_s, clock_trusted, text in rows:
                payload = decode(text)
                yield StoredSniff(
                    seq,
                    bin_name,
                    utc_s,
                    bool(clock_trusted),
                    payload.nose,
                    payload.quality,
                    [each.message for each in payload.problems],
                    tuple(payload.features),
                    (payload.samples + payload.missed_samples) * TICK_S,
                    payload.simulated,
                )
            values["after"] = rows[-1][0]

    def curves(self, stored: StoredSniff) -> Sniff:
        (blobs,) = self._query("SELECT baseline, sample FROM sniffs WHERE seq = ?", [stored.seq])
        width = 1 + len(stored.channels)
        tables = (np.frombuffer(blob, "<f4").reshape(-1, width).astype(float) for blob in blobs)
        return Sniff(stored.channels, *(Curve(each[:, 0], each[:, 1:]) for each in tables))

    def spans(self) -> list[Span]:
        query = f"SELECT bin, count(*), min(utc_s), max(utc_s) {SNIFFS} GROUP BY bin"
        return [Span(*row) for row in self._query(query)]

    def _query(self, query: str, values: Any = ()) -> list[Any]:
        while True:
            before = self._signs_of_life()
            try:
                with contextlib.closing(sqlite3.connect(self._uri(before[0]), uri=True)) as db:
                    rows = db.execute(query, values).fetchall()
            except sqlite3.Error as error:
                if before == self._signs_of_life():
                    cure = "Run as the daemon's user or as root, and check the disk."
                    raise InputError(self.path, "", f"cannot be read ({error})", cure) from error
            else:
                # With no log we took no lock, and a daemon may have started and written meanwhile.
                if before[0] or before == self._signs_of_life():
                    return rows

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
