"""Finds what a column uses for "no value": text such as `?`, and numbers such as 999999999."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from churn.phrases import figure
from churn.records.schema import MIN_GROUP_SIZE, Floats, Rows
from churn.records.spelling import fold_marker
from churn.tables.table import as_text, blank
from training.data.columns import Column

_NINES = re.compile(r"-?(99|9{2,}[789]9*(\.9+)?)")
# How many times the span of the other values a number must lie beyond them.
_FAR = 50
_FAR_FOR_NINES = 3
_MOST_PLACEHOLDERS = 3
_LONGEST = 40


def with_markers(column: Column, cells: pl.Series, customers: Rows) -> Column:
    """The column with its placeholders blank, and with the markers that the service will take.

    Only a marker that a crowd of customers has is stored, since a rare one may be a slip, or be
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
    found = pl.DataFrame({"mark": marks.tolist(), "customer": customers[rows]})
    counts = dict(found.group_by("mark").agg(pl.col("customer").n_unique()).iter_rows())
    is_stray = np.isin(rows, column.strays) | far[rows]
    markers = {
        *marks[~is_stray],
        *(m for m, n in counts.items() if n >= MIN_GROUP_SIZE and len(m) <= _LONGEST),
    }
    unmarked = np.array([mark not in markers for mark in marks])
    return replace(
        column,
        values=np.where(far, np.nan, values),
        markers={marker: counts[marker] for marker in sorted(markers)},
        strays=rows[unmarked & ~far[rows]].tolist(),
        placeholders=rows[unmarked & far[rows]].tolist(),
    )


def _placeholders(known: Floats) -> list[float]:
    """Up to a few values at either end that lie far beyond all the others."""
    distinct = np.unique(known).tolist()
    found = []
    for sign in (1, -1):
        ordered = distinct[::sign]
        for count in range(min(_MOST_PLACEHOLDERS, len(ordered) - 2), 0, -1):
            rest, outer = ordered[:-count], ordered[-count:]
            # The other end may have placeholders too.
            start = rest[min(_MOST_PLACEHOLDERS, len(rest) // 10)]
            nines = all(_NINES.fullmatch(figure(value)) for value in outer)
            reach = _FAR_FOR_NINES if nines else _FAR
            if abs(outer[0] - rest[-1]) > reach * abs(rest[-1] - start) and (nines or rest[9:]):
                found += outer
                break
    return found
