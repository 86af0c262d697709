"""Customers whose outcome is known: what a model is fitted to and judged on."""

import hashlib
from dataclasses import dataclass

import numpy as np

from churn.errors import InputError
from churn.phrases import counted
from churn.schema import Flags, Rows, Values


@dataclass(frozen=True)
class Labelled:
    """Customers with their outcomes. `rows` are their places in the table, from 0."""

    values: Values
    left: Flags
    rows: Rows

    def __getitem__(self, chosen: Flags | Rows | slice) -> "Labelled":
        return Labelled(self.values[chosen], self.left[chosen], self.rows[chosen])

    def __len__(self) -> int:
        return len(self.left)

    def sample(self, most: int) -> slice:
        """Up to this many of the customers, evenly spread."""
        return slice(0, len(self), -(-len(self) // most))

    def fingerprint(self) -> str:
        """The same for the same customers, in any order and any form of file."""
        cells = np.nan_to_num(np.c_[self.values, self.left], nan=-np.pi).astype("<f4", order="C")
        rows = np.sort(cells.view(f"V{cells.shape[1] * 4}").ravel())
        return hashlib.sha256(rows.tobytes()).hexdigest()

    def require_both_classes(self, name: str) -> None:
        leavers, stayers = int(self.left.sum()), int((~self.left).sum())
        if min(leavers, stayers) < 2:
            raise InputError(
                f"{name} has {counted(leavers, 'leaver')} and {counted(stayers, 'stayer')} that can"
                " be scored; judging a model takes at least two of each"
            )
