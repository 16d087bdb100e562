"""A bin's sweeps as a log, and the layout that goes with it: what `replay` reads."""

import math
from collections.abc import Iterator
from datetime import UTC
from typing import NamedTuple

import msgspec
import numpy as np

from granaryd.daemon.config.schema import AIR_UNITS, SWITCH
from granaryd.daemon.errors import InputError
from granaryd.daemon.export.clock_runs import Run, clock_runs
from granaryd.daemon.export.scope import Scope
from granaryd.daemon.files.layout import PLACE_COLUMNS
from granaryd.daemon.files.table_writer import Cell, NewTable
from granaryd.daemon.grain.bulk import Flags, Floats
from granaryd.daemon.history import sweeps
from granaryd.daemon.history.sweeps import Sweeps
from granaryd.daemon.stopwatch import DAY_S
from granaryd.daemon.sweep import DECIMALS

NOT_IN_LAYOUT = "not_in_layout"
# By seq, since times may repeat. The + keeps SQLite from the index by time.
OF_RUN = """
    FROM events CROSS JOIN sweeps USING (seq)
    WHERE events.seq BETWEEN ? AND ? AND +bin = ? AND kind = 'sweep'
"""
PIECES = f"""
    SELECT layout_version, min(seq), max(seq), count(*), min(utc_s), max(utc_s)
    {OF_RUN} AND utc_s >= ? AND utc_s < ? GROUP BY layout_version
"""
PAGE = f"SELECT {sweeps.FIELDS} {OF_RUN} ORDER BY events.seq LIMIT {sweeps.PAGE_ROWS}"


class Era(NamedTuple):
    """The first and last sweep under one layout."""

    first_s: float
    last_s: float


class Piece(NamedTuple):
    run: Run
    first_seq: int
    last_seq: int


