"""Checking and running a model: one ONNX file whose metadata says what it is."""

import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

# onnxruntime's wheels upload telemetry unless told otherwise before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

METADATA_KEY = "granaryd"
SIMULATED_MOULD_MODEL = Path(__file__).parent / "mould_simulated.onnx"
INPUT = "features"
OUTPUTS = ["probabilities", "strangeness"]
FATAL_ONLY = 4

Basis = Literal["site", "published", "literature", "simulated"]
Names = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class ModelError(Exception):
    """The bytes are not a model that this version can run."""


class Score(msgspec.Struct, frozen=True):
    """Measured on groups that were held out of training."""

    accuracy: float
    guessing_accuracy: float
    sniffs: int
    groups: int
    folds: int


class MouldCard(msgspec.Struct, frozen=True, kw_only=True):
    """The graph takes each channel's features in turn, all in `unit`.

    It gives each label's probability, and a strangeness that passes 1 outside the model's range.
    """

    task: Literal["mould"]
    basis: Basis
    channels: Names
    features: Names
    features_version: int
    unit: str
    sample_s: Annotated[float, msgspec.Meta(gt=0)]
    labels: Names
    spoiled: Names
    score: Score | None


class MouldModel:
    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = FATAL_ONLY
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no narrower base
            raise ModelError("not an ONNX model, or a damaged one") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in metadata:
            raise ModelError("an ONNX model without granaryd's metadata")
        try:
            self.card = msgspec.json.decode(metadata[METADATA_KEY], type=MouldCard)
        except msgspec.DecodeError as error:
            raise ModelError(f"its metadata is wrong ({error})") from error
        self._try_once()

    def run(self, features: NDArray[np.float64]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Probabilities and strangeness for each row of features."""
        probabilities, strangeness = self._session.run(OUTPUTS, {INPUT: features.astype("f4")})
        return probabilities, strangeness

    def _try_once(self) -> None:
        card = self.card
        mismatch = ModelError("its graph does not match its metadata")
        try:
            probabilities, strangeness = self.run(
                np.zeros((1, len(card.channels) * len(card.features)))
            )
        except Exception as error:
            raise mismatch from error
        if (probabilities.shape, strangeness.shape) != ((1, len(card.labels)), (1,)):
            raise mismatch
