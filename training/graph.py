"""ONNX export by tracing: a model's numpy code is run once on a stand-in that writes the graph.

So each formula is written once, and what was scored is what runs. The code may use arithmetic,
`@`, the ufuncs in OPERATORS, `sum`, `min` and `max` over an axis, `rows[:, None]`,
`rows[:, :, None]`, and `rows[:, columns]` with a number or an array of them.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

import msgspec
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import NodeProto, TensorProto, helper, numpy_helper

from granaryd.daemon.grain.arrays import Floats
from granaryd.models_onnx.card import Card
from granaryd.models_onnx.model import INPUT, METADATA_KEY

OPSET = 18
IR_VERSION = 8
OPERATORS: dict[np.ufunc, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.matmul: "MatMul",
    np.power: "Pow",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.tanh: "Tanh",
    np.maximum: "Max",
    np.minimum: "Min",
}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[bytes, TensorProto] = {}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> _Traced:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return _Traced(self, name)

    def constant(self, array: np.ndarray[Any, Any]) -> str:
        tensor = numpy_helper.from_array(array)
        key, tensor.name = tensor.SerializeToString(), f"c{len(self.constants)}"
        return str(self.constants.setdefault(key, tensor).name)

    def name_of(self, operand: Any) -> str:
        """Sums are in double precision, but a float32 array is stored as small as it came."""
        if isinstance(operand, _Traced):
            return operand.name
        if (array := np.asarray(operand)).dtype == np.float32:
            return self.add("Cast", self.constant(array), to=TensorProto.DOUBLE).name
        return self.constant(array.astype(np.float64))


class _Traced(NDArrayOperatorsMixin):
    def __init__(self, graph: _Graph, name: str) -> None:
        self.graph = graph
        self.name = name

    def __array_ufunc__(self, ufunc: np.ufunc, _method: str, *operands: Any, **_: Any) -> _Traced:
        return self.graph.add(OPERATORS[ufunc], *map(self.graph.name_of, operands))

    def __getitem__(self, index: tuple[Any, ...]) -> _Traced:
        axis, last = len(index) - 1, index[-1]
        if last is None:
            return self._apply("Unsqueeze", [axis])
        return self._apply("Gather", last, axis=axis)

    def sum(self, axis: int, keepdims: bool = False) -> _Traced:
        return self._apply("ReduceSum", [axis], keepdims=keepdims)

    def min(self, axis: int, keepdims: bool = False) -> _Traced:
        return self._apply("ReduceMin", [axis], keepdims=keepdims)

    def max(self, axis: int, keepdims: bool = False) -> _Traced:
        return self._apply("ReduceMax", [axis], keepdims=keepdims)

    def _apply(self, operator: str, indices: Any, **attributes: Any) -> _Traced:
        name = self.graph.constant(np.asarray(indices, np.int64))
        return self.graph.add(operator, self.name, name, **attributes)


def export(answer: Callable[[Floats], Sequence[Floats]], card: Card) -> bytes:
    """`answer` takes rows of the card's inputs, and gives the card's outputs in order."""
    graph = _Graph()
    results = answer(cast(Floats, _Traced(graph, INPUT)))
    outputs = []
    for (name, shape), result in zip(card.output_shapes.items(), results, strict=True):
        graph.nodes.append(helper.make_node("Identity", [graph.name_of(result)], [name]))
        outputs.append(helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", *shape]))
    rows = helper.make_tensor_value_info(INPUT, TensorProto.DOUBLE, ["rows", card.input_count])
    model = helper.make_model(
        helper.make_graph(graph.nodes, card.task, [rows], outputs, list(graph.constants.values())),
        producer_name="granaryd",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(card).decode()})
    return bytes(model.SerializeToString())
