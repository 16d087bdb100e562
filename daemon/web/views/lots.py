"""Lots and their records, and the forms that add to the ledger."""

from datetime import date, datetime, tzinfo
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from granaryd.daemon.clerk import check_pump_stops
from granaryd.daemon.control import Enter
from granaryd.daemon.lots.deeds import Confirm, Correct, Deed, Release, Seal, kind_of
from granaryd.daemon.lots.receipt import Receipt
from granaryd.daemon.lots.record import HEADINGS, entries_of, entry_row
from granaryd.daemon.lots.times import deed_time_s, local_minute, noon_s
from granaryd.daemon.lots.words import deed_words, entry_words, release_words, sealed_words
from granaryd.daemon.records import Payload
from granaryd.daemon.web.scene import Nothing, PageError, Scene


class OfLot(Struct):
    lot: str


class Form(Struct):
    """`fields` are a deed's, but its times are as typed, in the site's time zone."""

    fields: dict[str, Any]
    by: Annotated[str, Meta(max_length=64, pattern=r"^[^\x00-\x1f\x7f-\x9f]*\Z")] = ""


def listing(scene: Scene, _: Nothing) -> Payload:
    lots = [each.facts(scene.config.zone) for each in reversed(scene.ledger.lots.values())]
    return {
        "lots": sorted(lots, key=lambda each: bool(each["closed"])),
        "crops": sorted(scene.config.crops),
    }


def record(scene: Scene, asked: OfLot) -> Payload:
    ledger, zone = scene.ledger, scene.config.zone
    lot = ledger.lot(asked.lot)
    entries = [
        dict(zip(HEADINGS, entry_row(each, ledger, zone), strict=True))
        | {"standing": (standing := ledger.deeds.get(each.number))}
        | {"corrected": standing and standing != each.deed and _now_words(standing, zone)}
        for each in reversed(entries_of(lot, ledger))
    ]
    return lot.facts(zone) | {"entries": entries}


def enter(scene: Scene, form: Form) -> Payload:
    deed = _deed(scene, form.fields)
    receipt: Receipt = scene.ask(Enter([deed], f"{form.by.strip() or 'someone'} on the page"))
    if refusal := receipt.refusal:
        raise PageError.of(refusal.problem, refusal.cure)
    said = [entry_words(each, scene.config.zone) for each in receipt.entries] + receipt.remarks
    failure = check_pump_stops(scene.ask, deed.bin) if isinstance(deed, Seal) else None
    if isinstance(deed, Seal) and not failure:
        said.append(sealed_words(deed.bin))
    if isinstance(deed, Release) and not receipt.loss:
        said.append(release_words(scene.ledger.fumigations[deed.bin][-1]))
    # No refusals: the entry is in force, and must not be sent again.
    return {"said": said, "warnings": list(filter(None, [failure, receipt.loss]))}


def _now_words(deed: Deed, zone: tzinfo | None) -> str:
    return f"Now: {local_minute(deed.at_s, zone)}, {deed_words(deed, zone)}"


def _deed(scene: Scene, fields: dict[str, Any]) -> Deed:
    try:
        deed: Deed = msgspec.convert(_in_utc(scene, fields), Deed)
        if isinstance(deed, Correct):
            changes = _in_utc(scene, deed.changes)
            if changes.get("at_s") == 0:
                changes["at_s"] = scene.now_s
            deed = msgspec.structs.replace(deed, changes=changes)
    except (ValueError, TypeError, OverflowError) as error:
        raise PageError(f"That does not fit: {error}.") from error
    if odd := fields.keys() - {"deed", *deed.__struct_fields__}:
        raise PageError(f"A {kind_of(deed)} has no {min(odd)}.")
    if isinstance(deed, Seal | Release | Confirm) and deed.at_s:
        raise PageError("A fumigation starts and ends in the present.")
    return deed


def _in_utc(scene: Scene, fields: dict[str, Any]) -> dict[str, Any]:
    zone, times = scene.config.zone, {}
    if "at_s" in fields:
        typed = datetime.fromisoformat(fields["at_s"])
        # With a zone, midnight is not taken for a date alone.
        if "T" in fields["at_s"]:
            typed = typed.replace(tzinfo=zone).astimezone()
        times["at_s"] = deed_time_s(typed, zone)
    if fields.get("harvested_s") is not None:
        times["harvested_s"] = noon_s(date.fromisoformat(fields["harvested_s"]), zone)
    return fields | times
