"""Which grain a bin's watchers have been learning about, so that they notice when it changes."""

import math
from typing import NamedTuple

from msgspec import Struct

from granaryd.daemon.config.schema import Config
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.grain.crop import find_crop
from granaryd.daemon.holding import Holding
from granaryd.daemon.lots.deeds import Load, TopUp
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot, Step

# Sensors that fresh grain has covered take this long to reach its temperature.
SETTLING_S = 2 * DAY_S
# A lot that came longer ago than this is the grain that was being watched already.
SAME_GRAIN_S = 7 * DAY_S


class Tenancy(Struct):
    arrival: int = 0  # the entry that brought the latest lot, or 0 before the first
    lot: str | None = None
    is_empty: bool = False
    top_ups: int = 0
    uncovered: list[str] = []
    settling: list[str] = []
    settled_s: float = -math.inf
    watched_since_s: float | None = None


class Change(NamedTuple):
    has_left: bool  # the grain that was watched
    is_new: bool  # nothing that was learnt applies
    is_topped_up: bool
    newly_covered: list[str]


def default_lot(config: Config, name: str, since_s: float) -> Lot | None:
    """Until a lot is loaded, the bin's default crop counts as harvested when it was first read."""
    if not (crop := config.bins[name].default_crop):
        return None
    load = Load(lot="", bin=name, crop=find_crop(config.crops, crop) or crop, at_s=since_s)
    step = Step(0, load)
    return Lot([step], step)


def turn_over(
    tenancy: Tenancy, holding: Holding, ledger: Ledger, has_trouble: bool, utc_s: float
) -> Change:
    """Brings the tenancy up to date. Nothing is forgotten unless the grain surely changed."""
    lot, was_uncovered = holding.lot, set(tenancy.uncovered)
    is_new, top_ups = False, tenancy.top_ups
    if lot:
        is_other = bool(lot.name) and lot.arrival.number != tenancy.arrival
        is_recent = lot.arrival.deed.at_s > utc_s - SAME_GRAIN_S
        # Unless the last grain had a standing entry, nobody has said that it left.
        is_new = is_other and is_recent and (tenancy.arrival in ledger.deeds or not has_trouble)
        top_ups = sum(isinstance(deed, TopUp) for _, deed in lot.steps)
    change = Change(
        has_left=not tenancy.is_empty and (not lot or (is_new and tenancy.arrival in ledger.deeds)),
        is_new=is_new,
        is_topped_up=top_ups > tenancy.top_ups,
        newly_covered=[each for each in holding.layout if is_new or each in was_uncovered],
    )
    if is_new or change.is_topped_up:
        still = tenancy.settling if utc_s < tenancy.settled_s else []
        tenancy.settling = list(dict.fromkeys([*still, *change.newly_covered]))
        tenancy.settled_s = utc_s + SETTLING_S
    tenancy.arrival = lot.arrival.number if lot else tenancy.arrival
    tenancy.lot, tenancy.is_empty = (lot.name or None) if lot else None, not lot
    tenancy.top_ups, tenancy.uncovered = top_ups, holding.uncovered
    return change
