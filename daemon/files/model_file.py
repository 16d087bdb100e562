"""A model's file."""

from pathlib import Path

from granaryd.daemon.errors import InputError, read_bytes
from granaryd.daemon.nose.features import FEATURES_VERSION
from granaryd.models_onnx.model import Model, ModelError
from granaryd.models_onnx.mould_card import MouldCard


def read_model(path: Path) -> Model:
    cure = "Make a model with `granaryd train` or `granaryd mill plan`."
    try:
        model = Model(read_bytes(path))
    except ModelError as error:
        raise InputError(path, "", str(error), cure) from error
    if isinstance(model.card, MouldCard) and model.card.features_version != FEATURES_VERSION:
        raise InputError(path, "", "made by another version of granaryd", cure)
    return model
