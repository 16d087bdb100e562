"""Reading stored sniffs from outside the daemon, whether it runs or not. Nothing is written."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError
from granaryd.daemon.nose.sniff import Curve, Sniff
from granaryd.daemon.paths import exists
from granaryd.daemon.samples.folder import Entry, Method
from granaryd.daemon.store.reader import StoreReader
from granaryd.daemon.wire.protocol import TICK_S

PAGE_ROWS = 500
IS_DROPPED = "Its raw curves have been dropped, to keep the store within its bound."
# CROSS JOIN walks the sniffs, and not the far more numerous events.
SNIFFS = "FROM sniffs CROSS JOIN events USING (seq)"
FIELDS = "seq, bin, utc_s, clock_trusted, json, baseline IS NULL"
BY_EVENT = f"SELECT {FIELDS} FROM events JOIN sniffs USING (seq) WHERE"
PAGE = f"""
    SELECT {FIELDS} {SNIFFS}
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

    def method(self, site_id: str) -> Method:
        return Method(f"{site_id}/{self.nose}", self.channels, self.sample_s)


class Span(NamedTuple):
    bin: str
    sniffs: int
    first_s: float
    last_s: float


class StoredSniffs(StoreReader):
    def __init__(self, state_dir: Path) -> None:
        super().__init__(state_dir)
        if not exists(self.path):
            cure = "The daemon makes it: start that, and let it sniff."
            raise InputError(self.path, "", "there is no store yet", cure)

    def select(self, selection: Selection) -> Iterator[StoredSniff]:
        """A page at a time, so that a slow reader never holds up the daemon's checkpoints."""
        values = selection._asdict() | {"seqs": str(list(selection.seqs)), "after": 0}
        while rows := self.query(PAGE, values):
            yield from (_stored(*row) for row in rows)
            values["after"] = rows[-1][0]

    def latest(self, bin_name: str, before_s: float, count: int) -> list[StoredSniff]:
        query = f"{BY_EVENT} bin = ? AND kind = 'sniff' AND utc_s < ? ORDER BY utc_s DESC LIMIT ?"
        return [_stored(*row) for row in self.query(query, [bin_name, before_s, count])]

    def one(self, seq: int) -> StoredSniff | None:
        return next((_stored(*row) for row in self.query(f"{BY_EVENT} seq = ?", [seq])), None)

    def entry(self, stored: StoredSniff, config: Config) -> Entry:
        """For a training folder."""
        is_simulated = stored.is_simulated or config.top.allow_simulated_models
        load = partial(self.curves, stored)
        return Entry(stored.bin, stored.utc_s, str(stored.seq), is_simulated, load)

    def curves(self, stored: StoredSniff) -> Sniff:
        (blobs,) = self.query("SELECT baseline, sample FROM sniffs WHERE seq = ?", [stored.seq])
        if None in blobs:
            raise InputError(self.path, f"sniff {stored.seq}", "has no curves", IS_DROPPED)
        width = 1 + len(stored.channels)
        tables = (np.frombuffer(blob, "<f4").reshape(-1, width).astype(float) for blob in blobs)
        return Sniff(stored.channels, *(Curve(each[:, 0], each[:, 1:]) for each in tables))

    def spans(self) -> list[Span]:
        query = f"SELECT bin, count(*), min(utc_s), max(utc_s) {SNIFFS} GROUP BY bin"
        return [Span(*row) for row in self.query(query)]


def _stored(
    seq: int, bin_name: str, utc_s: float, clock_trusted: int, text: str, is_bare: int
) -> StoredSniff:
    payload = msgspec.json.decode(text, type=_Payload)
    is_dropped = bool(is_bare and payload.features)
    return StoredSniff(
        seq,
        bin_name,
        utc_s,
        bool(clock_trusted),
        payload.nose,
        "dropped" if is_dropped and not payload.problems else payload.quality,
        [each.message for each in payload.problems] + [IS_DROPPED] * is_dropped,
        tuple(payload.features),
        (payload.samples + payload.missed_samples) * TICK_S,
        payload.simulated,
    )
