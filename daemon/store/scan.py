"""Reading a table past its damaged pages."""

import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

from granaryd.daemon.store.connections import STORE_ERRORS, is_denial

PAGE_ROWS = 100
LAST_ROWID = 2**40
# Steps over a hole grow with it, and overshoot its end by at most this share of its length.
OVERSHOOT = 1 / 64

Row = tuple[Any, ...]


class Scan:
    """Notes each table of which it could not read everything."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.troubles: dict[str, str] = {}  # the first, by table

    def rows(self, table: str, is_sound: Callable[[Row], object], after: int = 0) -> Iterator[Row]:
        """`is_sound` may also raise a ValueError or a TypeError."""
        query = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
        skipped = singly = 0
        while after < LAST_ROWID:
            rows = self._read(table, query, [after, 1 if singly > 0 else PAGE_ROWS])
            if rows is None and singly <= 0:
                singly = PAGE_ROWS  # the rows before the damage are still to be had
                continue
            if rows == []:
                return
            start, singly = after, max(singly - 1, 0)
            for rowid, *row in rows or ():
                if after < rowid < LAST_ROWID and self._passes(table, is_sound, tuple(row)):
                    after, skipped = rowid, 0
                    yield tuple(row)
            if after == start:
                step = 1 + int(skipped * OVERSHOOT)
                after, skipped, singly = after + step, skipped + step, singly + 1

    def whole(self, table: str, is_sound: Callable[[Row], object]) -> list[Row]:
        """A small one, which may have no rowid."""
        if (rows := self._read(table, f"SELECT * FROM {table}", [])) is None:
            return list(self.rows(table, is_sound))
        return [row for row in rows if self._passes(table, is_sound, row)]

    def _read(self, table: str, query: str, values: list[int]) -> list[Row] | None:
        try:
            return self._db.execute(query, values).fetchall()
        except (*STORE_ERRORS, MemoryError) as error:  # a garbled length can be any size
            if is_denial(error):
                raise
            self.troubles.setdefault(table, str(error))
            return None

    def _passes(self, table: str, is_sound: Callable[[Row], object], row: Row) -> bool:
        try:
            if is_sound(row):
                return True
        except ValueError, TypeError:
            pass
        self.troubles.setdefault(table, f"a row of its table {table} is garbled")
        return False
