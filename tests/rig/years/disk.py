"""A disk that can be full or read-only. SQLite itself gives the refusals, with its own codes."""

import contextlib
import errno
import os
import shutil
import sqlite3
import weakref
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from granaryd.daemon.store.formats import FILE_NAME

FULL, READ_ONLY = "full", "read-only"
TOTAL_BYTES, FREE_BYTES = 32 * 10**9, 20 * 10**9
PAGE_BYTES, MOST_PAGES = 4096, 2**30


class Database(sqlite3.Connection):
    """Unlike its base, it can be referred to weakly."""


class Disk:
    def __init__(self, state_dir):
        self.state, self.path = None, state_dir / FILE_NAME
        self._log = state_dir / f"{FILE_NAME}-wal"
        self._writers = weakref.WeakSet()
        self._connect, self._open = sqlite3.connect, os.open

    def patches(self):
        yield mock.patch.object(sqlite3, "connect", self._connect_to_disk)
        yield mock.patch.object(os, "open", self._open_on_disk)
        yield mock.patch.object(shutil, "disk_usage", self._usage)

    def turn(self, state):
        self.state = state
        for db in self._writers:
            with contextlib.suppress(sqlite3.DatabaseError):  # it is closed, or damaged
                self._restrict(db)

    def abandon(self, store):
        """Leaves the files as a kill would. Closing alone would fold the log into the store."""
        files = {each: each.read_bytes() for each in (self.path, self._log) if each.exists()}
        store.close()
        for path, content in files.items():
            path.write_bytes(content)

    def garble_a_page(self, random):
        if self.path.exists():
            with self.path.open("r+b") as file:
                file.seek(int(random.random() * self.path.stat().st_size / PAGE_BYTES) * PAGE_BYTES)
                file.write(random.randbytes(PAGE_BYTES))

    def lose(self, what):
        for path in [self._log] + [self.path] * (what == "store"):
            path.unlink(missing_ok=True)
        self.path.with_name(f"{FILE_NAME}-shm").unlink(missing_ok=True)

    def _restrict(self, db):
        db.execute(f"PRAGMA query_only = {self.state == READ_ONLY}")
        db.execute(f"PRAGMA max_page_count = {1 if self.state == FULL else MOST_PAGES}")

    def _connect_to_disk(self, name, *arguments, **options):
        db = self._connect(name, *arguments, **options, factory=Database)
        if name != ":memory:" and "mode=ro" not in str(name):
            self._writers.add(db)
            with contextlib.suppress(sqlite3.DatabaseError):
                self._restrict(db)
        return db

    def _open_on_disk(self, path, flags, *arguments, **options):
        if self.state and flags & os.O_CREAT and str(path).startswith(str(self.path.parent)):
            code = errno.EROFS if self.state == READ_ONLY else errno.ENOSPC
            if self.state == READ_ONLY or not Path(path).exists():
                raise OSError(code, os.strerror(code))
        return self._open(path, flags, *arguments, **options)

    def _usage(self, path):
        return SimpleNamespace(total=TOTAL_BYTES, free=0 if self.state == FULL else FREE_BYTES)
