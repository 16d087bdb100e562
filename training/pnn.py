"""A probabilistic neural network behind a shrinkage LDA, and its ONNX graph."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sklearn.covariance import ledoit_wolf
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import GroupKFold

from granaryd.daemon.nose.sniff import Floats
from granaryd.models_onnx.model import INPUT, METADATA_KEY
from granaryd.models_onnx.mould_card import MouldCard

Indices = NDArray[np.int64]

# In standard deviations within a class, as the LDA scales them.
SPREADS = np.geomspace(0.25, 8, 11)
DEFAULT_SPREAD = 1.0
INNER_FOLDS = 10
# No feature is trusted more finely than a 12-bit ADC reads it: about 1 % of the resistance.
FEATURE_NOISE = 0.01
# A smell is unfamiliar at twice the distance that nearly any sniff keeps from other groups.
REACH_PERCENTILE = 99
REACH_FACTOR = 2
LEAST_REACH_A_FEATURE = 0.05
OPSET = 17
IR_VERSION = 8


@dataclass(frozen=True)
class Pnn:
    features: Floats
    classes: Indices
    class_count: int
    projection: Floats
    spread: float
    reach: float


def group_folds(groups: Indices, most: int) -> Iterator[tuple[Indices, Indices]]:
    """Rows to fit and rows to test. Up to `most` groups, each is left out alone."""
    if (count := min(len(np.unique(groups)), most)) > 1:
        yield from GroupKFold(count).split(groups, groups=groups)


def fit_pnn(features: Floats, classes: Indices, groups: Indices, class_count: int) -> Pnn:
    distances = euclidean_distances(features)
    distances[groups[:, None] == groups] = np.inf
    nearest = distances.min(axis=1)
    usual = np.percentile(nearest, REACH_PERCENTILE) if np.isfinite(nearest).all() else 0.0
    return Pnn(
        features,
        classes,
        class_count,
        _lda(features, classes),
        _best_spread(features, classes, groups, class_count),
        max(REACH_FACTOR * usual, LEAST_REACH_A_FEATURE * np.sqrt(features.shape[1])),
    )


def _lda(features: Floats, classes: Indices) -> Floats:
    """The directions that part the classes, scaled to unit spread within a class."""
    present, own = np.unique(classes, return_inverse=True)
    means = np.array([features[classes == each].mean(axis=0) for each in present])
    covariance = np.eye(features.shape[1]) * FEATURE_NOISE**2
    if len(features) > 1:
        covariance += ledoit_wolf(features - means[own], assume_centered=True)[0]
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    directions = np.linalg.svd((means - means.mean(axis=0)) @ whitening, full_matrices=False).Vh
    return np.asarray(whitening @ directions[: max(1, len(present) - 1)].T)


def _best_spread(features: Floats, classes: Indices, groups: Indices, class_count: int) -> float:
    """The spread with the least Brier score on held-out groups."""
    targets = np.eye(class_count)[classes]
    errors = np.zeros(len(SPREADS))
    for fit, test in group_folds(groups, INNER_FOLDS):
        if not set(classes[test]) <= set(classes[fit]):
            continue
        points = features @ _lda(features[fit], classes[fit])
        squares = euclidean_distances(points[test], points[fit], squared=True)
        for index, spread in enumerate(SPREADS):
            logs = _log_weights(classes[fit]) - squares / (2 * spread**2)
            kernels = np.exp(logs - logs.max(axis=1, keepdims=True))
            shares = kernels @ targets[fit] / kernels.sum(axis=1, keepdims=True)
            errors[index] += ((shares - targets[test]) ** 2).sum()
    # Of spreads that do equally well, the widest claims the least.
    best = np.flatnonzero(errors <= errors.min() + 1e-3)[-1]
    return float(SPREADS[best]) if errors.any() else DEFAULT_SPREAD


def _log_weights(classes: Indices) -> Floats:
    """Each class weighs the same, however many of its sniffs were collected."""
    return np.asarray(-np.log(np.bincount(classes)[classes]))


def export(pnn: Pnn, card: MouldCard) -> bytes:
    """The kernels pass through a softmax, so that a narrow spread cannot underflow them all."""
    constants = {
        "projection": pnn.projection,
        "known_features": pnn.features,
        "patterns": pnn.features @ pnn.projection,
        "exponent": np.array(-1 / (2 * pnn.spread**2)),
        "log_weights": _log_weights(pnn.classes),
        "membership": np.eye(pnn.class_count)[pnn.classes],
        "reach": np.array(pnn.reach),
    }
    tensors = [numpy_helper.from_array(each.astype("f4"), name) for name, each in constants.items()]
    tensors.append(numpy_helper.from_array(np.array([1], dtype=np.int64), "pattern_axis"))
    probabilities, strangeness = card.output_shapes
    node = helper.make_node
    nodes = [
        node("Unsqueeze", [INPUT, "pattern_axis"], ["rows"]),
        node("MatMul", ["rows", "projection"], ["points"]),
        node("Sub", ["points", "patterns"], ["offsets"]),
        node("ReduceSumSquare", ["offsets"], ["squares"], axes=[2], keepdims=0),
        node("Mul", ["squares", "exponent"], ["log_kernels"]),
        node("Add", ["log_kernels", "log_weights"], ["weighted"]),
        node("Softmax", ["weighted"], ["kernels"], axis=1),
        node("MatMul", ["kernels", "membership"], [probabilities]),
        node("Sub", ["rows", "known_features"], ["feature_offsets"]),
        node("ReduceL2", ["feature_offsets"], ["distances"], axes=[2], keepdims=0),
        node("ReduceMin", ["distances"], ["nearest"], axes=[1], keepdims=0),
        node("Div", ["nearest", "reach"], [strangeness]),
    ]
    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        nodes,
        "mould_pnn",
        [value(INPUT, TensorProto.FLOAT, ["sniffs", pnn.features.shape[1]])],
        [
            value(probabilities, TensorProto.FLOAT, ["sniffs", pnn.class_count]),
            value(strangeness, TensorProto.FLOAT, ["sniffs"]),
        ],
        tensors,
    )
    model = helper.make_model(
        graph,
        producer_name="granaryd",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(card).decode()})
    return bytes(model.SerializeToString())
