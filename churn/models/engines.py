"""The engines that run a version's transformer and network: ONNX Runtime, or Keras."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from churn.errors import INSTALL_TRAIN, ModelError
from churn.models.encoder import Encoder, Input, Matrix
from churn.models.manifest import Manifest
from churn.records.schema import Floats, Values

EngineName = Literal["onnx", "keras"]
# Scores are rounded to this many places, since the networks' float32 holds about seven digits.
DIGITS = 6
# Two scores count as the same within this distance, which allows for float32's rounding.
TOLERANCE = 1e-5

# The network runs on this many rows at a time, which keeps its work in the processor's cache.
_BLOCK_ROWS = 1024


class Engine(Protocol):
    """Runs a model in two steps: from values to the network's inputs, and on to scores."""

    def encode(self, values: Values) -> Matrix:
        """The network's inputs for each row of checked values."""

    def run(self, inputs: Matrix) -> Matrix:
        """One probability for each row of inputs."""


class OnnxEngine:
    """The default engine, which needs neither scikit-learn nor TensorFlow."""

    def __init__(self, network: bytes, inputs: Sequence[Input]) -> None:
        self._session = open_session(network)
        self._encoder = Encoder(inputs)

    def encode(self, values: Values) -> Matrix:
        return self._encoder(values)

    def run(self, inputs: Matrix) -> Matrix:
        column: Matrix = self._session.run(["probability"], {"inputs": inputs})[0]
        return column[:, 0]


def open_session(network: bytes) -> Any:
    """Loads an ONNX model into a session that runs on one thread."""
    # ONNX Runtime reports its use to its maker unless told otherwise before it is loaded.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # A pool of threads sized from the host would exceed a container's CPU limit. The service uses
    # more cores by running more workers.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def open_engine(name: EngineName, folder: Path, network: bytes, manifest: Manifest) -> Engine:
    """The named engine. ONNX runs the bytes of `network`, and Keras loads from `folder`."""
    if name == "onnx":
        return OnnxEngine(network, manifest.inputs)
    try:
        from churn.models.keras_engine import StoredKerasEngine
    except ModuleNotFoundError as error:
        raise ModelError(
            f"the keras engine needs {error.name}; {INSTALL_TRAIN}", code="missing_library"
        ) from None
    return StoredKerasEngine(folder, manifest.record_schema, Encoder(manifest.inputs))


def predict(engine: Engine, values: Values) -> Floats:
    """The probability of leaving for each row, rounded to `DIGITS` places."""
    scores = np.empty(len(values))
    for start in range(0, len(values), _BLOCK_ROWS):
        scores[start : start + _BLOCK_ROWS] = engine.run(
            engine.encode(values[start : start + _BLOCK_ROWS])
        )
    # This rounds in place, since the overhead of `round` shows when there are few rows.
    scores *= 10**DIGITS
    np.rint(scores, out=scores)
    scores /= 10**DIGITS
    return scores
