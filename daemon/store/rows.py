"""How events and daily means become rows."""

import sqlite3
from typing import NamedTuple

import numpy as np
from msgspec.json import encode

from granaryd.daemon.config.schema import BinSection
from granaryd.daemon.forecast.diary import pick
from granaryd.daemon.history import digests
from granaryd.daemon.history.settings import note_setting
from granaryd.daemon.nose.sniff import Curve
from granaryd.daemon.records import Day, Event
from granaryd.daemon.store.file import StoreFile

DROP = """
    INSERT INTO dropped VALUES (?, ?, ?, 0) ON CONFLICT DO
    UPDATE SET through_seq = excluded.through_seq, through_s = excluded.through_s
"""


class BinForm(NamedTuple):
    """What a bin's readings were taken under."""

    layout_version: int
    columns: tuple[str, ...]
    section: BinSection


def number_event(db: sqlite3.Connection, event: Event, boot_id: str) -> int:
    monotonic_s, utc_s, clock_trusted = event.moment
    row = event.bin, event.kind, utc_s, clock_trusted, boot_id, monotonic_s
    return db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0


def insert_sweep(
    db: sqlite3.Connection, seq: int, event: Event, form: BinForm, file: StoreFile
) -> None:
    packed = np.array([event.values[each] for each in form.columns], "<f4").tobytes()
    row = seq, form.layout_version, packed, encode(event.payload["faults"]).decode()
    db.execute("INSERT INTO sweeps VALUES (?, ?, ?, ?)", row)
    digests.note_sweep(file.query, file.archive.layout, event.bin, event.moment.utc_s)
    note_setting(file.query, event.bin, form.section, event.moment.utc_s)


def insert_sniff(db: sqlite3.Connection, seq: int, event: Event, payload: bytes) -> None:
    sniff = event.sniff
    curves = [_pack(sniff.baseline), _pack(sniff.sample)] if sniff else [None, None]
    db.execute("INSERT INTO sniffs VALUES (?, ?, ?, ?)", [seq, payload.decode(), *curves])


def insert_day(db: sqlite3.Connection, day: Day, form: BinForm) -> None:
    """A day that comes twice, as the clock is set back, keeps its first readings."""
    means = pick(day.means.astype(float), day.columns, form.columns)
    row = day.bin, day.day, form.layout_version, means.astype("<f4").tobytes()
    db.execute("INSERT OR IGNORE INTO days VALUES (?, ?, ?, ?)", row)


def _pack(curve: Curve) -> bytes:
    return np.column_stack([curve.times_s, curve.kohm]).astype("<f4").tobytes()
