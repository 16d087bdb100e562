"""What must hold whatever is killed. Each check names the promise that it finds broken."""

import contextlib
import json
import shutil
import sqlite3
import tempfile
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

SAME_TIME_S = 0.002
FALSE_ALARMS = ("store_damaged",)


class BrokenPromiseError(AssertionError):
    """Its arguments are the promise and the evidence."""


def require(holds, promise, evidence):
    if not holds:
        raise BrokenPromiseError(promise, evidence)


class Stored(NamedTuple):
    version: int
    stream: str | None
    events: dict  # bin and time, by seq
    entries: dict  # by number
    alerts: list


NO_STORE = Stored(0, None, {}, {}, [])


def read_store(state_dir):
    """From a copy, so that recovery is left to the daemon."""
    require(not (state_dir / "damaged").exists(), "store sound", "it was set aside")
    with tempfile.TemporaryDirectory() as folder:
        for path in state_dir.glob("store.sqlite*"):
            shutil.copy(path, folder)
        with contextlib.closing(sqlite3.connect(Path(folder, "store.sqlite"))) as db:
            try:
                return _read(db)
            except sqlite3.DatabaseError as error:
                raise BrokenPromiseError("store sound", str(error)) from error


def _read(db):
    db.execute("PRAGMA synchronous = OFF")
    verdict = db.execute("PRAGMA integrity_check").fetchall()
    require(verdict == [("ok",)], "store sound", verdict)
    if not (version := db.execute("PRAGMA user_version").fetchone()[0]):
        return NO_STORE
    return Stored(
        version,
        db.execute("SELECT id FROM stream").fetchone()[0],
        {seq: tuple(rest) for seq, *rest in db.execute("SELECT seq, bin, utc_s FROM events")},
        {n: json.loads(text) for n, text in db.execute("SELECT number, json FROM ledger")},
        [json.loads(text) for (text,) in db.execute("SELECT json FROM alerts ORDER BY rowid")],
    )


def first_arrivals(heard):
    firsts = {}
    for event in heard:
        require(event["stream"] == heard[0]["stream"], "one stream", event)
        first = firsts.setdefault(event["seq"], event)
        require(first == event, "one payload a seq", (first, event))
        require(first is not event or event["seq"] == len(firsts), "in order", (len(firsts), event))
    return firsts


def check_kept(stored, firsts, entries, acknowledged_ids):
    """All that anyone was told is in the store."""
    for seq, event in firsts.items():
        name, time_s = stored.events.get(seq, (None, 0))
        is_same = abs(datetime.fromisoformat(event["time"]).timestamp() - time_s) < SAME_TIME_S
        require(is_same and name == event["bin"], "no event lost", event)
        require(event["stream"] == stored.stream, "one stream", stored.stream)
    for entry in entries:
        require(stored.entries.get(entry["number"]) == entry, "no entry lost", entry)
    kept_ids = {each["id"] for each in stored.alerts if each["state"] == "acknowledged"}
    require(acknowledged_ids <= kept_ids, "no entry lost", acknowledged_ids - kept_ids)


def open_ids(alerts):
    """Follows each alert's life. The trial's site has one condition of a kind in each place."""
    raised, still_open = set(), {}
    for alert in alerts:
        require(alert["kind"] not in FALSE_ALARMS, "no false alarm", alert)
        if alert["state"] == "raised":
            condition = alert["bin"], alert["kind"], alert["evidence"].get("bus")
            is_new = alert["id"] not in raised and condition not in still_open.values()
            require(is_new, "raised once", alert)
            raised.add(alert["id"])
            still_open[alert["id"]] = condition
        require(alert["id"] in still_open, "raised once", alert)
        if alert["state"] == "cleared":
            del still_open[alert["id"]]
    return set(still_open)
