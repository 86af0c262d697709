"""Reads the dates of a flat table, and recognises a panel.

A panel is a table of stacked snapshots, in which a customer has a row for each of several dates.
Its column of dates is sought once, when the table is opened. The thresholds were chosen by
judgement.
"""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from churn.days import Days
from churn.errors import InputError
from churn.history.dates import NEVER, AmbiguousDatesError, find_layout, holds_dates
from churn.history.definition import Order
from churn.tables.ids import refuse_rows
from churn.tables.table import Chunk, Column, Table

# A snapshot has at least this many rows. With fewer for each date, the dates are of events.
_FEWEST_SNAPSHOT_ROWS = 20
# This share of a panel's rows have a date and repeat no other's id on it, which allows for slips.
_SOUND_SHARE = 0.9
# With more distinct ids than this share of its rows, too few customers come again for a panel.
_MOST_DISTINCT_SHARE = 0.75
# A column is told to hold dates by this many of its first rows, which bounds the time it takes.
_ROWS_FOR_DATES = 100_000
# A column like an age rises this many times for each fall, which allows for corrections.
_RISES_PER_FALL = 50
_CLOSING = re.compile(r"clos|exit|left|leav|churn|cancel|termin|(^|\W|_)end|k(ü|ue)nd|cl[oô]t|ferm")


def is_closing_name(name: str) -> bool:
    """Whether a column is named like a date of leaving."""
    return bool(_CLOSING.search(name.lower()))


def days_in(rows: Chunk, column: Column, order: Order | None) -> pl.Series:
    """A column's days, null where blank. A cell that is no date is an error."""
    table, cells = column.table, rows[column]
    cure = "say which comes first with {dates}"
    days, bad = find_layout([cells], order, f"{column.name} in {table.name}", cure).read(cells)
    refuse_rows(table, rows, bad.arg_true().to_list(), f"no readable date in {column.name}")
    return days


def snapshot_days(rows: Chunk, column: Column, order: Order | None) -> Days:
    """Every row's day. A faulty row, which is left out anyway, gets the earliest."""
    days = days_in(rows, column, order)
    lacking = {*(days.fill_null(NEVER) == NEVER).arg_true()} - rows.faults.keys()
    refuse_rows(column.table, rows, lacking, f"no date in {column.name}")
    return days.fill_null(strategy="min").cast(pl.Int64).to_numpy()


def are_snapshots(ids: pl.Series, days: pl.Series) -> bool:
    """Whether each date has one row for each of many ids, most of which come again on another."""
    pairs = pl.DataFrame({"id": ids, "day": days}).drop_nulls()
    distinct, dates = pairs.unique(), pairs["day"].n_unique()
    if dates < 2 or len(distinct) < max(_SOUND_SHARE * len(pairs), _FEWEST_SNAPSHOT_ROWS * dates):
        return False
    by_id = distinct.with_columns(pl.col("day").rank("dense")).group_by("id")
    reach = by_id.agg(rows=pl.len(), dates=pl.col("day").max() - pl.col("day").min() + 1)
    # Ids that come again have most of the rows, and are there on most dates within their reach.
    again = reach.filter(pl.col("rows") > 1)
    return bool(again["rows"].sum() > max(len(distinct), again["dates"].sum()) / 2)


def find_time(
    rows: Chunk, ids: pl.Series, free: Iterable[Column], order: Order | None
) -> Column | None:
    """The column of dates over which the ids repeat, if there is one."""
    if ids.n_unique() > _MOST_DISTINCT_SHARE * len(ids):
        return None
    candidates = [
        column
        for column in dated_columns(rows, free)
        if are_snapshots(ids, rough_days(rows[column], order))
    ]
    if len({rows[column].n_unique() for column in candidates}) > 1:
        names = ", ".join(column.name for column in candidates)
        fact = f"{candidates[0].table.name} has snapshots dated by one of {names}"
        raise InputError(fact, "name it with {time}", code="ambiguous_time_column")
    return next(iter(candidates), None)


def find_later_time(
    rows: Chunk, later: Table, free: Iterable[Column], order: Order | None
) -> Column | None:
    """A column of a few dates, all of which come before those that `later` has in it."""
    for column in dated_columns(rows, free):
        days = rough_days(rows[column], order).drop_nulls().to_numpy()
        is_filled = len(days) > _SOUND_SHARE * rows.size
        has_few_dates = len(days) >= _FEWEST_SNAPSHOT_ROWS * len(np.unique(days))
        later_column = later.find(column.name)
        if later_column and is_filled and has_few_dates:
            later_days = rough_days(later_column.whole(), order).drop_nulls().to_numpy()
            if len(later_days) and later_days.min() > days.max():
                return column
    return None


def dated_columns(rows: Chunk, free: Iterable[Column]) -> list[Column]:
    """Those of the `free` columns that hold dates."""
    return [
        column for column in free if holds_dates(column.name, rows[column].head(_ROWS_FOR_DATES))
    ]


def grown_by_a_year(values: np.ndarray, customers: np.ndarray, days: Days) -> float:
    """How much a column rises in a year if, like an age, it only ever does. Otherwise 0."""
    order = np.lexsort((days, customers))
    rises, waits = np.diff(values[order]), np.diff(days[order])
    pairs = (np.diff(customers[order]) == 0) & (waits > 0) & ~np.isnan(rises)
    rises, waits = rises[pairs], waits[pairs]
    if (rises > 0).sum() < max(_FEWEST_SNAPSHOT_ROWS, _RISES_PER_FALL * (rises < 0).sum()):
        return 0
    return float(365 * rises.sum() / waits.sum())


def rough_days(cells: pl.Series, order: Order | None) -> pl.Series:
    """Days good enough to see a pattern in, even if day and month cannot be told apart."""
    try:
        layout = find_layout([cells], order, cells.name)
    except AmbiguousDatesError:
        layout = find_layout([cells], "day first", cells.name)
    return layout.read(cells)[0]
