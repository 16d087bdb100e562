"""Model files. What passes our checks goes on to the real onnxruntime."""

import msgspec
import numpy as np
import onnx

from granaryd.daemon.errors import InputError
from granaryd.daemon.estimates import estimate
from granaryd.daemon.files.model_file import read_model
from granaryd.daemon.mould import Classifier
from granaryd.daemon.nose.features import FEATURE_NAMES, FEATURES_VERSION
from granaryd.models_onnx import mill_card, mould_card, regression_card
from granaryd.training.formulas import softmax
from granaryd.training.graph import export
from rig.fuzz.target import Target, target, written

MOULD = mould_card.MouldCard(
    basis="site",
    channels=("a",),
    features=FEATURE_NAMES,
    features_version=FEATURES_VERSION,
    unit="ln",
    sample_s=2,
    labels=("sound", "spoiled"),
    spoiled=("spoiled",),
    score=mould_card.MouldScore(0.9, 0.5, 40, 10, 5, 0.9, 0.001, 252),
)
INSECTS = regression_card.InsectsCard(
    basis="site",
    crop="wheat",
    settings={"width": 0.5, "nodes": 3},
    inputs=(regression_card.Input("days", "days", 0, 90),),
    target="insects_per_kg",
    unit="insects_per_kg",
    score=regression_card.RegressionScore(1, 0.8, 0.9, 5, 4, 30, 6, 6),
)
MILLING = mill_card.MillCard(
    basis="site",
    inputs=(mill_card.Property("whiteness", 20, 45, 3),),
    stages=(mill_card.Stage(1, 0, 4, 10), mill_card.Stage(2, 4, 8, None)),
    score=mill_card.MillScore(0.9, 0.5, 1, 0.4, 90, 30, "levels", 10, 5),
)


def small_models():
    def shares(rows):
        weights = np.linspace(-1, 1, 16, dtype=np.float32).reshape(8, 2)
        return softmax(rows @ weights), np.sqrt(np.abs(rows[:, :, None]).sum(axis=1))[:, 0] / 9

    def bounded(rows):
        value = np.tanh(rows[:, np.array([0, 0])] / 90).min(axis=1) ** 2
        return value, value - 1, value + 1, -value

    graded = export(lambda rows: (np.log(rows[:, 0] + 1), rows[:, 0] * 0), MILLING)
    return [export(shares, MOULD), export(bounded, INSECTS), graded]


def _use(path):
    card = (model := read_model(path)).card
    msgspec.json.encode((card.facts(), card.beats_guessing))
    rows = np.linspace(-1, 50, 7 * card.input_count).reshape(7, -1)
    assert [each.shape[1:] for each in model.run(rows)] == list(card.output_shapes.values())
    if isinstance(card, regression_card.RegressionCard):
        assert all(each.why or np.isfinite(each.value) for each in estimate(model, rows))
    if isinstance(card, mould_card.MouldCard):
        classifier = Classifier(model, card)
        if not classifier.misfit(card.channels, 2):
            classifier.judge(card.channels, rows[0].reshape(len(card.channels), -1), [])


@target
def model(folder):
    yield Target(small_models(), lambda data: _use(written(folder / "m.onnx", data)), (InputError,))


@target
def model_card(folder):
    """Its length may change, which within a model's bytes would only break the protobuf."""

    def parse(data):
        graph = graphs[1 if b"insects" in data else 2 if b"milling" in data else 0]
        graph.metadata_props[0].value = data.decode(errors="replace")
        _use(written(folder / "m.onnx", graph.SerializeToString()))

    graphs = [onnx.load_from_string(each) for each in small_models()]
    yield Target([each.metadata_props[0].value.encode() for each in graphs], parse, (InputError,))
