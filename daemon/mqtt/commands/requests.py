"""What a command may say, and which of the daemon's actions it then is."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from granaryd.daemon import control
from granaryd.daemon.lots.deeds import Deed

LARGEST_BYTES = 16_384
MOST_DEEDS = 50
# A deed that is in neither list cannot come over MQTT.
HARMLESS_DEEDS = ("load", "top-up", "level", "move", "close", "result", "note", "fumigation-start")
PUMP_STARTING_DEEDS = ("fumigation-end", "fumigation-none")
ID_RULE = "1 to 64 letters, digits and . _ : -"

Id = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._:-]{1,64}\Z")]
Person = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f-\x9f\u2028\u2029]{0,64}\Z")]


class RefusedError(Exception):
    """Its words are the cause and the cure."""


class Request(Struct, kw_only=True, forbid_unknown_fields=True, tag_field="do", tag=str.lower):
    id: Id
    by: Person = ""


class Status(Request):
    pass


class Trial(Request, tag="test-alert"):
    pass


class Acknowledge(Request, kw_only=True):
    alert_id: Id


class Enter(Request, kw_only=True):
    deeds: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=MOST_DEEDS)]


class _Identified(Struct):
    id: Id


def identify(payload: bytes) -> tuple[str, bytes]:
    """Gives its id, and its content in a form that spacing and the order of keys do not change."""
    if len(payload) > LARGEST_BYTES:
        raise RefusedError(f"It has over {LARGEST_BYTES} bytes. Send it in parts.")
    try:
        content = msgspec.json.decode(payload)
        sorted_json = msgspec.json.encode(content, order="sorted")
        return msgspec.convert(content, _Identified).id, sorted_json
    except msgspec.DecodeError, UnicodeError, RecursionError:
        raise RefusedError(f"Send a JSON object with an id of {ID_RULE}") from None


def parse(content: bytes, may_start_pumps: bool) -> control.Command:
    try:
        match request := msgspec.json.decode(content, type=Status | Trial | Acknowledge | Enter):
            case Acknowledge():
                return control.Acknowledge(request.alert_id)
            case Enter():
                deeds = [_deed(each, may_start_pumps) for each in request.deeds]
                return control.Enter(deeds, f"{request.by} over MQTT".strip())
            case Trial():
                return control.RaiseTestAlert()
            case _:
                return control.Status()
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusedError(f"{error}. The manual's Security page lists the commands.") from None


def _deed(keys: dict[str, Any], may_start_pumps: bool) -> Deed:
    kind = keys.get("deed")
    if kind in PUMP_STARTING_DEEDS and not may_start_pumps:
        cure = "Enter it at the granary, or set mqtt.commands_may_start_pumps."
        raise RefusedError(f"A {kind} may let a pump start. {cure}")
    if kind not in (*HARMLESS_DEEDS, *PUMP_STARTING_DEEDS):
        raise RefusedError(f"That deed cannot come over MQTT. Use: {', '.join(HARMLESS_DEEDS)}.")
    deed: Deed = msgspec.convert(keys, Deed)
    if unknown := sorted(keys.keys() - {"deed", *deed.__struct_fields__}):
        known = ", ".join(deed.__struct_fields__)
        raise RefusedError(f"A {kind} has no {unknown[0][:64]!r}. It has: {known}.")
    return deed
