"""Surveys a bin from the store: plain days from their digests, and the others sweep by sweep."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from granaryd.daemon.config.schema import AIR_UNITS, Config
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.history.cover import Cover
from granaryd.daemon.history.curves import Span
from granaryd.daemon.history.series import Series
from granaryd.daemon.history.stored import OF_BIN, StoredHistory
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.reports import spans
from granaryd.daemon.reports.survey import Batch, Survey

TIMES = f"SELECT utc_s, clock_trusted {OF_BIN} AND utc_s >= ? AND utc_s < ? ORDER BY utc_s"
LATE_PERIODS = 1.5

Shown = Callable[[list[Any]], Iterable[Any]]  # gives back the steps, and shows their progress


def survey_bin(
    config: Config,
    history: StoredHistory,
    ledger: Ledger,
    name: str,
    span: Span,
    shown: Shown = iter,
) -> Survey:
    bulk, settings = Bulk(history.layout(name, span).places_m), history.settings(config, name)
    changes_s = [each.since_s for each in settings.changes]
    survey = Survey(bulk, Cover(ledger, name), span, config.zone, changes_s)
    for piece in shown(survey.pieces):
        period_s = settings.at(piece[0]).sweep_every_s
        if piece[0] < history.swept_from_s:
            survey.digested_before_s = edge_s = min(history.swept_from_s, piece[1])
            _take_digests(history, name, survey, (piece[0], edge_s), period_s)
            piece = edge_s, piece[1]
        if rows := history.query(TIMES, [name, *piece]):
            times_s, is_trusted = map(np.array, zip(*rows, strict=True))
            for batch in _batches(history, name, survey, piece, times_s, period_s):
                survey.take(batch)
            unset = [(times_s[at][0], times_s[at][-1]) for at, on in _runs(is_trusted) if not on]
            spans.extend(survey.unset_clock, unset, LATE_PERIODS * period_s)
    survey.finish()
    return survey


def _take_digests(
    history: StoredHistory, name: str, survey: Survey, piece: Span, period_s: float
) -> None:
    """All that retention has left. They do not tell when the fan ran."""
    columns = [each for each in history.layout(name, piece).columns if each != "fan"]
    days = history.days(name, columns, *piece).read_rows()
    if len(days.first_s):
        first_s, last_s = (np.clip(each, piece[0], piece[1] - 1) for each in days[1:3])
        # A day that was cut at midnight stands for its end of the piece.
        first_s[0] = piece[0] if first_s[0] - piece[0] <= DAY_S / 2 + period_s else first_s[0]
        last_s[-1] = piece[1] - 1 if piece[1] - last_s[-1] <= DAY_S / 2 + period_s else last_s[-1]
        sweeps = np.maximum(days.counts.max(axis=1), (days.last_s - days.first_s) // period_s + 1)
        survey.take(Batch(days._replace(first_s=first_s, last_s=last_s), sweeps, period_s))


def _batches(
    history: StoredHistory, name: str, survey: Survey, piece: Span, times_s: Floats, period_s: float
) -> Iterator[Batch]:
    def swept(from_s: float, before_s: float) -> Iterator[Batch]:
        for each in history.sweeps(name, from_s, before_s):
            yield Batch(each.series, np.ones(len(each.times_s)), period_s)

    first, last = (history.sweep_at(name, each) for each in times_s[[0, -1]].tolist())
    if not (survey.is_by_day and first and last and first.version == last.version):
        yield from swept(*piece)
        return
    days = history.days(name, first.layout.columns, *piece)
    starts, ends = (
        np.searchsorted(times_s, days.first_s),
        times_s.searchsorted(days.last_s, "right"),
    )
    lates = np.cumsum(np.diff(times_s, prepend=times_s[0]) > LATE_PERIODS * period_s)
    is_punctual = lates[np.minimum(starts, len(lates) - 1)] == lates[ends - 1]
    sweeps = (ends - starts).astype(float)
    in_grain = survey.in_grain(days.columns, piece[0])
    is_plain = is_punctual & _is_plain(days, sweeps, days.select(survey.bulk.names), in_grain)
    for at, is_whole in _runs(is_plain):
        if is_whole:
            yield Batch(days.rows(at), sweeps[at], period_s)
        else:
            yield from swept(days.first_s[at][0], np.nextafter(days.last_s[at][-1], np.inf))


def _is_plain(days: Series, sweeps: Floats, grain: Series, in_grain: Flags) -> Flags:
    """By day: whether its digest says all that a report would learn from its sweeps."""
    air, fan = days.select(list(AIR_UNITS)), days.select(["fan"])
    grain_read = grain.counts[:, in_grain].max(axis=1, initial=0)
    read = np.column_stack([grain_read, air.counts])
    is_plain = ((read == 0) | (read == sweeps[:, None])).all(axis=1) & ~(fan.low < fan.high)[:, 0]
    if grain_read.any():  # only its sweeps tell when the highest reading was
        is_plain[np.nanargmax(grain.high[:, in_grain]) // in_grain.sum()] = False
    return np.asarray(is_plain)


def _runs(flags: Flags) -> Iterator[tuple[slice, bool]]:
    edges = [0, *(np.flatnonzero(np.diff(flags)) + 1).tolist(), len(flags)]
    return ((slice(first, end), bool(flags[first])) for first, end in itertools.pairwise(edges))
