"""The Keras engine: `preprocessor.joblib` and `model.keras`, run by their own libraries."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from churn.errors import ModelError
from churn.models.encoder import Matrix
from churn.models.manifest import KERAS_NETWORK, PREPROCESSOR
from churn.models.quiet_keras import keras
from churn.records.schema import Number, Schema, Values


@dataclass(frozen=True)
class KerasEngine:
    schema: Schema
    transformer: Any
    network: Any

    @classmethod
    def load(cls, folder: Path, schema: Schema) -> "KerasEngine":
        try:
            network = keras.saving.load_model(folder / KERAS_NETWORK, compile=False)
            return cls(schema, joblib.load(folder / PREPROCESSOR), network)
        except (ValueError, TypeError, AttributeError, ImportError) as error:
            raise ModelError(
                f"this Keras and scikit-learn cannot load {folder} ({type(error).__name__});"
                " install the versions that its manifest lists, or use the onnx engine"
            ) from None

    def encode(self, values: Values) -> Matrix:
        return np.asarray(self.transformer.transform(as_frame(self.schema, values)), np.float32)

    def run(self, inputs: Matrix) -> Matrix:
        return np.asarray(self.network(inputs, training=False), np.float32)[:, 0]


def as_frame(schema: Schema, values: Values) -> pd.DataFrame:
    """The customers as `pandas.read_csv` gives them from a clean copy of the training table."""
    columns: dict[str, Any] = {}
    for field, column in zip(schema.fields, values.T, strict=True):
        if isinstance(field, Number):
            columns[field.name] = column
            continue
        codes, places = np.unique(column, return_inverse=True)
        spelled = [field.spell(code) if code == code else np.nan for code in codes]
        kind = object if isinstance(field.values[0], str) else float
        columns[field.name] = pd.Series(np.array(spelled, kind)[places], dtype=kind)
    return pd.DataFrame(columns)
