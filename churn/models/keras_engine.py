"""The Keras engine: `preprocessor.joblib` and `model.keras`, run by their own libraries."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.exceptions import InconsistentVersionWarning

from churn.models.encoder import Encoder, Matrix
from churn.models.manifest import KERAS_NETWORK, PREPROCESSOR, incompatible_libraries
from churn.models.quiet_keras import keras
from churn.records.schema import Number, Schema, Values

# The transformer and its exported form round to float32 in different places.
_INPUT_TOLERANCE = 1e-6


@dataclass(frozen=True)
class KerasEngine:
    """An engine made of a fitted scikit-learn transformer and a Keras network."""

    schema: Schema
    transformer: Any
    network: Any

    def encode(self, values: Values) -> Matrix:
        return np.asarray(self.transformer.transform(as_frame(self.schema, values)), np.float32)

    def run(self, inputs: Matrix) -> Matrix:
        return np.asarray(self.network(inputs, training=False), np.float32)[:, 0]


class StoredKerasEngine:
    """A stored version's transformer and network, which other library releases may have saved.

    scikit-learn does not promise that a pickle works in another release. So each result of the
    transformer is compared with that of `encoder`, its exported form, which needs no pickle.
    """

    def __init__(self, folder: Path, schema: Schema, encoder: Encoder) -> None:
        self._folder, self._encoder = folder, encoder
        try:
            network = keras.saving.load_model(folder / KERAS_NETWORK, compile=False)
            with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
                transformer = joblib.load(folder / PREPROCESSOR)
        except Exception as error:  # An old pickle can fail in any way.
            raise incompatible_libraries(folder) from error
        self._engine = KerasEngine(schema, transformer, network)

    def encode(self, values: Values) -> Matrix:
        expected = self._encoder(values)
        try:
            inputs = self._engine.encode(values)
        except Exception as error:
            raise incompatible_libraries(self._folder) from error
        if inputs.shape != expected.shape or not np.allclose(
            inputs, expected, rtol=_INPUT_TOLERANCE, atol=_INPUT_TOLERANCE
        ):
            raise incompatible_libraries(self._folder)
        return inputs

    def run(self, inputs: Matrix) -> Matrix:
        return self._engine.run(inputs)


def as_frame(schema: Schema, values: Values) -> pd.DataFrame:
    """The customers as `pandas.read_csv` gives them from a clean copy of the training table."""
    columns: dict[str, Any] = {}
    for field, column in zip(schema.fields, values.T, strict=True):
        if isinstance(field, Number):
            columns[field.name] = column
            continue
        codes, places = np.unique(column, return_inverse=True)
        spelled = [np.nan if np.isnan(code) else field.spell(code) for code in codes]
        kind = object if isinstance(field.values[0], str) else float
        columns[field.name] = pd.Series(np.array(spelled, kind)[places], dtype=kind)
    return pd.DataFrame(columns)
