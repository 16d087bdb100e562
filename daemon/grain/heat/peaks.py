"""The safety net, which learns nothing: a peak along a cable that keeps growing.

Heat flows downhill, so only a source can go on warming the warmest place. This finds a spot that
was there from the start, or that grew too gently for any onset to stand out.
"""

from collections.abc import Iterator

import numpy as np

from granaryd.daemon.grain.heat.history import History
from granaryd.daemon.grain.heat.places import Flags, Places
from granaryd.daemon.grain.heat.verdicts import SETTLES_IN_DAYS, Sign

PEAK_FROM_K = 0.3
GROWTH_K = 1.5
LEAST_ROWS = 4
LONGEST_DAYS = 200


def peak_signs(history: History, places: Places, is_known: Flags) -> Iterator[Sign]:
    days, temps_c, trios = history.days, history.temps_c, places.trios
    is_peak = temps_c[trios[:, 0]] - temps_c[trios[:, 1:]].max(axis=1) >= GROWTH_K
    is_fit = history.is_live & ~history.is_uncovered
    for trio in trios[is_peak & ~is_known[trios[:, 0]] & is_fit[trios].all(axis=1)]:
        since_day = max(
            history.unsettled_day[trio].max() + SETTLES_IN_DAYS, days[-1] - LONGEST_DAYS
        )
        courses_k = history.changes_k[np.ix_(days > since_day, trio)].cumsum(axis=0)
        courses_c = courses_k + temps_c[trio] - courses_k[-1:]
        is_level = courses_c[:, 0] - courses_c[:, 1:].max(axis=1) < PEAK_FROM_K
        courses_c = courses_c[np.flatnonzero(is_level).max(initial=0) :]
        if len(courses_c) >= LEAST_ROWS:
            # The lowest of three days, so that no spike or step counts.
            own_k, *beside_k = courses_c[-3:].min(axis=0) - courses_c[0]
            if (excess_k := own_k - max(*beside_k, 0)) >= GROWTH_K:
                yield Sign(int(trio[0]), float(excess_k), float(days[-1] - days[-len(courses_c)]))
