"""The fitted ColumnTransformer in its exported form: values in, the network's inputs out."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from churn.records.schema import Frozen, Values

Matrix = NDArray[np.float32]

# The steps take five times the result's memory, so a long table goes so many rows at a time.
_BLOCK = 4_096


class Input(Frozen):
    """One input of the network: `(x - center) / scale`, where x is `if_blank` for a blank field.

    Otherwise x is the field's value (`value`), 1 if the value is `level` and 0 if not (`level`),
    or 0 (`blank`).
    """

    field: int
    kind: Literal["value", "level", "blank"]
    level: int | None = None
    if_blank: float = 0.0
    center: float = 0.0
    scale: float = 1.0


class Encoder:
    def __init__(self, inputs: Sequence[Input]) -> None:
        def column(name: str) -> Values:
            return np.array([[getattr(one, name)] for one in inputs], dtype=float)

        self._fields = np.array([one.field for one in inputs])
        self._compared = np.array([[one.kind != "value"] for one in inputs])
        self._levels = column("level")
        self._if_blank = column("if_blank") if any(one.kind == "blank" for one in inputs) else None
        self._center = column("center")
        self._scale = column("scale")

    def __call__(self, values: Values) -> Matrix:
        if len(values) <= _BLOCK:
            return self._encode(values)
        inputs = np.empty((len(values), len(self._fields)), np.float32)
        for start in range(0, len(values), _BLOCK):
            inputs[start : start + _BLOCK] = self._encode(values[start : start + _BLOCK])
        return inputs

    def _encode(self, values: Values) -> Matrix:
        # One row for each input, so that every step runs along contiguous memory.
        cells: Values = values.T.take(self._fields, axis=0)
        inputs = np.where(self._compared, cells == self._levels, cells)
        if self._if_blank is not None:  # Otherwise the rules let no blank through.
            np.copyto(inputs, self._if_blank, where=np.isnan(cells))
        inputs -= self._center
        inputs /= self._scale
        return inputs.T.astype(np.float32, order="C")
