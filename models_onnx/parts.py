"""Reads an ONNX file's protobuf, and refuses every part that our own models do not have.

External data, sparse tensors, functions, subgraphs and session settings are all refused by being
unknown, so a way to name a file that ONNX gains later is refused too.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

MOST_GRAPH_PARTS = 5000
MOST_FIELDS = 32
NUMBER, BYTES = 0, 2  # protobuf's wire types
DAMAGED = "not an ONNX model, or a damaged one"

Message = dict[str, Any]


class ModelError(Exception):
    """The bytes are not a model that this version can run."""


class Field(NamedTuple):
    name: str
    kind: type[int | str | memoryview] | dict[int, Field]
    repeats: bool = False


# The numbers are those of onnx.proto.
ATTRIBUTE = {
    1: Field("name", str),
    3: Field("int", int),
    8: Field("ints", int, repeats=True),
    20: Field("type", int),
}
NODE = {
    1: Field("inputs", str, repeats=True),
    2: Field("outputs", str, repeats=True),
    3: Field("name", str),
    4: Field("operator", str),
    5: Field("attributes", ATTRIBUTE, repeats=True),
}
TENSOR = {
    1: Field("dims", int, repeats=True),
    2: Field("type", int),
    8: Field("name", str),
    9: Field("data", memoryview),
}
VALUE = {1: Field("name", str), 2: Field("type", memoryview)}
GRAPH = {
    1: Field("nodes", NODE, repeats=True),
    2: Field("name", str),
    5: Field("constants", TENSOR, repeats=True),
    11: Field("inputs", VALUE, repeats=True),
    12: Field("outputs", VALUE, repeats=True),
}
MODEL = {
    1: Field("ir_version", int),
    2: Field("producer", str),
    3: Field("producer_version", str),
    6: Field("description", str),
    7: Field("graph", memoryview),
    8: Field("opsets", {1: Field("domain", str), 2: Field("version", int)}, repeats=True),
    14: Field("metadata", {1: Field("key", str), 2: Field("value", memoryview)}, repeats=True),
}
KNOWN_STRANGERS = {
    ("constants", 13): "data in another file",
    ("constants", 14): "data in another file",
    ("graph", 15): "a sparse tensor",
    ("attributes", 5): "a tensor within an operator",
    ("attributes", 6): "a graph within an operator",
    ("model", 25): "a function",
}


def foreign(what: str) -> ModelError:
    return ModelError(f"it holds {what}, which no model of granaryd's has")


def read_parts(data: memoryview, schema: dict[int, Field], name: str) -> Message:
    message: Message = {each.name: [] for each in schema.values() if each.repeats}
    most = MOST_GRAPH_PARTS if schema is GRAPH else MOST_FIELDS
    for count, (number, value) in enumerate(_fields(data), 1):
        if count > most:
            raise ModelError(f"over the limit of {most:,} parts in its {name}")
        if not (field := schema.get(number)):
            raise foreign(KNOWN_STRANGERS.get((name, number), f"field {number} in its {name}"))
        # Protobuf merges what stands twice, so onnxruntime would see another model than we do.
        if isinstance(value, int) != (field.kind is int) or (
            field.name in message and not field.repeats
        ):
            raise ModelError(DAMAGED)
        if field.repeats:
            message[field.name].append(_converted(value, field))
        else:
            message[field.name] = _converted(value, field)
    return message


def _converted(value: int | memoryview, field: Field) -> object:
    if isinstance(value, int):
        return value - 2**64 * (value >= 2**63)
    if isinstance(field.kind, dict):
        return read_parts(value, field.kind, field.name)
    try:
        return str(value, "utf-8") if field.kind is str else value
    except UnicodeDecodeError:
        raise ModelError(DAMAGED) from None


def _fields(data: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value, at = _varint(data, at)
        if tag & 7 == NUMBER:
            yield tag >> 3, value
        elif tag & 7 == BYTES and at + value <= len(data):
            yield tag >> 3, data[at : (at := at + value)]
        else:
            raise ModelError(DAMAGED)


def _varint(data: memoryview, start: int) -> tuple[int, int]:
    """With where the next thing starts."""
    value = 0
    for count, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80 and value < 2**64:
            return value, start + count + 1
    raise ModelError(DAMAGED)
