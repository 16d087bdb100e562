"""What a person should hear about their entry, since it would show a slip."""

from bisect import bisect_right
from collections.abc import Iterator

from granaryd.daemon.config.schema import Config
from granaryd.daemon.grain.crop import Crop
from granaryd.daemon.holding import Holding
from granaryd.daemon.lots.deeds import Correct, Entry, Level, Load, Measured, Portion, Result, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot
from granaryd.daemon.lots.times import local_minute

FARTHEST_SAMPLE_M = 2.0
ODD_FFA_FACTOR = 1.5


def remarks(entries: list[Entry], ledger: Ledger, config: Config) -> list[str]:
    return list(dict.fromkeys(text for each in entries for text in _remarks(each, ledger, config)))


def _remarks(entry: Entry, ledger: Ledger, config: Config) -> Iterator[str]:
    number = entry.deed.number if isinstance(entry.deed, Correct) else entry.number
    deed = ledger.deeds.get(number, entry.deed)
    if isinstance(deed, Seal):
        end_s = ledger.fumigations[deed.bin][-1].planned_end_s
        yield f"It is planned to end on {local_minute(end_s, config.zone)}."
    if not isinstance(deed, Measured | Level):
        return
    lot = ledger.lot(deed.lot)
    crop = config.crops.get(lot.load.crop, Crop())
    if (
        isinstance(deed, Load)
        and deed.variety
        and crop.ffa_limits
        and crop.of_variety(deed.variety) is crop
    ):
        limits = " and ".join(f"{each:g}" for each in crop.ffa_limits)
        known = ", ".join(crop.varieties)
        yield f"The variety names none of {known}, so its fatty acid limits are {limits}."
    if isinstance(deed, Load) and config.season_latitude_deg is None:
        yield "Set latitude_deg in the config, or the outlook takes months to learn the seasons."
    if isinstance(deed, Measured):
        yield from _about_values(number, deed, lot, lot.crop_in(config.crops))
    if not (layout := config.layouts.get(lot.bin)) or lot.closed_s:
        return
    if isinstance(deed, Portion | Level):
        covered = len(Holding(lot.bin, config, lot, is_empty=False).layout)
        mass = (
            "The lot's mass is unknown." if lot.mass_t is None else f"It has {lot.mass_t:,.10g} t."
        )
        yield f"{covered} of the {len(layout)} sensors of {lot.bin} lie in grain. {mass}"
        if not covered:
            yield "So NO GRAIN IS WATCHED there. A level is in metres, down from the full line."
    deepest_m = max(each.depth_m for each in layout.values())
    if isinstance(deed, Result) and (deed.depth_m or 0) > deepest_m + FARTHEST_SAMPLE_M:
        yield f"Check the depth of entry {number}: the deepest sensor is at {deepest_m:g} m."


def _about_values(number: int, deed: Measured, lot: Lot, crop: Crop) -> Iterator[str]:
    if (
        crop.isotherm
        and isinstance(deed, Portion)
        and (deed.moisture_pct or 0) > crop.safe_moisture_pct
    ):
        yield f"That is above the crop's safe moisture of {crop.safe_moisture_pct:g} %."
    found = deed.ffa_mg_koh_per_100g if isinstance(deed, Result) else None
    earlier = found is not None and _ffa_before(number, deed, lot)
    if earlier and found is not None and not 1 / ODD_FFA_FACTOR < found / earlier < ODD_FFA_FACTOR:
        yield f"Check entry {number}: the fatty acid value before it was {earlier:g}."


def _ffa_before(number: int, deed: Measured, lot: Lot) -> float | None:
    """The latest other value that is no later than this one."""
    end = bisect_right(lot.steps, deed.at_s, lo=1, key=lambda each: each.deed.at_s)
    for own, each in (lot.steps[index] for index in reversed(range(end))):
        is_earlier = own != number and each.at_s <= deed.at_s
        if is_earlier and isinstance(each, Measured) and each.ffa_mg_koh_per_100g:
            return each.ffa_mg_koh_per_100g
    return None
