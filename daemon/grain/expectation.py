"""How far each sensor has strayed from the course of its twins, for a map of the bin.

Its twins are the sensors of its layer whose earlier past was most like its own, so that a sunlit
wall is held against a sunlit wall. The hot-spot detector weighs far more, and alone raises alerts.
"""

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.heat.departures import LEAST_TWINS, TWINS

STRAYED_DAYS, MATCHED_DAYS = 30, 90


def strayed_k(days_c: Floats, start_c: Floats, now_c: Floats, layer_of: np.ndarray) -> Floats:
    """Each sensor's change from `start_c` to `now_c`, less the median change of its twins.

    `days_c` holds daily means up to the start, by day and sensor. It is NaN without enough twins.
    """
    changes_k, strayed = now_c - start_c, np.full(len(now_c), np.nan)
    for layer in np.unique(layer_of):
        members = np.flatnonzero((layer_of == layer) & np.isfinite(changes_k))
        if len(members) > LEAST_TWINS:
            unlikeness = _unlikeness(days_c[:, members], start_c[members])
            np.fill_diagonal(unlikeness, np.inf)
            twins = np.argsort(unlikeness, kind="stable")[:, : min(TWINS, len(members) - 1)]
            strayed[members] = changes_k[members] - np.median(changes_k[members][twins], axis=1)
    return strayed


def _unlikeness(days_c: Floats, start_c: Floats) -> Floats:
    """Between each two, over the days on which both were read. The start counts as one."""
    past_c = np.vstack([days_c, start_c])
    is_read, read_c = np.isfinite(past_c).astype(float), np.nan_to_num(past_c)
    squares = (read_c**2).T @ is_read
    return np.asarray((squares + squares.T - 2 * read_c.T @ read_c) / (is_read.T @ is_read))
