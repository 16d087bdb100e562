"""Whether a row of the history can be used. SQLite's own check sees only its structure."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.json import decode

from granaryd.daemon.store.archive import StoredLayout
from granaryd.daemon.store.scan import Row
from granaryd.daemon.store.witness import LayoutRow

SMALL_TABLES = ("alerts", "days", "digests", "settings", "commands", "dropped")
BY_SEQ = ("events", "sweeps", "sniffs", "outbox")
TYPES: dict[str, Any] = {"INTEGER": int, "REAL": float, "TEXT": str, "BLOB": bytes}
BYTES_A_COLUMN = {"sweeps": 4, "days": 4, "digests": 16}
TOPIC = re.compile(r"[^+#\x00-\x1f\x7f-\x9f]+")


class _Alert(Struct):
    """What history and reports read of one."""

    id: str
    bin: str
    kind: str
    state: str
    severity: str
    time: datetime
    raised_time: datetime
    message: str
    sensors: list[str]
    bins: list[str]
    evidence: dict[str, Any]


def is_message(topic: object, payload: object) -> bool:
    """One that no broker would take must not hold up those behind it."""
    return isinstance(topic, str) and bool(TOPIC.fullmatch(topic)) and isinstance(payload, bytes)


def row_checks(
    db: sqlite3.Connection, layouts: Iterable[LayoutRow]
) -> dict[str, Callable[[Row], bool]]:
    """By table, for a store like this one. A check may also raise a ValueError."""
    widths = {each: len(decode(json, type=StoredLayout).columns) for each, _, json in layouts}
    return {
        table: partial(
            _is_sound, table, db.execute(f"PRAGMA table_info({table})").fetchall(), widths
        )
        for table in SMALL_TABLES + BY_SEQ
    }


def _is_sound(table: str, columns: list[Row], widths: dict[int, int], row: Row) -> bool:
    values: dict[str, Any] = {}
    for (_, name, kind, is_needed, *_), value in zip(columns, row, strict=True):
        if type(value) is not TYPES[kind] and (is_needed or value is not None):
            return False
        values[name] = value
    for name in values.keys() & {"json", "faults_json", "payload"}:
        decode(values[name], type=_Alert if table == "alerts" else dict)
    if table == "outbox":
        return is_message(values["topic"], values["payload"])
    if values.get("packed") is None:
        return True
    return len(values["packed"]) == BYTES_A_COLUMN[table] * widths.get(values["layout_version"], -1)
