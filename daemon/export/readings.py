"""A bin's sweeps as a log, and the layout that goes with it: what `replay` reads."""

import itertools
import math
from collections.abc import Iterator
from datetime import UTC
from operator import itemgetter
from typing import NamedTuple

import msgspec
import numpy as np

from granaryd.daemon.config.schema import AIR_UNITS, SWITCH
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.errors import InputError
from granaryd.daemon.export.clock_runs import Run, clock_runs
from granaryd.daemon.export.scope import Scope, Stay
from granaryd.daemon.files.layout import PLACE_COLUMNS
from granaryd.daemon.files.log_notes import AFTER_READINGS, BEFORE_READINGS, PREFIX
from granaryd.daemon.files.table_writer import Cell, NewTable
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.history import sweeps
from granaryd.daemon.history.sweeps import Sweeps
from granaryd.daemon.sweep import DECIMALS

NOT_IN_LAYOUT = "not_in_layout"
# By seq, since times may repeat. The + keeps SQLite from the index by time.
OF_RUN = """
    FROM events CROSS JOIN sweeps USING (seq)
    WHERE events.seq BETWEEN ? AND ? AND +bin = ? AND kind = 'sweep'
"""
SURVEY_PAGE = f"""
    SELECT layout_version, seq, utc_s {OF_RUN} AND utc_s >= ? AND utc_s < ?
    ORDER BY events.seq LIMIT 5000
"""
PAGE = f"SELECT {sweeps.FIELDS} {OF_RUN} ORDER BY events.seq LIMIT {sweeps.PAGE_ROWS}"


class Piece(NamedTuple):
    """Sweeps that follow each other in one run of the clock, under one layout."""

    run: Run
    version: int
    first_seq: int
    last_seq: int
    first_s: float
    last_s: float
    sweeps: int


class Readings:
    """What was stored when it was made. Later sweeps are left out."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._history = scope, scope.history
        self.bin = _only_bin(scope)
        self._pieces = self._survey()
        self.count = sum(piece.sweeps for piece in self._pieces)
        self.untrusted = self.retimed = 0  # these grow as rows are written
        self.first_s, self.last_s = self._pieces[0].first_s, self._pieces[-1].last_s
        self.layout_changes_s = [
            piece.first_s
            for before, piece in itertools.pairwise(self._pieces)
            if piece.version != before.version
        ]
        versions = dict.fromkeys(piece.version for piece in reversed(self._pieces))
        self._layouts = {k: self._history.archive.layout(k) for k in reversed(versions)}
        self.has_sensors = any(each.places_m for each in self._layouts.values())
        self._sealed_s = [
            (each.started_s, each.ended_s or math.inf)
            for each in scope.ledger.fumigations.get(self.bin, ())
            if each.started_s <= self.last_s and (each.ended_s or math.inf) > self.first_s
        ]
        names = [name for each in reversed(self._layouts.values()) for name in each.columns]
        names += [SWITCH] * bool(self._sealed_s)
        self._columns = sorted(dict.fromkeys(names), key=AIR_UNITS.__contains__)

    def log(self) -> NewTable:
        taken = {name.casefold() for name in self._columns}
        before, after = (
            [PREFIX * (key in taken) + key for key in keys]
            for keys in (BEFORE_READINGS, AFTER_READINGS)
        )
        headings = ["time", *before, *self._columns, *after]
        return NewTable("readings", headings, self._rows(), self.count)

    def layout(self) -> NewTable:
        """A sensor that was moved is at its last place."""
        places_m = {k: at for each in self._layouts.values() for k, at in each.places_m.items()}
        if not self.has_sensors:
            raise InputError(self.bin, "", "has no sensors in the grain", "Name another bin.")
        rows: list[list[Cell]] = []
        for name, place_m in places_m.items():
            versions = {
                v for v, each in self._layouts.items() if each.places_m.get(name) == place_m
            }
            there = [piece for piece in self._pieces if piece.version in versions]
            rows.append(
                [name, *place_m, *map(self._scope.local, (there[0].first_s, there[-1].last_s))]
            )
        return NewTable("layout", ["sensor", *PLACE_COLUMNS, "since", "until"], rows, len(rows))

    def _survey(self) -> list[Piece]:
        if not (runs := clock_runs(self._history.query, self.bin)):
            raise self._scope.nothing("sweep", "The daemon stores them: let that run.")
        pieces = [
            piece
            for run, stay in itertools.product(runs, self._scope.stays)
            if stay.bin == self.bin and run.start_s < stay.before_s and run.end_s >= stay.from_s
            for piece in self._pieces_of(run, stay)
        ]
        if not pieces:
            first, last = (self._scope.local(each) for each in (runs[0].start_s, runs[-1].end_s))
            cure = f"Those of {self.bin} are from {first:%F %R} to {last:%F %R}."
            raise self._scope.nothing("sweep", cure)
        return pieces

    def _pieces_of(self, run: Run, stay: Stay) -> Iterator[Piece]:
        first_seq, span_s = run.first_seq, (run.clock_s(stay.from_s), run.clock_s(stay.before_s))
        while page := self._history.query(
            SURVEY_PAGE, [first_seq, run.last_seq, self.bin, *span_s]
        ):
            for version, rows in itertools.groupby(page, itemgetter(0)):
                _, seqs, clock_s = zip(*rows, strict=True)
                first_s, last_s = run.times_s(np.array(clock_s)[[0, -1]]).tolist()
                yield Piece(run, version, seqs[0], seqs[-1], first_s, last_s, len(seqs))
            first_seq = page[-1][1] + 1

    def _rows(self) -> Iterator[list[Cell]]:
        for piece in self._pieces:
            first_seq = piece.first_seq
            while page := self._history.query(PAGE, [first_seq, piece.last_seq, self.bin]):
                for part in sweeps.unpack(page, self._layouts.__getitem__):
                    yield from self._rows_of(part, piece.run)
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
