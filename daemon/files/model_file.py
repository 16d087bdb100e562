"""A model's file."""

from pathlib import Path

from granaryd.daemon.errors import InputError, read_bytes
from granaryd.daemon.limits import MODEL_FILE
from granaryd.daemon.nose.features import FEATURE_NAMES, FEATURES_VERSION
from granaryd.models_onnx.model import Model
from granaryd.models_onnx.mould_card import MouldCard
from granaryd.models_onnx.parts import ModelError


def read_model(path: Path) -> Model:
    cure = "Make a model with `granaryd train` or `granaryd mill plan`."
    is_installable = path.suffix == ".onnx"  # the daemon reads no other, and waits for no pipe
    try:
        model = Model(read_bytes(path, MODEL_FILE, may_wait=not is_installable))
    except ModelError as error:
        raise InputError(path, "", str(error), cure) from error
    if isinstance(card := model.card, MouldCard):
        if (card.features_version, card.features) != (FEATURES_VERSION, FEATURE_NAMES):
            raise InputError(path, "", "made by another version of granaryd", cure)
        if not set(card.spoiled) <= set(card.labels):
            raise InputError(path, "", "it alerts on a label that it never gives", cure)
    return model