class Readings:
    """What was stored when it was made. Later sweeps are left out."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._history = scope, scope.history
        self.bin = _only_bin(scope)
        self._pieces: list[Piece] = []
        self.eras: dict[int, Era] = {}  # by the layout's version, the last in use coming last
        self.count = self.untrusted = self.retimed = 0  # the last two grow as rows are written
        self._survey()
        self._layouts = {k: self._history.archive.layout(k) for k in self.eras}
        self.has_sensors = any(each.places_m for each in self._layouts.values())
        self.first_s = min(era.first_s for era in self.eras.values())
        self.last_s = max(era.last_s for era in self.eras.values())
        self._sealed_s = [
            (each.started_s, each.ended_s or math.inf)
            for each in scope.ledger.fumigations.get(self.bin, ())
            if each.started_s <= self.last_s and (each.ended_s or math.inf) > self.first_s
        ]
        names = [name for each in reversed(self._layouts.values()) for name in each.columns]
        names += [SWITCH] * bool(self._sealed_s)
        self._columns = sorted(dict.fromkeys(names), key=AIR_UNITS.__contains__)

    def log(self) -> NewTable:
        before, after = ["local_time"], ["lot", "clock_trusted", "clock_read", "faults"]
        taken = {name.casefold() for name in self._columns}
        before, after = ([f"sweep_{k}" if k in taken else k for k in ks] for ks in (before, after))
        headings = ["time", *before, *self._columns, *after]
        return NewTable("readings", headings, self._rows(), self.count)

    def layout(self) -> NewTable:
        """A sensor that was moved is at its last place."""
        places_m = {k: at for each in self._layouts.values() for k, at in each.places_m.items()}
        if not self.has_sensors:
            raise InputError(self.bin, "", "has no sensors in the grain", "Name another bin.")
        rows: list[list[Cell]] = []
        for name, place_m in places_m.items():
            there = [v for v, each in self._layouts.items() if each.places_m.get(name) == place_m]
            times_s = [time_s for version in there for time_s in self.eras[version]]
            rows.append([name, *place_m, *map(self._scope.local, (min(times_s), max(times_s)))])
        return NewTable("layout", ["sensor", *PLACE_COLUMNS, "since", "until"], rows, len(rows))

    def _survey(self) -> None:
        runs = clock_runs(self._history.query, self.bin)
        for run, stay in ((run, stay) for run in runs for stay in self._scope.stays):
            if stay.bin != self.bin or run.start_s >= stay.before_s or run.end_s < stay.from_s:
                continue
            span_s = run.clock_s(stay.from_s), run.clock_s(stay.before_s)
            found = self._history.query(PIECES, [run.first_seq, run.last_seq, self.bin, *span_s])
            for version, _, _, count, *clock_s in sorted(found, key=lambda row: row[2]):
                era = Era(*run.times_s(np.array(clock_s)).tolist())
                self.eras[version] = Era(self.eras.pop(version, era).first_s, era.last_s)
                self.count += count
            if found:
                seqs = [seq for row in found for seq in row[1:3]]
                self._pieces.append(Piece(run, min(seqs), max(seqs)))
        if not runs:
            raise self._scope.nothing("sweep", "The daemon stores them: let that run.")
        if not self.count:
            first, last = (self._scope.local(each) for each in (runs[0].start_s, runs[-1].end_s))
            cure = f"Those of {self.bin} are from {first:%F %R} to {last:%F %R}."
            raise self._scope.nothing("sweep", cure)

    def _rows(self) -> Iterator[list[Cell]]:
        for run, first_seq, last_seq in self._pieces:
            while page := self._history.query(PAGE, [first_seq, last_seq, self.bin]):
                for part in sweeps.unpack(page, self._layouts.__getitem__):
                    yield from self._rows_of(part, run)
                first_seq = page[-1][1] + 1

    def _rows_of(self, part: Sweeps, run: Run) -> Iterator[list[Cell]]:
        scope, times_s, own = self._scope, run.times_s(part.times_s), set(part.layout.columns)
        values = np.full((len(times_s), len(self._columns)), np.nan)
        places = {name: index for index, name in enumerate(self._columns)}
        values[:, [places[name] for name in part.layout.columns]] = part.values
        if self._sealed_s:
            switch = values[:, places[SWITCH]] if SWITCH in own else 0.0
            values[:, places[SWITCH]] = np.where(self._is_sealed(times_s), 1.0, switch)
            own.add(SWITCH)
        absent = {name: NOT_IN_LAYOUT for name in self._columns if name not in own}
        for time_s, clock_s, numbers, faults in zip(
            times_s.tolist(),
            part.times_s.tolist(),
            values.round(DECIMALS),
            part.faults_json,
            strict=True,
        ):
            if absent:
                faults = msgspec.json.encode(msgspec.json.decode(faults) | absent).decode()
            local, is_retimed = scope.local(time_s), time_s != clock_s
            self.untrusted += not run.is_trusted
            self.retimed += is_retimed
            yield [
                # West of Greenwich an unset clock starts in 1969, which no log may.
                (local if time_s >= DAY_S else local.astimezone(UTC)).isoformat(
                    "T", "milliseconds"
                ),
                local.replace(tzinfo=None),
                numbers,
                scope.lot_in(self.bin, time_s),
                run.is_trusted and not is_retimed,
                scope.local(clock_s) if is_retimed else None,
                None if faults == "{}" else faults,
            ]

    def _is_sealed(self, times_s: Floats) -> Flags:
        """A fumigation that was only entered must reach replay too."""
        starts_s, ends_s = np.array(self._sealed_s).T[:, :, None]
        return np.asarray(((starts_s <= times_s) & (times_s < ends_s)).any(axis=0))


def _only_bin(scope: Scope) -> str:
    bins = list(dict.fromkeys(stay.bin for stay in scope.stays))
    if not bins:
        raise scope.nothing("sweep", "`granaryd lot show` tells where the lot lay, and when.")
    if len(bins) > 1:
        whose = f"lot {scope.lot.name!r} lay in" if scope.lot else "there are"
        problem = f"a log is of one bin, and {whose} {', '.join(bins)}"
        raise InputError("--bin", "", problem, f"Name one, as in --bin {bins[0]}.")
    return bins[0]
