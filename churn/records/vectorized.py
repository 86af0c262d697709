"""Takes a column of cells at once. What is not plainly valid becomes NaN, for a rule to read."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from churn.records.rules import ChoiceRule, Rule
from churn.records.schema import Floats

Cells = Sequence[Any] | NDArray[Any]

_DIGITS = re.compile(r"[0-9.-]*")


def take_column(rule: Rule, cells: Cells) -> NDArray[Any]:
    """A column's plainly valid values, with NaN for each cell that its rule must read."""
    return _as_codes(cells, rule.plain) if isinstance(rule, ChoiceRule) else _as_numbers(cells)


def _as_numbers(cells: Cells) -> NDArray[Any]:
    """Takes numbers and plain digits. Booleans are left to the rules: NumPy would read 1."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        return cells
    kinds = set(map(type, cells))
    with suppress(OverflowError, ValueError):
        if kinds <= {int, float, type(None)}:
            return np.fromiter(cells, float, len(cells))
        if kinds <= {str, type(None)} and _DIGITS.fullmatch("".join(filter(None, cells))):
            return as_array([float(cell) if cell else nan for cell in cells])
    return np.full(len(cells), nan)


def _as_codes(cells: Cells, codes: dict[str | int, float]) -> Floats:
    """The code of each cell, or NaN for one that is not spelled as in training."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        if (codes.get(0), codes.get(1)) == (0, 1) and ((cells == 0) | (cells == 1)).all():
            return cells
        distinct = np.unique(cells)
        return _as_codes(distinct.tolist(), codes)[distinct.searchsorted(cells)]
    with suppress(TypeError):
        if codes.keys().isdisjoint((0, 1)) or bool not in set(map(type, as_list(cells))):
            return as_array(list(map(codes.get, cells, repeat(nan))))
    return np.full(len(cells), nan)


def as_array(numbers: Sequence[float], kind: str = "d") -> NDArray[Any]:
    """A read-only array of the numbers, which `struct` unboxes faster than NumPy does."""
    return np.frombuffer(struct.pack(f"{len(numbers)}{kind}", *numbers), kind)


def as_list(cells: Cells) -> Sequence[Any]:
    listed: Sequence[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
    return listed
