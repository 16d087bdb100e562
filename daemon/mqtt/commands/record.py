"""What is stored of a command. It is small whatever was sent, so that many cannot fill the card."""

from typing import Literal

import msgspec
from msgspec import Struct

from granaryd.daemon.records import Payload

KEPT_CHARACTERS = 500


class Answer(Struct):
    id: str | None
    state: Literal["done", "refused", "busy"]
    why: str | None = None
    result: Payload | None = None


class Record(Struct):
    """Stored as JSON, so a field is never renamed or removed."""

    time: str
    clock_trusted: bool
    sha256: str
    command: str  # its start
    answer: Answer


def decode_record(text: str) -> Record | None:
    """None if it is damaged."""
    try:
        return msgspec.json.decode(text, type=Record)
    except msgspec.DecodeError:
        return None


def printable(text: str) -> str:
    """Short, and with nothing that could forge a line or drive a terminal."""
    shown = "".join(each if each.isprintable() else "?" for each in text[:KEPT_CHARACTERS])
    return shown + "..." * (len(text) > KEPT_CHARACTERS)
