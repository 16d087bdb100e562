"""A site's past, read from its store whether the daemon runs or not."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from granaryd.daemon.config.schema import BinSection, Config
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.errors import InputError
from granaryd.daemon.history import digests, settings, sweeps
from granaryd.daemon.history.episodes import Episode, episodes
from granaryd.daemon.history.series import Series, condense
from granaryd.daemon.history.settings import Setting, Settings
from granaryd.daemon.history.sweeps import Sweeps
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.paths import exists
from granaryd.daemon.records import Payload
from granaryd.daemon.store.archive import StoredArchive, StoredLayout
from granaryd.daemon.store.formats import FIRST_WITH_DIGESTS, READINGS
from granaryd.daemon.store.reader import StoreReader, read_ledger

# Beyond both of these, a span is drawn from whole days.
MOST_SWEEPS, MOST_SWEPT_DAYS = 5000, 8
OF_BIN = "FROM events WHERE bin = ? AND kind = 'sweep'"
ALERTS = f"""
    SELECT rowid, json FROM alerts WHERE rowid > ? AND json ->> 'state' != 'repeated'
    ORDER BY rowid LIMIT {sweeps.PAGE_ROWS}
"""


class StoredHistory(StoreReader):
    def __init__(self, state_dir: Path) -> None:
        super().__init__(state_dir)
        if not exists(self.path):
            raise InputError(
                self.path, "", "there is no store yet", "The daemon makes it: start that."
            )
        self.archive = StoredArchive(self.query)

    @cached_property
    def swept_from_s(self) -> float:
        """Of the whole days before it, retention has left only the digests."""
        gone = self.dropped(READINGS)
        return math.ceil(gone.utc_s / DAY_S) * DAY_S if gone.seq else -math.inf

    def ledger(self) -> Ledger:
        return read_ledger(self.path.parent)

    def bins(self) -> list[str]:
        """Those that have left the config too."""
        return [name for (name,) in self.query("SELECT DISTINCT bin FROM layouts ORDER BY version")]

    def layout(self, bin_name: str, span: tuple[float, float] | None = None) -> StoredLayout:
        """Every column that the bin had then, or ever. Each sensor is at its last place."""
        query = "SELECT version FROM layouts WHERE bin = ? ORDER BY version DESC"
        versions = [version for (version,) in self.query(query, [bin_name])]
        last = self.sweep_at(bin_name, span[1]) if span else self.latest_sweep(bin_name)
        if span and (last or span[0] < self.swept_from_s) and self.version >= FIRST_WITH_DIGESTS:
            versions = digests.versions(self.query, bin_name, *span)
            versions += [each.version for each in self.sweeps(bin_name, span[1] - DAY_S, span[1])]
        versions[:0] = [last.version] if last else []
        layouts = list(map(self.archive.layout, dict.fromkeys(versions)))
        places_m: dict[str, tuple[float, float, float]] = {}
        for layout in layouts:
            places_m |= {k: at for k, at in layout.places_m.items() if k not in places_m}
        columns = dict.fromkeys(column for layout in layouts for column in layout.columns)
        return StoredLayout(tuple(columns), places_m)

    def settings(self, config: Config, bin_name: str) -> Settings:
        rows = self.query(settings.OF_BIN, [bin_name]) if self.version >= FIRST_WITH_DIGESTS else []
        return Settings(list(map(Setting._make, rows)), config.bins.get(bin_name, BinSection()))

    def span_s(self, bin_name: str) -> tuple[float, float] | None:
        """The times of its first and last sweep."""
        query = f"SELECT (SELECT min(utc_s) {OF_BIN}), (SELECT max(utc_s) {OF_BIN})"
        ((first_s, last_s),) = self.query(query, [bin_name] * 2)
        if first_s is not None and self.swept_from_s > -math.inf:
            query = "SELECT min(coalesce(min(first_s), ?1), ?1) FROM digests WHERE bin = ?2"
            ((first_s,),) = self.query(query, [first_s, bin_name])
        return None if first_s is None else (first_s, last_s)

    def sweeps(
        self, bin_name: str, from_s: float = -math.inf, before_s: float = math.inf
    ) -> Iterator[Sweeps]:
        return sweeps.read_sweeps(self.query, self.archive.layout, bin_name, from_s, before_s)

    def count(
        self, bin_name: str, kind: str, from_s: float, before_s: float, most: int = -1
    ) -> int:
        """Of its events."""
        events = "SELECT 1 FROM events WHERE bin = ? AND kind = ? AND utc_s >= ? AND utc_s < ?"
        query = f"SELECT count(*) FROM ({events} LIMIT ?)"
        return int(self.query(query, [bin_name, kind, from_s, before_s, most])[0][0])

    def was_swept(self, bin_name: str, from_s: float, before_s: float) -> bool:
        if from_s < self.swept_from_s and digests.versions(self.query, bin_name, from_s, before_s):
            return True
        return bool(self.count(bin_name, "sweep", from_s, before_s, most=1))

    def sweep_at(self, bin_name: str, utc_s: float) -> Sweeps | None:
        """The last one up to then."""
        query = f"SELECT {sweeps.FIELDS} {sweeps.OF_BIN} AND utc_s <= ? ORDER BY utc_s DESC LIMIT 1"
        return next(sweeps.unpack(self.query(query, [bin_name, utc_s]), self.archive.layout), None)

    def latest_sweep(self, bin_name: str) -> Sweeps | None:
        """Whatever the clock did. The + keeps SQLite from the index by time."""
        of_bin = sweeps.OF_BIN.replace("WHERE ", "WHERE +")
        query = f"SELECT {sweeps.FIELDS} {of_bin} ORDER BY seq DESC LIMIT 1"
        return next(sweeps.unpack(self.query(query, [bin_name]), self.archive.layout), None)

    def series(
        self, bin_name: str, columns: Sequence[str], from_s: float, before_s: float, rows: int
    ) -> Series:
        """Condensed to about so many rows at most."""
        step_s = (before_s - from_s) / rows
        is_long = before_s - from_s > MOST_SWEPT_DAYS * DAY_S
        if from_s < self.swept_from_s or (
            is_long and self.count(bin_name, "sweep", from_s, before_s, MOST_SWEEPS) == MOST_SWEEPS
        ):
            return self.days(bin_name, columns, from_s, before_s, math.ceil(step_s / DAY_S))
        parts = (each.series for each in self.sweeps(bin_name, from_s, before_s))
        return condense(parts, columns, from_s, step_s)

    def days(
        self, bin_name: str, columns: Sequence[str], from_s: float, before_s: float, step: int = 1
    ) -> Series:
        """A row for each `step` days in UTC. Only what lies within the span counts."""
        from_s, before_s = (self._kept_edge_s(each) for each in (from_s, before_s))
        first, last = math.ceil(from_s / DAY_S), math.floor(before_s / DAY_S)
        if first < last and self.version >= FIRST_WITH_DIGESTS:
            whole = digests.read_days(self.query, self.archive.layout, bin_name, first, last)
            ends_s = [(from_s, first * DAY_S), (last * DAY_S, before_s)]
        else:
            whole, ends_s = iter(()), [(from_s, before_s)]
        ends = (each.series for span_s in ends_s for each in self.sweeps(bin_name, *span_s))
        return condense(itertools.chain(whole, ends), columns, 0, step * DAY_S)

    def _kept_edge_s(self, utc_s: float) -> float:
        """A digest cannot be cut."""
        return round(utc_s / DAY_S) * DAY_S if utc_s < self.swept_from_s else utc_s

    def alerts(self) -> Iterator[Payload]:
        """Each event but the repeats, as it was published."""
        after = 0
        while rows := self.query(ALERTS, [after]):
            yield from (msgspec.json.decode(text) for _, text in rows)
            after = rows[-1][0]

    def episodes(self, bin_name: str | None = None) -> list[Episode]:
        """A bin's include those of the equipment on which it depends."""
        found = episodes(self.alerts())
        return [each for each in found if bin_name is None or bin_name in each.alert["bins"]]
