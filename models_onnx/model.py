"""Checking and running a model: one ONNX file whose metadata says what it is."""

import hashlib
import os
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from granaryd.models_onnx.card import Card
from granaryd.models_onnx.cost import MISMATCH, graph_cost
from granaryd.models_onnx.mill_card import MillCard
from granaryd.models_onnx.mould_card import MouldCard
from granaryd.models_onnx.parts import (
    DAMAGED,
    GRAPH,
    MODEL,
    Message,
    ModelError,
    foreign,
    read_parts,
)
from granaryd.models_onnx.regression_card import FfaCard, InsectsCard, PhytosterolCard

# onnxruntime's wheels upload telemetry unless told otherwise before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

METADATA_KEY = "granaryd"
SIMULATED_MOULD_MODEL = Path(__file__).parent / "mould_simulated.onnx"
INPUT = "features"
FATAL_ONLY = 4
OPSETS = range(17, 19)  # an operator's meaning can change with them
MOST_CARD_BYTES = 100_000
MOST_INPUTS = 2048
MOST_FIXED_STEPS = 20_000_000
# A sniff is one row, and a forecast some hundreds.
MOST_STEPS_A_SNIFF, MOST_STEPS_A_ROW = 20_000_000, 3_000_000
# A graph compares each row with every training row, so a long table goes through in parts.
MOST_ROWS_A_RUN, MOST_STEPS_A_RUN = 256, 20_000_000

AnyCard = MouldCard | FfaCard | PhytosterolCard | InsectsCard | MillCard


class Model:
    def __init__(self, content: bytes) -> None:
        """onnxruntime sees nothing of the file until all of it has been checked."""
        parts = read_parts(memoryview(content), MODEL, "model")
        self.card = _card(parts)
        self._rows_a_run = min(MOST_ROWS_A_RUN, MOST_STEPS_A_RUN // _steps_a_row(parts, self.card))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = FATAL_ONLY
        options.enable_cpu_mem_arena = False  # it would keep the memory of the largest run
        # Four letters near its start would make the same bytes a file of another format.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors have no narrower base
            raise ModelError(DAMAGED) from error
        self.content = content
        self.name = f"{self.card.task}-{hashlib.sha256(content).hexdigest()[:8]}"
        self._outputs = list(self.card.output_shapes)
        is_single = any(each.type == "tensor(float)" for each in self._session.get_inputs())
        self._dtype = np.float32 if is_single else np.float64
        self._try()

    def run(self, rows: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """The card's outputs in order, each with an entry for every row.

        The last is the strangeness. It is infinite where any output is no finite number.
        """
        inputs = rows.astype(self._dtype)
        parts = [
            self._session.run(self._outputs, {INPUT: inputs[first : first + self._rows_a_run]})
            for first in range(0, len(rows), self._rows_a_run)
        ]
        outputs = [np.concatenate(each, dtype=np.float64) for each in zip(*parts, strict=True)]
        if outputs:
            outputs[-1][~np.isfinite(np.column_stack(outputs)).all(axis=1)] = np.inf
        return outputs

    def _try(self) -> None:
        """With two counts of rows, since a graph may declare that it takes only one."""
        try:
            for count in (1, 2):
                self.run(np.zeros((count, self.card.input_count)))
        except Exception as error:
            raise ModelError(MISMATCH) from error


def _card(parts: Message) -> Card:
    metadata = {each.get("key"): each.get("value", b"") for each in parts["metadata"]}
    if METADATA_KEY not in metadata:
        raise ModelError(
            "an ONNX model without granaryd's metadata" if "graph" in parts else DAMAGED
        )
    if len(parts["metadata"]) > 1:  # onnxruntime can take its settings from there
        raise foreign("other metadata")
    _check(len(metadata[METADATA_KEY]), MOST_CARD_BYTES, "bytes of metadata")
    try:
        card: Card = msgspec.json.decode(metadata[METADATA_KEY], type=AnyCard)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ModelError(f"its metadata is wrong ({error})") from error
    _check(card.input_count, MOST_INPUTS, "inputs")
    return card


def _steps_a_row(parts: Message, card: Card) -> int:
    if any(each.get("domain") or each.get("version") not in OPSETS for each in parts["opsets"]):
        raise foreign("another set of operators")
    graph = read_parts(parts.get("graph", memoryview(b"")), GRAPH, "graph")
    cost = graph_cost(graph, INPUT, card.input_count, card.output_shapes)
    _check(cost.fixed_steps, MOST_FIXED_STEPS, "steps on constants")
    if isinstance(card, MouldCard):
        _check(cost.steps_a_row, MOST_STEPS_A_SNIFF, "steps for a sniff")
    else:
        _check(cost.steps_a_row, MOST_STEPS_A_ROW, "steps for a row")
    return cost.steps_a_row


def _check(amount: int, most: int, what: str) -> None:
    if amount > most:
        raise ModelError(f"over the limit of {most:,} {what}")
