"""The store's file through its life: read, made, refused by the disk, damaged and salvaged."""

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from granaryd.daemon.history import digests
from granaryd.daemon.paths import exists
from granaryd.daemon.store import salvage
from granaryd.daemon.store.archive import StoredArchive
from granaryd.daemon.store.connections import (
    STORE_ERRORS,
    is_damage,
    log_of,
    open_to_read,
    open_to_write,
)
from granaryd.daemon.store.formats import FILE_NAME, FORMAT_VERSION
from granaryd.daemon.store.past import Past, add_checksums, recall, write_past

log = logging.getLogger(__name__)


class StoreFile:
    """Until it can be opened to write, it is open to read."""

    def __init__(self, state_dir: Path, progress: Callable[[], None]) -> None:
        self.path, self._progress = state_dir / FILE_NAME, progress
        with contextlib.suppress(OSError):
            salvage.finish(state_dir)
        self.db = open_to_read(self.path)
        try:
            self.past = self._recall()
        except BaseException:
            self.db.close()
            raise
        self.archive = StoredArchive(self.query)
        self.is_writable = self._is_adrift = False
        self._inodes: list[int] = []
        self.failure: str | None = None  # why the latest write was refused
        self.damage = self.past.damage

    def query(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        return list(self.rows(query, values))

    def rows(self, query: str, values: Sequence[Any] = ()) -> Iterator[Any]:
        try:
            yield from self.db.execute(query, values)
        except STORE_ERRORS as error:
            self._suspect(error)
            raise

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. If that fails, `failure` says why and nothing is raised."""
        try:
            with self.db:
                yield self.db
        except STORE_ERRORS as error:
            self._suspect(error)
            self._fail(error)

    def look_for_itself(self) -> None:
        """SQLite goes on writing to a file that has been deleted."""
        if self.is_writable and self._inodes != self._find_inodes():
            self.damage, self._is_adrift = self.damage or "its file was deleted or replaced", True

    def open_to_write(self, is_rewritten: bool) -> bool:
        """After salvaging it, if it is damaged."""
        self.is_writable = False
        try:
            if self.damage:
                self._salvage()
            self.db.close()
            if not exists(self.path):
                salvage.create(self.path.parent, self.past)
            self.db = open_to_write(self.path)
            with self.db:
                if is_rewritten:
                    write_past(self.db, self.past)
                elif self.past.version < FORMAT_VERSION:
                    add_checksums(self.db)
                self.db.set_progress_handler(self._progress, 10**5)
                digests.close_past_days(self.query, self.archive.layout)
                self.db.set_progress_handler(None, 0)
        except (*STORE_ERRORS, OSError) as error:
            self.damage = self.damage or (str(error) if is_damage(error) else None)
            self._fail(error)
            if not self._is_adrift:
                self.db.close()
                self.db = open_to_read(self.path)
            return False
        self._inodes = self._find_inodes()
        self.is_writable, self.past.version = True, FORMAT_VERSION
        return True

    def _salvage(self) -> None:
        log.error("The store is damaged (%s). It is being salvaged.", self.damage)
        with contextlib.ExitStack() as ending:
            if not self._is_adrift:  # in which case only our connection still reaches it
                self.db.close()
                self.db = ending.enter_context(salvage.readable(self.path, self._progress))
            cause = f"The store was damaged ({self.damage})"
            salvage.salvage(self.db, self.path.parent, self.past, cause, self._progress)
        self.damage, self._is_adrift = None, False

    def _find_inodes(self) -> list[int]:
        with contextlib.suppress(FileNotFoundError):
            return [each.stat().st_ino for each in (self.path, log_of(self.path))]
        return []

    def _recall(self) -> Past:
        first = recall(self.db, self.path)
        if not first.damage:
            return first
        with salvage.readable(self.path, self._progress) as db:
            return replace(recall(db, self.path), damage=first.damage, loss=first.loss)

    def _suspect(self, error: Exception) -> None:
        """A file that is only open to read may be of an older format, and lack a table."""
        if self.is_writable and is_damage(error):
            self.damage = self.damage or str(error)

    def _fail(self, error: Exception) -> None:
        self.failure = getattr(error, "strerror", None) or str(error)
