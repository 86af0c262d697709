"""Holds the customers whose outcome is known, for fitting a model and for judging it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from churn.days import Days, Duration
from churn.errors import InputError, Notice
from churn.phrases import counted
from churn.records.schema import MIN_GROUP_SIZE, Flags, Rows, Values
from churn.statistics.metrics import count_customers

if TYPE_CHECKING:
    import polars as pl

# A function that allows for campaigns. It takes a table's name, its rows' ids and days, and the
# horizon. It returns how many times each row is to count (None if all count once), and notices.
Weighing = Callable[
    [str, "pl.Series | None", Days | None, Duration | None], tuple[Rows | None, list[Notice]]
]

# This many rows nearly always show enough customers, which saves sorting the rest.
_FIRST_ROWS = 1000


@dataclass(frozen=True)
class Labelled:
    """Customers with their outcomes. `rows` are their places in the table, from 0.

    The rows of one customer share a number in `customers`. Rows with times have `days`.
    """

    values: Values
    left: Flags
    rows: Rows
    customers: Rows
    days: Days | None = None

    def __getitem__(self, chosen: Flags | Rows | slice) -> Labelled:
        parts = self.values[chosen], self.left[chosen], self.rows[chosen], self.customers[chosen]
        return Labelled(*parts, None if self.days is None else self.days[chosen])

    def __len__(self) -> int:
        return len(self.left)

    def sample(self, most: int) -> slice:
        """A slice that takes up to this many of the rows, evenly spread."""
        return slice(0, len(self), -(-len(self) // most))

    def count(self, chosen: Flags | slice = slice(None)) -> int:
        """The number of different customers among these rows."""
        return count_customers(self.customers[chosen])

    def is_crowd(self, chosen: Flags) -> bool:
        """Whether these rows are of enough customers for a figure about them to be shown."""
        numbers = self.customers[chosen]
        return any(len(np.unique(n)) >= MIN_GROUP_SIZE for n in (numbers[:_FIRST_ROWS], numbers))

    def keys(self) -> list[bytes]:
        """Each row's values and outcome as bytes, which do not depend on the file's format."""
        keys: list[bytes] = self._packed("V").tolist()
        return keys

    def fingerprint(self) -> str:
        """A hash of the rows that does not depend on their order."""
        return hashlib.sha256(np.sort(self._packed("S")).tobytes()).hexdigest()

    def _packed(self, kind: str) -> NDArray[Any]:
        cells = np.empty((len(self), self.values.shape[1] + 1), "<f4")
        cells[:, :-1], cells[:, -1] = self.values, self.left
        cells[np.isnan(cells)] = -np.pi  # NaN has many forms in bytes, so blanks get one value.
        return np.ravel(cells.view(f"{kind}{cells.shape[1] * 4}"))

    def require_both_classes(self, name: str, causes: Sequence[str] = ()) -> None:
        leavers, stayers = self.count(self.left), self.count(~self.left)
        if min(leavers, stayers) < 2:
            raise InputError(
                f"{name} has {counted(leavers, 'leaver')} and {counted(stayers, 'stayer')} that can"
                " be scored; judging a model takes at least two of each"
                + "".join(f". {cause}" for cause in causes),
                code="too_few_outcomes",
            )


def smaller_class(customers: Rows, left: Flags) -> int:
    """The number of different customers who left, or who stayed, whichever is smaller."""
    return min(count_customers(customers[left]), count_customers(customers[~left]))


def customer_numbers(ids: pl.Series | None, size: int) -> Rows:
    """One number for each id. A row without an id is a customer of its own."""
    numbers = np.arange(size)
    if ids is not None:
        numbers[ids.is_not_null().to_numpy()] = size + ids.drop_nulls().rank("dense").to_numpy()
    return numbers
