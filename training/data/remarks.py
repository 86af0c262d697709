"""Words the remarks on a feature's cells: strays, placeholders, blank markers and rare values."""

from collections.abc import Iterator

import numpy as np

from churn.phrases import counted, listed
from churn.records.schema import Category, Field
from churn.tables.table import Chunk
from training.data.columns import ColumnValues

# A value in so few rows is often a typing slip. The remark calls this "once or twice".
_MOST_ROWS_OF_A_SLIP = 2


def remarks_on(column: ColumnValues, field: Field, cells: Chunk) -> Iterator[str]:
    kind = "a number within its limits" if column.kind == "number" else "a yes or a no"
    for rows, what in (
        (column.strays, f"something other than {kind}"),
        (column.placeholders, "a number so far from the rest that it looks like a placeholder"),
    ):
        if rows:
            count = counted(len(rows), "cell")
            yield f"{column.name} has {count} with {what}, read as blank: {cells.where(rows)}"
    if field.blank_markers:
        yield f"In {column.name}, these are blanks, in service too: {listed(field.blank_markers)}"
    if scarce := _scarce(column, field):
        yield scarce


def _scarce(column: ColumnValues, field: Field) -> str | None:
    """Names a small category's rarest values, since a slip would otherwise be accepted unseen."""
    if not isinstance(field, Category) or field.pooled:
        return None
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(int))
    scarce = [
        column.spellings[place]
        for place in np.flatnonzero((counts > 0) & (counts <= _MOST_ROWS_OF_A_SLIP))
    ]
    return f"{column.name} has values seen only once or twice: {listed(scarce)}" if scarce else None
