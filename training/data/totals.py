"""Finds the rows that a report adds to its customers: totals, averages and further headers."""

from contextlib import suppress

import numpy as np

from churn.errors import InputError
from churn.records.schema import Floats
from churn.tables.table import Chunk, Table, as_text

_FEWEST_TERMS = 10
_NEAR_AN_END = 3


def heading_rows(table: Table, cells: Chunk) -> list[int]:
    """The header again, as where files were joined, or a rule of dashes below it."""
    rows = np.arange(cells.size)
    for position, column in cells.columns.items():
        texts = as_text(column.gather(rows)).str.strip_chars(" \ufeff").fill_null("")
        rows = rows[((texts == table.columns[position]) | texts.str.contains("^[-=]+$")).to_numpy()]
    found: list[int] = rows.tolist()
    return found


def summary_rows(table: Table, cells: Chunk) -> list[int]:
    numbers = _numbers(table, cells)
    found = _sums(numbers) if numbers.size else []
    means = np.delete(numbers, found, axis=0)[:-_NEAR_AN_END].mean(axis=0) if cells.size > 20 else 0
    for row in sorted({*range(cells.size)[-_NEAR_AN_END:]} - {*found}):
        # A customer may be average in a column or two, but not in nearly all.
        filled = numbers[row] != 0
        average = np.isclose(numbers[row], means, rtol=0.02, atol=0.005) & filled
        if average.sum() >= max(2, 0.75 * filled.sum()) and _is_fractional(numbers, row):
            found.append(row)
    return sorted(found)


def _numbers(table: Table, cells: Chunk) -> Floats:
    """The columns that are mostly numbers, with 0 for whatever is none."""
    columns = [np.zeros((cells.size, 0))]
    for position, column in cells.columns.items():
        head = as_text(column.drop_nulls().head(50))
        if head.str.contains(r"^\PL*[0-9]\PL*$").sum() > len(head) / 2:
            with suppress(InputError):  # If the column is used, that will be told.
                values = table.numbers(position, column).to_numpy()
                columns.append(np.where(np.abs(values) < 1e30, values, 0)[:, None])
    return np.hstack(columns)


def _sums(numbers: Floats) -> list[int]:
    """Rows that add up those since the last such row, or all that are above, or all below."""
    large = np.zeros(numbers.shape, bool)
    for place, column in enumerate(np.abs(numbers.T)):
        if np.count_nonzero(column) > _FEWEST_TERMS:
            large[:, place] = column > 4 * np.quantile(column[column > 0], 0.9)
    found: list[int] = []
    running = numbers.cumsum(axis=0)
    subtotals, last = np.zeros((2, numbers.shape[1]))
    for row in np.flatnonzero(large.any(axis=1)).tolist():
        above = running[row] - numbers[row]
        sums = [above - last, above - subtotals, running[-1] - running[row]]
        matches = np.isclose(sums, numbers[row], rtol=1e-7, atol=0.01) & large[row]
        at_an_end = row == 0 or row >= len(numbers) - _NEAR_AN_END
        if matches.sum(axis=1).max() >= (1 if at_an_end else 2):
            found.append(row)
            subtotals, last = subtotals + numbers[row], running[row]
    return found


def _is_fractional(numbers: Floats, row: int) -> bool:
    """Whether the row has a fraction where all the customers have whole numbers."""
    return bool(((numbers[row] % 1 != 0) & ~(numbers[:-_NEAR_AN_END] % 1).any(axis=0)).any())
