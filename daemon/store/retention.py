"""Keeping the store within its bound. What goes is first chosen and announced, then deleted.

Its pages are used again, so the file stops growing and never needs rewriting.
"""

import math
import shutil
from collections.abc import Iterable
from typing import NamedTuple

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.history import digests
from granaryd.daemon.limits import MB
from granaryd.daemon.records import Through
from granaryd.daemon.samples.site_folder import labelled_seqs
from granaryd.daemon.store.file import StoreFile
from granaryd.daemon.store.formats import CURVES, READINGS

DROP_ABOVE, DROP_TO = 0.98, 0.96  # of the bound
LATEST_CURVES_SHARE = 0.02  # of the bound, so that recent sniffs can still be labelled
LATEST_READINGS_S = 2 * DAY_S
RESERVE_BYTES, RESERVE_SHARE = 100 * MB, 0.1  # of the disk: the lesser counts
LOW_RESERVES = 3
ROW_BYTES = 130  # of an event, its index and the heads of its rows
BATCH_EVENTS = 100
WITH_CURVES = "FROM sniffs WHERE seq > ? AND baseline IS NOT NULL"
CURVE_BYTES = f"SELECT seq, length(baseline) + length(sample) {WITH_CURVES} ORDER BY seq"
READING_BYTES = f"""
    SELECT seq, {ROW_BYTES} + coalesce(length(packed) + length(faults_json), 0)
        + coalesce(length(json), 0) + coalesce(length(baseline) + length(sample), 0)
        + coalesce(length(payload), 0)
    FROM events LEFT JOIN sweeps USING (seq) LEFT JOIN sniffs USING (seq)
        LEFT JOIN outbox USING (seq)
    WHERE seq > ? AND seq <= ? AND kind != 'alert' ORDER BY seq
"""
LAST_OLD_SEQ = f"""
    SELECT seq FROM events
    WHERE utc_s < (SELECT utc_s FROM events ORDER BY seq DESC LIMIT 1) - {LATEST_READINGS_S}
    ORDER BY seq DESC LIMIT 1
"""
BATCH = "seq > :after AND seq <= :last AND seq NOT IN (SELECT value FROM json_each(:spared))"
DELETES = {
    CURVES: [f"UPDATE sniffs SET baseline = NULL, sample = NULL WHERE {BATCH}"],
    READINGS: [
        "DELETE FROM outbox WHERE seq > :after AND seq <= :last AND topic NOT LIKE '%/alert'",
        f"DELETE FROM sweeps WHERE {BATCH}",
        f"DELETE FROM sniffs WHERE {BATCH}",
        f"DELETE FROM events WHERE {BATCH} AND kind != 'alert'",
    ],
}


class Room(NamedTuple):
    """In bytes."""

    used: int
    bound: float
    free: int  # on the disk
    is_disk_low: bool


def measure(file: StoreFile, limit_mb: float) -> Room:
    names = "page_size", "page_count", "freelist_count"
    page_bytes, pages, unused = (file.query(f"PRAGMA {each}")[0][0] for each in names)
    disk = shutil.disk_usage(file.path.parent)
    reserve = min(RESERVE_BYTES, RESERVE_SHARE * disk.total)
    # What others take of the disk only stops the file from growing.
    bound = min(limit_mb * MB, pages * page_bytes + max(disk.free - reserve, 0))
    return Room((pages - unused) * page_bytes, bound, disk.free, disk.free < LOW_RESERVES * reserve)


def choose(file: StoreFile, room: Room) -> dict[str, Through]:
    """Nothing, if there is room or nothing more may go."""
    if room.used <= DROP_ABOVE * room.bound:
        return {}
    wanted_bytes = room.used - DROP_TO * room.bound
    gone = {CURVES: 0, READINGS: 0} | dict(file.query("SELECT what, through_seq FROM dropped"))
    latest_curves = file.rows(f"{CURVE_BYTES} DESC", [gone[CURVES]])
    last_seq = _fill(latest_curves, LATEST_CURVES_SHARE * room.bound)[0]
    oldest_curves = (k for k in file.rows(CURVE_BYTES, [gone[CURVES]]) if k[0] < last_seq)
    seqs = {}
    seqs[CURVES], wanted_bytes = _fill(oldest_curves, wanted_bytes)
    if wanted_bytes > 0 and (old := file.query(LAST_OLD_SEQ)):
        readings = file.rows(READING_BYTES, [gone[READINGS], old[0][0]])
        seqs[READINGS] = _fill(readings, wanted_bytes)[0]
    time_of_seq = "SELECT utc_s FROM events WHERE seq = ?"
    return {k: Through(seq, file.query(time_of_seq, [seq])[0][0]) for k, seq in seqs.items() if seq}


def count_unsent(file: StoreFile, dropped: dict[str, Through]) -> int:
    """Of those readings, which the broker will now never get."""
    query = "SELECT count(*) FROM outbox WHERE seq <= ? AND topic NOT LIKE '%/alert'"
    return int(file.query(query, [dropped[READINGS].seq if READINGS in dropped else 0])[0][0])


def delete_some(file: StoreFile) -> bool:
    """Of what was announced, so little that nothing else need wait. False if none was left."""
    for what, through_seq, through_s, after in file.query(
        "SELECT * FROM dropped WHERE deleted_seq < through_seq LIMIT 1"
    ):
        table = "sniffs" if what == CURVES else "events"
        ahead = f"SELECT seq FROM {table} WHERE seq > ? ORDER BY seq LIMIT 1 OFFSET {BATCH_EVENTS}"
        last = min([through_seq, *(seq for (seq,) in file.query(ahead, [after]))])
        batch = {"after": after, "last": last, "spared": str(labelled_seqs(file.path.parent))}
        with file.writing() as db:
            if what == READINGS:
                digests.close_before(file.query, file.archive.layout, math.ceil(through_s / DAY_S))
            for statement in DELETES[what]:
                db.execute(statement, batch)
            db.execute("UPDATE dropped SET deleted_seq = ? WHERE what = ?", [last, what])
        return True
    return False


def _fill(sizes: Iterable[tuple[int, int]], wanted_bytes: float) -> tuple[int, float]:
    """The seq with which that many bytes are reached, or the last, and the bytes still wanted."""
    seq = 0
    for seq, size_bytes in sizes:  # noqa: B007
        if (wanted_bytes := wanted_bytes - size_bytes) <= 0:
            break
    return seq, wanted_bytes
