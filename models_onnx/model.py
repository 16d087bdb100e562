"""Checking and running a model: one ONNX file whose metadata says what it is."""

import hashlib
import os
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from granaryd.models_onnx.card import Card
from granaryd.models_onnx.mill_card import MillCard
from granaryd.models_onnx.mould_card import MouldCard
from granaryd.models_onnx.regression_card import FfaCard, InsectsCard, PhytosterolCard

# onnxruntime's wheels upload telemetry unless told otherwise before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

METADATA_KEY = "granaryd"
SIMULATED_MOULD_MODEL = Path(__file__).parent / "mould_simulated.onnx"
INPUT = "features"
FATAL_ONLY = 4
# A graph compares each row with every training row, so a long table goes through in parts.
MOST_ROWS_A_RUN = 256

AnyCard = MouldCard | FfaCard | PhytosterolCard | InsectsCard | MillCard


class ModelError(Exception):
    """The bytes are not a model that this version can run."""


class Model:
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
            self.card: Card = msgspec.json.decode(metadata[METADATA_KEY], type=AnyCard)
        except msgspec.DecodeError as error:
            raise ModelError(f"its metadata is wrong ({error})") from error
        self.content = content
        self.name = f"{self.card.task}-{hashlib.sha256(content).hexdigest()[:8]}"
        self._outputs = list(self.card.output_shapes)
        is_single = any(each.type == "tensor(float)" for each in self._session.get_inputs())
        self._dtype = np.float32 if is_single else np.float64
        self._try_once()

    def run(self, rows: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """The card's outputs in order, each with an entry for every row."""
        inputs = rows.astype(self._dtype)
        parts = [
            self._session.run(self._outputs, {INPUT: inputs[first : first + MOST_ROWS_A_RUN]})
            for first in range(0, len(rows), MOST_ROWS_A_RUN)
        ]
        return [np.concatenate(each, dtype=np.float64) for each in zip(*parts, strict=True)]

    def _try_once(self) -> None:
        mismatch = ModelError("its graph does not match its metadata")
        try:
            outputs = self.run(np.zeros((1, self.card.input_count)))
        except Exception as error:
            raise mismatch from error
        if [each.shape[1:] for each in outputs] != list(self.card.output_shapes.values()):
            raise mismatch
