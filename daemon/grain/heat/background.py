"""The courses that sound grain may take, as covariances between days.

No one covariance suits both a sunlit wall and a still core, so there is one for each pair of an
exposure and a roughness. Each sensor's own past later says which of them fit it.
"""

from typing import NamedTuple

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.heat.history import History
from granaryd.daemon.grain.heat.rods import NODES_M

# Older days are averaged in longer blocks, which keeps the matrices small.
BLOCK_EDGES_DAYS = np.r_[0:12, 12:32:2, 32:72:4, 72:136:8, 136:400:16] - 0.5
# The least distance from any edge of the grain.
EXPOSURES_M = (2.4, 1.4, 0.7, 0.0)
# Wiggles of a few days in K, drift in K per √day, and a wandering trend in K a day per √day.
ROUGHNESSES = np.array(
    [
        (0.0, 0.002, 0.0001),
        (0.0, 0.01, 0.0001),
        (0.0, 0.003, 0.0008),
        (0.05, 0.02, 0.002),
        (0.3, 0.08, 0.003),
    ]
)
WIGGLE_DAYS = 2.0
TREND_K_DAY = 0.03
ROD_SHARE = 0.3
DAILY_WAVE_K = 0.3
# Unevenness left by loading or stirring fades over these times, by these many K per √day.
FADING_DAYS = (3, 15, 60)
LOADING_FADE = 0.05
STIR_FADE = 0.02  # for each K of stir


class Blocks(NamedTuple):
    """Matrices that turn a course into the differences between its blocks, the latest first."""

    of_levels: Floats
    of_changes: Floats

    @classmethod
    def of(cls, history: History) -> Blocks:
        days = history.days
        blocks = np.unique(np.searchsorted(BLOCK_EDGES_DAYS, days[-1] - days), return_inverse=True)[
            1
        ]
        means = np.zeros((blocks.max() + 1, len(days)))
        means[blocks, np.arange(len(days))] = [row.sweeps for row in history.rows]
        of_levels = -np.diff(means / means.sum(axis=1, keepdims=True), axis=0)
        return cls(of_levels, -np.cumsum(of_levels, axis=1)[:, :-1])


def covariances(history: History, blocks: Blocks) -> Floats:
    """By exposure and roughness, before the peers add their own courses."""
    days, levels = history.days, blocks.of_levels
    root_spans = np.sqrt(np.diff(days))
    since_days = np.maximum(days[:, None] - days[:-1], 0)
    ramps = levels @ since_days
    sweeps = np.array([row.sweeps for row in history.rows])
    coverage = sweeps / np.median(sweeps)
    shared = (
        _outer(levels * history.noise_k / np.sqrt(coverage))
        + _outer(ramps[:, :1] * TREND_K_DAY)
        + _stirring(history, blocks, since_days)
    )
    nearness = np.exp(-0.5 * ((days[:, None] - days) / WIGGLE_DAYS) ** 2)
    kinds = [
        levels @ nearness @ levels.T,
        _outer(blocks.of_changes * root_spans),
        _outer(ramps * root_spans),
    ]
    rough = np.tensordot(ROUGHNESSES**2, kinds, 1)
    rods_k = ROD_SHARE * np.tensordot(levels, history.rods.temps_c, 1)
    exposed = np.array(
        [
            _outer(rods_k[:, :, least_m <= NODES_M].reshape(len(levels), -1))
            for least_m in EXPOSURES_M
        ]
    )
    # At the very edge, part of a day is no fair sample of the whole.
    exposed[-1] += _outer(levels * DAILY_WAVE_K * np.maximum(1 - coverage, 0))
    return np.asarray(shared + exposed[:, None] + rough)


def _stirring(history: History, blocks: Blocks, since_days: Floats) -> Floats:
    """A stirred day says nothing, nor much those beside it, and the grain then settles."""
    stirs_k = np.pad([row.stir_k for row in history.rows[1:]], 1)
    stirs_k = np.max([stirs_k[1:-1], stirs_k[:-2] / 2, stirs_k[2:] / 2], axis=0)
    fades = STIR_FADE * stirs_k
    if history.rows[0].day == 0:
        fades[0] += LOADING_FADE
    starts = np.flatnonzero(fades)
    settling = [
        blocks.of_levels @ np.exp(-since_days[:, starts] / days) * fades[starts] * days**0.5
        for days in FADING_DAYS
    ]
    return _outer(np.hstack([blocks.of_changes * stirs_k, *settling]))


def _outer(courses: Floats) -> Floats:
    products: Floats = courses @ courses.T
    return products
