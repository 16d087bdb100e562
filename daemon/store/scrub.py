"""Reading the whole store now and then, to find damage where the daemon seldom looks."""

import contextlib
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from granaryd.daemon.store.connections import STORE_ERRORS, is_damage, uri_of
from granaryd.daemon.store.scan import Scan
from granaryd.daemon.store.soundness import row_checks


def start_scrub(path: Path, tell_damage: Callable[[str], None]) -> threading.Thread:
    """It takes minutes on a card, so it has a thread. The daemon must have the store open."""
    thread = threading.Thread(target=_scrub, args=[path, tell_damage], daemon=True)
    thread.start()
    return thread


def _scrub(path: Path, tell_damage: Callable[[str], None]) -> None:
    try:
        with contextlib.closing(sqlite3.connect(uri_of(path, "ro"), uri=True)) as db:
            damage = _find_damage(db)
    except STORE_ERRORS as error:
        damage = str(error) if is_damage(error) else None
    if damage:
        tell_damage(damage)


def _find_damage(db: sqlite3.Connection) -> str | None:
    db.execute("BEGIN")  # or a sweep could come under a layout that is newer than those read
    if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        return str(verdict.splitlines()[-1])
    scan = Scan(db)
    for table, is_sound in row_checks(db, db.execute("SELECT * FROM layouts")).items():
        deque(scan.rows(table, is_sound), maxlen=0)
    return next(iter(scan.troubles.values()), None)
