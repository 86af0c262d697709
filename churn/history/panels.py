"""Flat tables of stacked snapshots, in which a customer has a row for each of several dates."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from churn.days import Days
from churn.errors import InputError
from churn.history.dates import NEVER, find_layout, holds_dates
from churn.history.definition import Order
from churn.tables.ids import refuse_rows
from churn.tables.table import Chunk, Table

_FEWEST_A_SNAPSHOT = 20
_CLOSING = re.compile(r"clos|exit|left|leav|churn|cancel|termin|(^|\W|_)end|k(ü|ue)nd|cl[oô]t|ferm")


def is_closing_name(name: str) -> bool:
    return bool(_CLOSING.search(name.lower()))


def days_in(table: Table, rows: Chunk, position: int, order: Order | None) -> pl.Series:
    """A column's days, null where blank. A cell that is no date is an error."""
    cells, name = rows.columns[position], table.columns[position]
    cure = "say which comes first with {dates}"
    days, bad = find_layout([cells], order, f"{name} in {table.name}", cure).read(cells)
    refuse_rows(table, rows, bad.arg_true().to_list(), f"no readable date in {name}")
    return days


def snapshot_days(table: Table, rows: Chunk, position: int, order: Order | None) -> Days:
    """Every row's day. One with a fault, which is left out anyway, gets the first."""
    days = days_in(table, rows, position, order)
    lacking = {*(days.fill_null(NEVER) == NEVER).arg_true()} - rows.faults.keys()
    refuse_rows(table, rows, lacking, f"no date in {table.columns[position]}")
    return days.fill_null(strategy="min").cast(pl.Int64).to_numpy()


def are_snapshots(ids: pl.Series, days: pl.Series) -> bool:
    """Whether each date has one row for each of many ids, most of which come again on another."""
    pairs = pl.DataFrame({"id": ids, "day": days}).drop_nulls()
    distinct, dates = pairs.unique(), pairs["day"].n_unique()
    if dates < 2 or len(distinct) < max(0.9 * len(pairs), _FEWEST_A_SNAPSHOT * dates):
        return False
    spans = distinct.with_columns(pl.col("day").rank("dense")).group_by("id")
    reach = spans.agg(rows=pl.len(), dates=pl.col("day").max() - pl.col("day").min() + 1)
    again = reach.filter(pl.col("rows") > 1)
    return bool(again["rows"].sum() > max(len(distinct), again["dates"].sum()) / 2)


def find_time(
    table: Table, rows: Chunk, ids: pl.Series, free: Iterable[int], order: Order | None
) -> int | None:
    """The column of dates over which the ids repeat, if there is one."""
    if ids.n_unique() > 0.75 * len(ids):
        return None
    found = []
    for position in dated_columns(table, rows, free):
        if are_snapshots(ids, rough_days(rows.columns[position], order)):
            found.append(position)
    if len({rows.columns[at].n_unique() for at in found}) > 1:
        names = ", ".join(table.columns[at] for at in found)
        raise InputError(
            f"{table.name} has snapshots dated by one of {names}", "name it with {time}"
        )
    return next(iter(found), None)


def find_later_time(
    table: Table, rows: Chunk, later: Table, free: Iterable[int], order: Order | None
) -> int | None:
    """A column of a few dates, all of which come before those that `later` has in it."""
    for position in dated_columns(table, rows, free):
        ours = rough_days(rows.columns[position], order).drop_nulls().to_numpy()
        at = later.find(table.columns[position])
        if (
            at is not None
            and _FEWEST_A_SNAPSHOT * len(np.unique(ours)) <= len(ours) > 0.9 * rows.size
        ):
            theirs = rough_days(later.whole([at]).columns[at], order).drop_nulls().to_numpy()
            if len(theirs) and theirs.min() > ours.max():
                return position
    return None


def dated_columns(table: Table, rows: Chunk, free: Iterable[int]) -> list[int]:
    return [at for at in free if holds_dates(table.columns[at], rows.columns[at].head(100_000))]


def grown_by_a_year(values: np.ndarray, customers: np.ndarray, days: Days) -> float:
    """How much a column rises in a year if, like an age, it only ever does. Otherwise 0."""
    order = np.lexsort((days, customers))
    rises, waits = np.diff(values[order]), np.diff(days[order])
    pairs = (np.diff(customers[order]) == 0) & (waits > 0) & ~np.isnan(rises)
    rises, waits = rises[pairs], waits[pairs]
    if (rises > 0).sum() < max(_FEWEST_A_SNAPSHOT, 50 * (rises < 0).sum()):
        return 0
    return float(365 * rises.sum() / waits.sum())


def rough_days(cells: pl.Series, order: Order | None) -> pl.Series:
    """Days good enough to see a pattern in, even if day and month cannot be told apart."""
    try:
        return find_layout([cells], order, "", "").read(cells)[0]
    except InputError:
        return find_layout([cells], "day first", "", "").read(cells)[0]
