"""Models that name a file, loop or ask for terabytes. Each is otherwise a sound model of ours."""

import itertools

import msgspec
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from rig.fuzz.models import INSECTS

CANARY = "canary.bin"  # in the working folder; it holds one float64
DOUBLE = TensorProto.DOUBLE
node = helper.make_node


def constant(name, value, dtype=np.float64):
    return numpy_helper.from_array(np.array(value, dtype), name)


def elsewhere(name):
    tensor = TensorProto(name=name, data_type=DOUBLE, dims=[1], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=CANARY)
    return tensor


def value_of(name, kind=DOUBLE, shape=None):
    return helper.make_tensor_value_info(name, kind, shape)


def model(nodes=(), constants=(), sparse=(), rows="rows", domain=None, card=INSECTS, **keys):
    """Its answer is its input plus `x`, which the nodes or the constants must give."""
    outputs = list(card.output_shapes)
    nodes = [*nodes, node("Add", ["features", "x"], ["sum"])]
    nodes += [node("ReduceSum", ["sum", "last"], [name], keepdims=0) for name in outputs]
    graph = helper.make_graph(
        nodes,
        "graph",
        [value_of("features", shape=[rows, 1])],
        list(map(value_of, outputs)),
        [*constants, constant("last", [-1], np.int64)],
        sparse_initializer=sparse,
    )
    opsets = [helper.make_opsetid("", 18)] + [helper.make_opsetid(domain or "", 1)] * bool(domain)
    made = helper.make_model(graph, ir_version=8, opset_imports=opsets, **keys)
    helper.set_model_props(made, {"granaryd": msgspec.json.encode(card).decode()})
    return made


def plain(**keys):
    return model(constants=[constant("x", [0.5])], **keys)


def _with_settings():
    made = plain()
    settings = '{"session_options": {"enable_profiling": 1}}'
    made.metadata_props.add(key="ort_config", value=settings)
    return made


def _branch():
    inner = [node("Identity", ["c"], ["y"])], "inner", [], [value_of("y")], [elsewhere("c")]
    branch = helper.make_graph(*inner)
    choice = node("If", ["yes"], ["x"], then_branch=branch, else_branch=branch)
    return model([choice], [constant("yes", True, bool)])


def _function():
    body, opsets = (
        [node("Constant", [], ["y"], value=elsewhere("c"))],
        [helper.make_opsetid("", 18)],
    )
    function = helper.make_function("own", "Read", [], ["y"], body, opsets)
    return model([node("Read", [], ["x"], domain="own")], domain="own", functions=[function])


def _context():
    keys = {"embed_mode": 0, "ep_cache_context": CANARY, "domain": "com.microsoft"}
    return model([node("EPContext", ["features"], ["x"], **keys)], domain="com.microsoft")


def _loop():
    kinds = {"n": TensorProto.INT64, "go": TensorProto.BOOL, "a": DOUBLE}
    steps = [node("Identity", ["go"], ["on"]), node("Neg", ["a"], ["b"])]
    results = [value_of("on", TensorProto.BOOL), value_of("b")]
    body = helper.make_graph(steps, "body", [value_of(*each) for each in kinds.items()], results)
    constants = [constant("turns", 2**62, np.int64), constant("one", [1])]
    return model([node("Loop", ["turns", "", "one"], ["x"], body=body)], constants)


def _spread(start, shapes):
    """Small constants, which broadcasting multiplies."""
    constants = [constant(f"c{n}", np.ones(shape)) for n, shape in enumerate(shapes)]
    wide = node("Max", [start, *(each.name for each in constants)], ["wide"])
    return model([wide], [*constants, constant("x", [0])])


def _chain():
    names = ["c", *(f"n{number}" for number in range(5000)), "x"]
    steps = [node("Neg", [a], [b]) for a, b in itertools.pairwise(names)]
    return model(steps, [constant("c", [1])])


HUGE = constant("size", [10**6, 10**6], np.int64)
SPARSE = helper.make_sparse_tensor(elsewhere("x"), constant("at", [0], np.int64), [1])

# Each with the words of its refusal.
READING = {
    "initializer": ("data in another file", lambda: model(constants=[elsewhere("x")])),
    "sparse initializer": ("a sparse tensor", lambda: model(sparse=[SPARSE])),
    "Constant": (
        "a tensor within",
        lambda: model([node("Constant", [], ["x"], value=elsewhere("c"))]),
    ),
    "subgraph": ("a graph within", _branch),
    "function": ("a function", _function),
    "EPContext": ("another set of operators", _context),
    "settings": ("other metadata", _with_settings),
}
COSTLY = {
    "Loop": ("a graph within", _loop),
    "ConstantOfShape": (
        "'ConstantOfShape'",
        lambda: model([node("ConstantOfShape", ["size"], ["x"])], [HUGE]),
    ),
    "Expand": ("'Expand'", lambda: model([node("Expand", ["features", "size"], ["x"])], [HUGE])),
    "wide constants": (
        "steps on constants",
        lambda: _spread("x", [(9999, 1, 1), (9999, 1), (9999,)]),
    ),
    "wide rows": ("steps for a row", lambda: _spread("features", [(200_000,)] + [(1,)] * 20)),
    "division of integers": (
        "use of Div",
        lambda: model(
            [node("Div", ["size", "zero"], ["x"])], [HUGE, constant("zero", 0, np.int64)]
        ),
    ),
    "many operators": ("5,000 parts", _chain),
}
