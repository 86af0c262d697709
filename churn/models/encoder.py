"""Turns checked values into the network's inputs, as the fitted ColumnTransformer would."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from churn.records.schema import Frozen, Values

Matrix = NDArray[np.float32]

# Encoding takes five times its result's memory, so a long table is done in blocks of this size.
_BLOCK_ROWS = 4_096


class Input(Frozen):
    """One input of the network, computed from one field as `(x - center) / scale`.

    If the field is blank, x is `if_blank`. Otherwise x depends on `kind`: for "value" it is the
    field's value, for "level" it is 1 if the value equals `level` and 0 if not, and for "blank" it
    is 0.
    """

    field: int
    kind: Literal["value", "level", "blank"]
    level: int | None = None
    if_blank: float = 0.0
    center: float = 0.0
    scale: float = 1.0


class Encoder:
    """Computes a manifest's inputs for many rows at once, with NumPy alone."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        def column(name: str) -> Values:
            return np.array([[getattr(input_, name)] for input_ in inputs], dtype=float)

        self._fields = np.array([input_.field for input_ in inputs])
        self._is_indicator = np.array([[input_.kind != "value"] for input_ in inputs])
        self._levels = column("level")
        self._if_blank = (
            column("if_blank") if any(input_.kind == "blank" for input_ in inputs) else None
        )
        self._center = column("center")
        self._scale = column("scale")

    def __call__(self, values: Values) -> Matrix:
        if len(values) <= _BLOCK_ROWS:
            return self._encode(values)
        inputs = np.empty((len(values), len(self._fields)), np.float32)
        for start in range(0, len(values), _BLOCK_ROWS):
            inputs[start : start + _BLOCK_ROWS] = self._encode(values[start : start + _BLOCK_ROWS])
        return inputs

    def _encode(self, values: Values) -> Matrix:
        # The values are transposed, so that every step runs along contiguous memory.
        cells: Values = values.T.take(self._fields, axis=0)
        inputs = np.where(self._is_indicator, cells == self._levels, cells)
        if self._if_blank is not None:  # Otherwise the rules let no blank through.
            np.copyto(inputs, self._if_blank, where=np.isnan(cells))
        inputs -= self._center
        inputs /= self._scale
        return inputs.T.astype(np.float32, order="C")
