"""Finds what a column uses for "no value": text such as `?`, and numbers such as 999999999."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from churn.phrases import figure
from churn.records.schema import MIN_GROUP_SIZE, Floats, Rows
from churn.records.spelling import fold_marker
from churn.tables.table import as_text, blank
from training.data.columns import ColumnValues

_NINES = re.compile(r"-?(99|9{2,}[789]9*(\.9+)?)")
# A placeholder lies this many times the span of the other values beyond them, which even a long
# tail of balances seldom does. A number made of nines is suspect already, so it needs less.
_FAR, _FAR_FOR_NINES = 50, 3
# Unless it is made of nines, it takes this many other values to show that a number is far out.
_FEWEST_OTHERS = 10
# Exports use a few codes at one end, such as 997, 998 and 999. More are likelier to be real values.
_MOST_PLACEHOLDERS = 3
# A text of more characters than this is a note, and is not stored as a marker.
_LONGEST_MARKER = 40


def with_markers(column: ColumnValues, cells: pl.Series, customers: Rows) -> ColumnValues:
    """The column with its placeholders blank, and with the markers that the service will take.

    Only a marker that many customers have is stored, since a rare one may be a slip, or be
    someone's own data. The reader's own markers, such as `NULL`, are always stored.
    """
    values, texts = column.values, as_text(cells)
    far = np.zeros(len(values), bool)
    if column.kind == "number":
        far = np.isin(values, _placeholders(values[~np.isnan(values)]))
    rows = np.flatnonzero((np.isnan(values) | far) & ~blank(texts).to_numpy())
    if not len(rows):
        return column
    folded = {text: fold_marker(text) for text in texts.gather(rows).unique()}
    marks = np.array([folded[text] for text in texts.gather(rows)], object)
    marks[far[rows]] = [fold_marker(value) for value in values[rows[far[rows]]].tolist()]
    holders = pl.DataFrame({"mark": marks.tolist(), "customer": customers[rows]})
    counts = dict(holders.group_by("mark").agg(pl.col("customer").n_unique()).iter_rows())
    is_stray = np.isin(rows, column.strays) | far[rows]
    common = (
        mark
        for mark, count in counts.items()
        if count >= MIN_GROUP_SIZE and len(mark) <= _LONGEST_MARKER
    )
    markers = {*marks[~is_stray], *common}
    unmarked = np.array([mark not in markers for mark in marks])
    return replace(
        column,
        values=np.where(far, np.nan, values),
        markers={marker: counts[marker] for marker in sorted(markers)},
        strays=rows[unmarked & ~far[rows]].tolist(),
        placeholders=rows[unmarked & far[rows]].tolist(),
    )


def _placeholders(known: Floats) -> list[float]:
    """The few values at either end, if any, that lie far beyond all the others."""
    distinct = np.unique(known).tolist()
    placeholders = []
    for sign in (1, -1):
        ordered = distinct[::sign]
        for count in range(min(_MOST_PLACEHOLDERS, len(ordered) - 2), 0, -1):
            rest, outer = ordered[:-count], ordered[-count:]
            # The other end may have placeholders too.
            start = rest[min(_MOST_PLACEHOLDERS, len(rest) // _FEWEST_OTHERS)]
            nines = all(_NINES.fullmatch(figure(value)) for value in outer)
            reach = _FAR_FOR_NINES if nines else _FAR
            is_far = abs(outer[0] - rest[-1]) > reach * abs(rest[-1] - start)
            if is_far and (nines or len(rest) >= _FEWEST_OTHERS):
                placeholders += outer
                break
    return placeholders
