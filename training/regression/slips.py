"""Finding the rows of a table that were probably mistyped."""

import numpy as np

from granaryd.daemon.grain.arrays import Flags, Floats

MOST_SLIPS_SHARE = 0.02
SPANS_AWAY = 2
MARGINS_AWAY = 4
MOST_NAMED = 5


def far_out(values: Floats) -> Flags:
    """The few values that lie further from all the others than twice the others' span.

    One such would stretch the model's range over conditions that it never met.
    """
    ordered, is_far = np.sort(values), np.zeros(len(values), bool)
    most = max(1, int(MOST_SLIPS_SHARE * len(values)))
    for count in range(1, most + 1):
        for low, high in ((0, -count - 1), (count, -1)):
            rest = ordered[low], ordered[high]
            beyond = np.maximum(rest[0] - values, values - rest[1])
            is_outside = beyond > 0
            if is_outside.any() and beyond[is_outside].min() > SPANS_AWAY * (rest[1] - rest[0]):
                is_far |= is_outside
    return is_far


def badly_missed(errors: Floats, margins: Floats) -> list[int]:
    """The worst rows first. They stay in, since a surprising result may be the true one."""
    worst = np.argsort(-abs(errors), kind="stable")
    return list(worst[(abs(errors) > MARGINS_AWAY * margins)[worst]][:MOST_NAMED].tolist())
