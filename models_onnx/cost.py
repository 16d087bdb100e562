"""What a graph costs, worked out before anything runs it.

Each operator that is allowed does arithmetic on shapes that the file fixes. None loops, reads a
file or takes a shape from its data, and none lets one row of the input see another.
"""

import math
import struct
from itertools import zip_longest
from typing import NamedTuple

from granaryd.models_onnx.card import Shapes
from granaryd.models_onnx.parts import Message, ModelError, foreign

ROWS = -1  # the size of the first axis, of whatever depends on the input
MOST_AXES = 4
FLOAT, INT64, DOUBLE = 1, 7, 11
ITEM_BYTES = {FLOAT: 4, INT64: 8, DOUBLE: 8}
SLOW_STEPS = 10  # for each number, where an addition takes one

SLOW = {"Exp", "Log", "Pow", "Softmax", "Tanh"}
ELEMENTWISE = SLOW | {"Abs", "Add", "Cast", "Div", "Identity", "Max", "Min", "Mul", "Neg"}
ELEMENTWISE |= {"Sqrt", "Sub"}
REDUCTIONS = {"ReduceL2", "ReduceMax", "ReduceMin", "ReduceSum", "ReduceSumSquare"}
INDEXED = REDUCTIONS | {"Gather", "Unsqueeze"}  # their second input is a constant of integers
OPERATORS = ELEMENTWISE | INDEXED | {"MatMul"}
ATTRIBUTES = {"axes", "axis", "keepdims", "to"}
MISMATCH = "its graph does not match its metadata"

Shape = tuple[int, ...]


class Cost(NamedTuple):
    """A step is one sum or product, and makes at most one number."""

    fixed_steps: int
    steps_a_row: int


def graph_cost(graph: Message, input_name: str, input_count: int, outputs: Shapes) -> Cost:
    if [each.get("name") for each in graph["inputs"]] != [input_name]:
        raise ModelError(MISMATCH)
    names = [input_name, *(each.get("name") for each in graph["constants"])]
    names += [name for node in graph["nodes"] for name in node["outputs"]]
    if not all(names) or len(set(names)) < len(names):
        raise foreign("a value with no name of its own")
    shapes: dict[str, Shape] = {input_name: (ROWS, input_count)}
    # Integers take part in no arithmetic, since a division by 0 would end the process.
    integers: dict[str, Message] = {}
    for tensor in graph["constants"]:
        shape = _constant_shape(tensor)
        if tensor["type"] == INT64:
            integers[tensor["name"]] = tensor
        else:
            shapes[tensor["name"]] = shape
    fixed_steps = steps_a_row = 0
    for node in graph["nodes"]:
        if (operator := node.get("operator", "")) not in OPERATORS:
            raise foreign(f"the operator {operator[:40]!r}")
        try:
            (name,), (shape, steps) = node["outputs"], _result(node, shapes, integers)
            if len(shape) > MOST_AXES or ROWS in shape[1:]:
                raise ValueError(shape)
        except LookupError, ValueError:
            raise foreign(f"such a use of {operator}") from None
        shapes[name] = shape
        if ROWS in shape:
            steps_a_row += steps
        else:
            fixed_steps += steps
    if any(shapes.get(name) != (ROWS, *shape) for name, shape in outputs.items()):
        raise ModelError(MISMATCH)
    return Cost(fixed_steps, steps_a_row)


def _constant_shape(tensor: Message) -> Shape:
    shape, item_bytes = tuple(tensor["dims"]), ITEM_BYTES.get(tensor.get("type", 0))
    if not item_bytes or len(shape) > MOST_AXES or min(shape, default=1) < 1:
        raise foreign("such a kind of constant")
    if len(tensor.get("data", b"")) != item_bytes * _size(shape):
        raise foreign("a constant without its data")
    return shape


def _result(
    node: Message, shapes: dict[str, Shape], integers: dict[str, Message]
) -> tuple[Shape, int]:
    """Its shape and its steps. Raises LookupError or ValueError for any unusual use."""
    operator, names = node["operator"], list(node["inputs"])
    settings = {each["name"]: each["ints"] or each["int"] for each in node["attributes"]}
    if len(settings.keys() & ATTRIBUTES) < len(node["attributes"]):
        raise ValueError(settings)
    if settings.get("to", DOUBLE) not in (FLOAT, DOUBLE):
        raise ValueError(settings)
    indices = integers[names.pop()] if operator in INDEXED and len(names) == 2 else {}
    operands = [shapes[name] for name in names]
    if operator in ELEMENTWISE:
        shape = _broadcast(operands)
        if operator == "Softmax":
            _axis(settings["axis"], shape)
        return shape, _size(shape) * (SLOW_STEPS if operator in SLOW else max(1, len(names) - 1))
    if operator == "MatMul":
        (*outer, inner), (right_inner, *columns) = operands
        if inner != right_inner or inner == ROWS or len(columns) > 1:
            raise ValueError(operands)
        return (*outer, *columns), _size((*outer, inner, *columns))
    (shape,) = operands
    if operator == "Gather":
        axis = _axis(settings.get("axis", 0), shape)
        result = (*shape[:axis], *indices["dims"], *shape[axis + 1 :])
        return result, _size(result)
    (axis,) = _axes(indices, settings)
    if operator == "Unsqueeze":
        axis = range(len(shape) + 1)[axis]
        return (*shape[:axis], 1, *shape[axis:]), _size(shape)
    axis, kept = _axis(axis, shape), (1,) * (0, 1).index(settings.get("keepdims", 1))
    return (*shape[:axis], *kept, *shape[axis + 1 :]), _size(shape)


def _axes(indices: Message, settings: Message) -> list[int]:
    """Older operators took them as an attribute."""
    if indices and "axes" not in settings and _size(indices["dims"]) == 1:
        return list(struct.unpack("<q", indices["data"]))
    if indices or not isinstance(settings["axes"], list):
        raise ValueError(settings)
    return list(settings["axes"])


def _axis(axis: object, shape: Shape) -> int:
    if not isinstance(axis, int) or shape[axis] == ROWS:
        raise ValueError(axis)
    return axis % len(shape)


def _broadcast(shapes: list[Shape]) -> Shape:
    result = []
    for sizes in zip_longest(*map(reversed, shapes), fillvalue=1):
        (size,) = set(sizes) - {1} or {1}
        result.append(size)
    return tuple(reversed(result))


def _size(shape: Shape) -> int:
    """For one row."""
    return abs(math.prod(shape))
