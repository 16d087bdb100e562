"""A bin's readings as the few curves that a person reads, with its gaps and fan runs."""

from typing import NamedTuple

import numpy as np

from granaryd.daemon.config.schema import AIR_UNITS
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.history.cover import Cover
from granaryd.daemon.history.series import Series
from granaryd.daemon.history.settings import Settings
from granaryd.daemon.records import stale_after_s

Span = tuple[float, float]


class Curves(NamedTuple):
    """By row of the series. The grain is only what lay around the sensors throughout that row."""

    times_s: Floats
    coldest_c: Floats
    mean_c: Floats
    hottest_c: Floats
    layers_c: Floats  # each layer's mean, by row and layer
    air: dict[str, Floats]  # the means of those that were ever read


def curves(series: Series, bulk: Bulk, cover: Cover) -> Curves:
    grain = series.select(bulk.names)
    covered = cover.covered(bulk, series.first_s) & cover.covered(bulk, series.last_s)
    is_read = covered & (grain.counts > 0)
    with np.errstate(invalid="ignore"):
        mean_c = grain.mean.sum(axis=1, where=is_read, dtype=float) / is_read.sum(axis=1)
    air = series.select(list(AIR_UNITS))
    return Curves(
        series.times_s,
        np.fmin.reduce(grain.low, axis=1, where=is_read, initial=np.nan).astype(float),
        mean_c,
        np.fmax.reduce(grain.high, axis=1, where=is_read, initial=np.nan).astype(float),
        bulk.layer_means(grain.mean.astype(float), is_read),
        {
            key: means.astype(float)
            for key, means in zip(air.columns, air.mean.T, strict=True)
            if not np.isnan(means).all()
        },
    )


def gaps(series: Series, span: Span, period_s: float | Settings) -> list[Span]:
    """Where nothing at all was read for as long as makes a message stale."""
    has_reading = series.counts.any(axis=1)
    starts_s = np.r_[span[0], series.last_s[has_reading]]
    ends_s = np.r_[series.first_s[has_reading], span[1]]
    periods_s = period_s.periods_s(starts_s) if isinstance(period_s, Settings) else period_s
    is_gap = ends_s - starts_s > stale_after_s(np.asarray(periods_s))
    return list(zip(starts_s[is_gap].tolist(), ends_s[is_gap].tolist(), strict=True))


def fan_runs(series: Series, period_s: float | Floats) -> list[Span]:
    """The rows in which it ran at all. A reading stands for the period that follows it."""
    is_on = series.select(["fan"]).high[:, 0] > 0
    runs: list[Span] = []
    rows = np.column_stack(np.broadcast_arrays(series.first_s, series.last_s, period_s))
    for first_s, last_s, step_s in rows[is_on].tolist():
        is_joined = bool(runs) and first_s - runs[-1][1] < step_s / 2
        runs.append((runs.pop()[0] if is_joined else first_s, last_s + step_s))
    return runs
