"""Reading the whole store now and then, to find damage where the daemon seldom looks."""

import contextlib
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path

from granaryd.daemon.store.connections import STORE_ERRORS, is_damage


def start_scrub(path: Path, tell_damage: Callable[[str], None]) -> threading.Thread:
    """It takes minutes on a card, so it has a thread. The daemon must have the store open."""
    thread = threading.Thread(target=_scrub, args=[path, tell_damage], daemon=True)
    thread.start()
    return thread


def _scrub(path: Path, tell_damage: Callable[[str], None]) -> None:
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except STORE_ERRORS as error:
        verdict = str(error) if is_damage(error) else "ok"
    if verdict != "ok":
        tell_damage(verdict.splitlines()[-1])
