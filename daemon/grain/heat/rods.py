"""Imagined sensors, which show what conduction alone would do at each distance from an edge.

They stand in for the peers that a single cable lacks. Three rods run into the grain: from the
outdoor air, from the headspace, and from a floor whose difference from the grain is fading.
"""

import numpy as np

from granaryd.daemon.grain.arrays import Floats

DIFFUSIVITY_M2_DAY = 0.0095
NODES_M = np.concatenate([[0], np.cumsum(0.1 * 1.13 ** np.arange(21))])
AIR_RODS = 2
LOADED_ABOVE_FLOOR_K = 8.0
STIR_THAT_EVENS_K = 3.0


def _modes() -> tuple[Floats, Floats, Floats]:
    """Rates a day and shapes, for a rod held at its first node and insulated at its last."""
    gaps_m = np.diff(NODES_M)
    differences = np.eye(len(gaps_m)) - np.eye(len(gaps_m), k=-1)
    widths_m = (gaps_m + np.append(gaps_m[1:], 0)) / 2
    flow = -(differences.T / gaps_m) @ differences / widths_m[:, None]
    rates, shapes = np.linalg.eig(DIFFUSIVITY_M2_DAY * flow)
    return rates.real, shapes.real, np.linalg.inv(shapes.real)


RATES_A_DAY, SHAPES, INVERSE_SHAPES = _modes()


def loaded(grain_c: float) -> Floats:
    rods_c = np.full((AIR_RODS + 1, len(NODES_M)), grain_c)
    rods_c[AIR_RODS] = np.where(NODES_M > 0, LOADED_ABOVE_FLOOR_K, 0)
    return rods_c


def conducted(rods_c: Floats, airs_c: Floats, days: float) -> Floats:
    """Exact for any length of time, so weekly sweeps and gaps need no smaller steps."""
    edges_c = np.append(airs_c, 0)[:, None]
    modes_k = (rods_c[:, 1:] - edges_c) @ INVERSE_SHAPES.T * np.exp(RATES_A_DAY * days)
    return np.hstack([edges_c, edges_c + modes_k @ SHAPES.T])


def stirred(rods_c: Floats, grain_c: float, stir_k: float) -> Floats:
    """A fan or a new load evens the grain out, and sets it apart from its floor again."""
    rods_c = rods_c.copy()
    rods_c[:AIR_RODS, 1:] += (grain_c - rods_c[:AIR_RODS, 1:]) * min(1, stir_k / STIR_THAT_EVENS_K)
    rods_c[AIR_RODS, 1:] += stir_k
    return rods_c
