"""Whether a deed makes sense by itself."""

import re

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.lots.deeds import (
    MEASURES,
    Act,
    Load,
    Note,
    OfLot,
    Portion,
    Result,
)
from granaryd.daemon.quantities import QUANTITIES

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
LONGEST_NAME = 64
LONGEST_TEXT = 2000
LONGEST_STORAGE_S = 20 * 365 * DAY_S
SLACK_S = 120.0  # for clocks that differ, and times typed to the minute
RANGES = {key: QUANTITIES[key][1:] for key in MEASURES} | {
    "mass_t": (0.001, 1e6),
    "held_at_c": (-40, 60),
    "level_m": (0, 200),
    "centre_level_m": (-50, 200),
    "depth_m": (0, 200),
    "days": (1 / DAY_S, 365),
}


class LedgerError(Exception):
    def __init__(self, problem: str, cure: str) -> None:
        super().__init__(problem)
        self.problem, self.cure = problem, cure
        self.number = 0  # of the entry that is at fault


def check_deed(deed: Act, now_s: float) -> None:
    for key in deed.__struct_fields__:
        value = getattr(deed, key)
        if key in RANGES and value is not None and not RANGES[key][0] <= value <= RANGES[key][1]:
            cure = "Check it and its unit: it must lie from {:g} to {:g}.".format(*RANGES[key])
            raise LedgerError(f"{key} of {value:g} is impossible", cure)
        if isinstance(value, str) and (len(value) > LONGEST_TEXT or CONTROLS.search(value)):
            cure = f"It takes one line of up to {LONGEST_TEXT} characters."
            raise LedgerError(f"the {key} is not plain text", cure)
    if not now_s - LONGEST_STORAGE_S < deed.at_s <= now_s + SLACK_S:
        when = "in the future" if deed.at_s > now_s else "over 20 years ago"
        raise LedgerError(f"that time is {when}", "Check it, and the daemon's clock.")
    if isinstance(deed, OfLot) and not 0 < len(deed.lot.strip()) <= LONGEST_NAME:
        raise LedgerError("that is no lot's name", f"Use 1 to {LONGEST_NAME} characters.")
    if isinstance(deed, Result) and all(getattr(deed, key) is None for key in MEASURES):
        raise LedgerError("the result holds no value", "Give one, such as --moisture or --ffa.")
    if isinstance(deed, Note) and not deed.note.strip():
        raise LedgerError("the note is empty", "Write something.")
    if isinstance(deed, Portion) and not deed.source:
        _check_fresh(deed)


def _check_fresh(portion: Portion) -> None:
    cure = "Give --harvested and --moisture, or name the lot that it comes from with --from."
    if portion.harvested_s is None or portion.moisture_pct is None:
        raise LedgerError("the forecast needs the grain's age and moisture", cure)
    if isinstance(portion, Load) and not portion.crop:
        raise LedgerError("the crop is missing", "Give --crop.")
    if not -DAY_S < portion.at_s - portion.harvested_s < LONGEST_STORAGE_S:
        problem = "the harvest is after the filling, or over 20 years before it"
        raise LedgerError(problem, "Check both dates.")
