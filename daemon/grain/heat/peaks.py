"""The safety net, which learns nothing: a peak along a cable that keeps growing.

Heat flows downhill, so only a source can go on warming the warmest place. This finds a spot that
was there from the start, or that grew too gently for any onset to stand out. A trough that
keeps deepening is no grain at all, but a drifting sensor.
"""

from collections.abc import Iterator

import numpy as np

from granaryd.daemon.grain.arrays import Flags
from granaryd.daemon.grain.heat.history import History
from granaryd.daemon.grain.heat.places import Places
from granaryd.daemon.grain.heat.verdicts import SETTLES_IN_DAYS, Sign

PEAK_FROM_K = 0.3
GROWTH_K = 1.5
LEAST_ROWS, LEAST_DAYS = 4, 14
LONGEST_DAYS = 200


def peak_signs(history: History, places: Places, is_known: Flags) -> Iterator[Sign]:
    days, trios = history.days, places.trios
    is_fit = (history.is_live & ~history.is_uncovered)[trios].all(axis=1) & ~is_known[trios[:, 0]]
    courses_k = history.changes_k.cumsum(axis=0)
    for way in (1, -1):
        past_c = way * (courses_k + history.temps_c - courses_k[-1])
        is_peak = past_c[-1, trios[:, 0]] - past_c[-1, trios[:, 1:]].max(axis=1) >= GROWTH_K
        has_risen = past_c[-1] - past_c.min(axis=0) >= GROWTH_K
        for trio in trios[is_peak & is_fit & has_risen[trios[:, 0]]]:
            settled_day = history.unsettled_day[trio].max() + SETTLES_IN_DAYS
            courses_c = past_c[:, trio][days > max(settled_day, days[-1] - LONGEST_DAYS)]
            is_level = courses_c[:, 0] - courses_c[:, 1:].max(axis=1) < PEAK_FROM_K
            courses_c = courses_c[np.flatnonzero(is_level).max(initial=0) :]
            age_days = days[-1] - days[-len(courses_c)]
            if len(courses_c) >= LEAST_ROWS and age_days >= LEAST_DAYS:
                # The lowest of three days, so that no spike or step counts.
                own_k, *beside_k = courses_c[-3:].min(axis=0) - courses_c[0]
                if (excess_k := own_k - max(*beside_k, 0)) >= GROWTH_K:
                    yield Sign(int(trio[0]), way * float(excess_k), float(age_days))
