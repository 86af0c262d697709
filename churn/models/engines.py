"""The two ways to run a version's transformer and network. They agree within `TOLERANCE`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from churn.errors import INSTALL_TRAIN, ModelError
from churn.models.encoder import Encoder, Input, Matrix
from churn.models.manifest import ONNX_NETWORK
from churn.records.schema import Floats, Schema, Values

EngineName = Literal["onnx", "keras"]
TOLERANCE = 1e-5
DIGITS = 6

# Rows a pass: few enough that a pass stays in the processor's cache.
_BLOCK = 1024


class Engine(Protocol):
    def encode(self, values: Values) -> Matrix: ...

    def run(self, inputs: Matrix) -> Matrix:
        """One probability for each row of inputs."""


class OnnxEngine:
    def __init__(self, folder: Path, inputs: Sequence[Input]) -> None:
        self._session = open_session((folder / ONNX_NETWORK).read_bytes())
        self._encoder = Encoder(inputs)

    def encode(self, values: Values) -> Matrix:
        return self._encoder(values)

    def run(self, inputs: Matrix) -> Matrix:
        column: Matrix = self._session.run(["probability"], {"inputs": inputs})[0]
        return column[:, 0]


def open_session(network: bytes) -> Any:
    # ONNX Runtime reports its use to its maker unless told otherwise before it is loaded.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # A pool sized from the host would fight a container's CPU limit. Workers add cores.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def open_engine(name: EngineName, folder: Path, schema: Schema, inputs: Sequence[Input]) -> Engine:
    if name == "onnx":
        return OnnxEngine(folder, inputs)
    try:
        from churn.models.keras_engine import StoredKerasEngine
    except ModuleNotFoundError as error:
        raise ModelError(f"the keras engine needs {error.name}; {INSTALL_TRAIN}") from None
    return StoredKerasEngine(folder, schema, Encoder(inputs))


def predict(engine: Engine, values: Values) -> Floats:
    """Probabilities, rounded to the digits that float32 can vouch for."""
    scores = np.empty(len(values))
    for start in range(0, len(values), _BLOCK):
        scores[start : start + _BLOCK] = engine.run(engine.encode(values[start : start + _BLOCK]))
    # What `round` does, without the overhead that shows on a few rows.
    scores *= 10**DIGITS
    np.rint(scores, out=scores)
    scores /= 10**DIGITS
    return scores
