"""Why a store may lack what was last written. It waits in the store until an alert has told it."""

from typing import Literal

from msgspec import Struct

from granaryd.daemon.records import Payload

NAME = "loss"
KEY = f":system/{NAME}"


class Loss(Struct):
    kind: Literal["store_damaged", "store_restored"]
    cause: str
    set_aside: str | None = None  # the folder
    incomplete: list[str] = []  # kinds of record
    unclosed: list[Payload] = []  # the last event of each alert that history shows as open
