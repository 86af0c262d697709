"""Finds the rows not to learn from: headers, totals, averages and those with no outcome yet."""

from contextlib import suppress

import numpy as np

from churn.days import Days, Duration
from churn.errors import InputError
from churn.records.schema import Flags, Floats
from churn.tables.table import Chunk, Table, as_text
from training.data.columns import LARGEST_NUMBER

# A column counts as numbers if most of this many first cells look like numbers.
_CELLS_SAMPLED = 50
# A report's total and average are usually among this many last rows.
_LAST_ROWS = 3

# A total is sought only in a column with more amounts than this, since a few may add up by chance.
_FEWEST_TERMS = 10
# A total dwarfs its terms: it is over this many times the column's upper decile.
_TOTAL_TIMES_LARGE, _LARGE_QUANTILE = 4, 0.9
# A total may be off by a cent, or by the rounding of a long sum.
_TOTAL_ABSOLUTE_ERROR, _TOTAL_RELATIVE_ERROR = 0.01, 1e-7

# An average is sought only in a table of more rows than this, since a few may be near their mean.
_FEWEST_AVERAGED = 20
# An average may be rounded to two decimals, and may cover a few more or fewer rows than ours.
_AVERAGE_ABSOLUTE_ERROR, _AVERAGE_RELATIVE_ERROR = 0.005, 0.02
# A customer may be average in a column or two, but not in this share of them.
_AVERAGE_COLUMNS_SHARE = 0.75

# The last dates lack outcomes if under this share of the expected leavers are there, and the gap is
# over this many standard deviations, so that neither a quiet month nor chance explains it.
_FEWEST_DUE, _SHORTFALL_DEVIATIONS = 0.75, 3


def heading_rows(table: Table, cells: Chunk) -> list[int]:
    """The rows that repeat the header, as where files were joined, or are a rule of dashes."""
    rows = np.arange(cells.size)
    for column in table.readable:
        texts = as_text(cells[column].gather(rows)).str.strip_chars(" \ufeff").fill_null("")
        rows = rows[((texts == column.name) | texts.str.contains("^[-=]+$")).to_numpy()]
    headings: list[int] = rows.tolist()
    return headings


def summary_rows(table: Table, cells: Chunk) -> list[int]:
    """The rows that are totals or averages of other rows."""
    numbers = _numbers(table, cells)
    totals = _totals(numbers) if numbers.size else []
    return sorted([*totals, *_averages(numbers, totals)])


def without_outcomes_yet(days: Days, labels: Floats, horizon: Duration | None) -> Flags:
    """Marks the rows of the last dates, if far fewer customers left there than were expected to.

    The last dates are those whose horizon passes the table's end, or else those after the last
    leaver.
    """
    labelled, left = ~np.isnan(labels), labels == 1
    if not left.any():
        return np.zeros(len(days), bool)

    def lacks_leavers(late: Flags) -> bool:
        earlier = labelled & ~late
        if not earlier.any():
            return False
        due = late.sum() * labels[earlier].mean()
        fewest = min(_FEWEST_DUE * due, due - _SHORTFALL_DEVIATIONS * np.sqrt(due))
        return bool(labels[late].sum() < fewest)

    after_last_leaver: Flags = labelled & (days > days[left].max())
    if horizon:
        unfinished: Flags = labelled & (horizon.after_each(days) > days.max())
        if lacks_leavers(unfinished):
            return unfinished | after_last_leaver
    return after_last_leaver if lacks_leavers(after_last_leaver) else np.zeros(len(days), bool)


def _numbers(table: Table, cells: Chunk) -> Floats:
    """The columns that are mostly numbers, with 0 for each cell that is not one."""
    columns = [np.zeros((cells.size, 0))]
    for column in table.readable:
        head = as_text(cells[column].drop_nulls().head(_CELLS_SAMPLED))
        if head.str.contains(r"^\PL*[0-9]\PL*$").sum() > len(head) / 2:
            with suppress(InputError):  # The error comes again if the column is used.
                values = column.numbers(cells).to_numpy()
                columns.append(np.where(np.abs(values) < LARGEST_NUMBER, values, 0)[:, None])
    return np.hstack(columns)


def _totals(numbers: Floats) -> list[int]:
    """The rows that add up those since the last such row, or all that are above, or all below."""
    large = np.zeros(numbers.shape, bool)
    for place, column in enumerate(np.abs(numbers.T)):
        if np.count_nonzero(column) > _FEWEST_TERMS:
            large[:, place] = column > _TOTAL_TIMES_LARGE * np.quantile(
                column[column > 0], _LARGE_QUANTILE
            )
    totals: list[int] = []
    running = numbers.cumsum(axis=0)
    subtotals, last = np.zeros((2, numbers.shape[1]))
    for row in np.flatnonzero(large.any(axis=1)).tolist():
        above = running[row] - numbers[row]
        sums = [above - last, above - subtotals, running[-1] - running[row]]
        matches = np.isclose(sums, numbers[row], _TOTAL_RELATIVE_ERROR, _TOTAL_ABSOLUTE_ERROR)
        matches &= large[row]
        # Totals are rarer in the middle of a table, so there two columns must agree.
        at_an_end = row == 0 or row >= len(numbers) - _LAST_ROWS
        if matches.sum(axis=1).max() >= (1 if at_an_end else 2):
            totals.append(row)
            subtotals, last = subtotals + numbers[row], running[row]
    return totals


def _averages(numbers: Floats, totals: list[int]) -> list[int]:
    """Those of the last rows that hold the mean of the others in nearly every column."""
    if len(numbers) <= _FEWEST_AVERAGED:
        return []
    means = np.delete(numbers, totals, axis=0)[:-_LAST_ROWS].mean(axis=0)
    averages = []
    for row in {*range(len(numbers))[-_LAST_ROWS:]} - {*totals}:
        filled = numbers[row] != 0
        is_mean = np.isclose(numbers[row], means, _AVERAGE_RELATIVE_ERROR, _AVERAGE_ABSOLUTE_ERROR)
        enough = max(2, _AVERAGE_COLUMNS_SHARE * filled.sum())
        if (is_mean & filled).sum() >= enough and _is_fractional(numbers, row):
            averages.append(row)
    return averages


def _is_fractional(numbers: Floats, row: int) -> bool:
    """Whether the row has a fraction where all the customers have whole numbers."""
    return bool(((numbers[row] % 1 != 0) & ~(numbers[:-_LAST_ROWS] % 1).any(axis=0)).any())
