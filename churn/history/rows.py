"""Turns a table's cells into a history's rows, and keeps count of what was wrong with them.

A row has its customer's `id`. A dated one has its `day`, whether it is `active` (not ignored), and
a `fingerprint` of all its cells. An undated one has `opened`, `closed` and whether the closing is
`in_doubt`. Either may have an `account`, and each column that features use is under `slot`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import polars as pl

from churn.days import as_day
from churn.history.dates import NEVER, Layout
from churn.history.definition import TableDefinition
from churn.history.features import Kind
from churn.records.spelling import fold_key, fold_value
from churn.tables.appearance import NULL_WORDS, is_row_number_name
from churn.tables.ids import ids_in
from churn.tables.table import Chunk, Table, as_text

# Sums are taken in whole ten-thousandths, which is exact in any order. This leaves them room.
_LARGEST_AMOUNT = 1e13


class Fault(NamedTuple):
    """Something wrong with a row. Its `text` completes "the table has 3 rows with"."""

    code: str
    text: str


NO_ID = Fault("blank_id", "no id")
NO_DATE = Fault("unreadable_date", "no readable date")
_BROKEN = Fault("unreadable_row", "cells that cannot be read")
_BEFORE_OPENING = Fault("row_before_opening", "a date before their account was opened")


def no_date_in(column: str | None) -> Fault:
    """The fault of an unreadable date in a column other than the table's `time`."""
    return Fault(NO_DATE.code, f"{NO_DATE.text} in {column}")


def slot(column: str, kind: Kind) -> str:
    """The name under which rows keep a column that features use."""
    return f"{kind} {fold_key(column)}"


def has_value(cells: pl.Series, values: Iterable[str]) -> pl.Series:
    """Whether each text is one of these, in any spelling."""
    return finder(cells)(values)


def finder(cells: pl.Series) -> Callable[[Iterable[str]], pl.Series]:
    """Prepares `has_value` for one column, so that it is quick when asked many times."""
    spellings = cells.unique().drop_nulls()
    codes, folded = cells.cast(pl.Enum(spellings)).to_physical(), list(map(fold_value, spellings))

    def find(values: Iterable[str]) -> pl.Series:
        wanted, matches = {*map(fold_value, values)}, pl.repeat(False, len(cells), eager=True)
        for code, value in enumerate(folded):
            if value in wanted:
                matches |= codes.eq_missing(code)
        return matches

    return find


@dataclass
class Tally:
    """Counts of what a table's rows held.

    Attributes:
        rows: How many rows there were before the as-of day.
        faults: How many rows had each fault.
        places: Where the first row with each fault is.
        days: The active rows on each day or, in a table with no time, the closings.
        values: The rows with each value, for each column of text.
        signs: The signs that each column of numbers shows.
    """

    rows: int = 0
    faults: Counter[Fault] = field(default_factory=Counter)
    places: dict[Fault, str] = field(default_factory=dict)
    days: Counter[int] = field(default_factory=Counter)
    values: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    signs: defaultdict[str, set[float]] = field(default_factory=lambda: defaultdict(set))

    def note(self, fault: Fault, has_fault: pl.Series, chunk: Chunk) -> None:
        if len(positions := has_fault.arg_true()):
            self.faults[fault] += len(positions)
            self.places.setdefault(fault, chunk.where(positions.head(1)))

    def add(self, other: Tally) -> None:
        self.rows += other.rows
        self.faults += other.faults
        self.places = other.places | self.places
        self.days += other.days
        for column, counts in other.values.items():
            self.values[column] += counts
        for column, signs in other.signs.items():
            self.signs[column] |= signs


@dataclass(frozen=True)
class RowReader:
    """Reads any chunk of one table. Rows dated `as_of` or later are passed over unseen.

    `layouts` has the layout of each column of dates, and `columns` are those that features use.
    """

    definition: TableDefinition
    closed: str | None
    layouts: dict[str, Layout]
    columns: tuple[tuple[str, Kind], ...]
    as_of: date | None

    @property
    def first_unseen(self) -> int:
        """The number of the first day that is passed over."""
        return as_day(self.as_of) if self.as_of else NEVER

    def __call__(self, table: Table, chunk: Chunk) -> tuple[pl.DataFrame, Tally]:
        definition, tally = self.definition, Tally()
        ids = ids_in(chunk, table.require(definition.id))
        rows = {"account" if definition.via else "id": ids}
        faults = {NO_ID: ids.is_null()}
        if chunk.faults:
            broken = pl.repeat(False, chunk.size, eager=True).scatter(sorted(chunk.faults), True)
            faults = {NO_ID: faults[NO_ID] & ~broken, _BROKEN: broken}
        if definition.account:
            rows["account"] = ids_in(chunk, table.require(definition.account))
        rows |= (self._dated if definition.time else self._undated)(table, chunk, faults)
        for column, kind in self.columns:
            rows[slot(column, kind)] = self._cells(table, chunk, column, kind, faults)

        past = (rows["day" if definition.time else "opened"] < self.first_unseen).fill_null(True)
        tally.rows = int(past.sum())
        for fault, has_fault in faults.items():
            tally.note(fault, has_fault & past, chunk)
        frame = pl.DataFrame(rows).filter(past & ids.is_not_null())
        days = frame["day"].filter(frame["active"]) if definition.time else frame["closed"]
        tally.days.update(_counts(days.filter(days < self.first_unseen)))
        for column, kind in self.columns:
            if kind == "text":
                tally.values[fold_key(column)].update(_counts(frame[slot(column, kind)]))
            elif kind == "number":
                cells = frame[slot(column, kind)]
                tally.signs[fold_key(column)] = {
                    sign for sign in (-1, 1) if (cells * sign > 0).any()
                }
        return frame, tally

    def days(self, table: Table, chunk: Chunk, column: str | None) -> tuple[pl.Series, pl.Series]:
        """Reads a column's days as `Layout.read` does. With no column, no row has a day."""
        if column is None:
            return Layout().read(pl.Series(dtype=pl.Date).clear(chunk.size))
        return self.layouts[column].read(chunk[table.require(column)])

    def _dated(
        self, table: Table, chunk: Chunk, faults: dict[Fault, pl.Series]
    ) -> dict[str, pl.Series]:
        days, _ = self.days(table, chunk, self.definition.time)
        days = days.set((days == NEVER).fill_null(False), None)
        has_other_fault = reduce(or_, faults.values())
        faults[NO_DATE] = days.is_null() & ~has_other_fault
        active = pl.repeat(True, chunk.size, eager=True)
        for column, values in self.definition.ignore.items():
            active &= ~has_value(as_text(chunk[table.require(column)]), values)
        cells = {
            str(place): chunk[column]
            for place, column in enumerate(table.readable)
            if not (is_row_number_name(column.name) or chunk[column].dtype.is_nested())
        }
        return {"day": days, "active": active, "fingerprint": pl.DataFrame(cells).hash_rows()}

    def _undated(
        self, table: Table, chunk: Chunk, faults: dict[Fault, pl.Series]
    ) -> dict[str, pl.Series]:
        opened, bad_opening = self.days(table, chunk, self.definition.opened)
        closed, bad_closing = self.days(table, chunk, self.closed)
        backwards = (closed < opened).fill_null(False)
        faults[no_date_in(self.definition.opened)] = bad_opening
        faults[no_date_in(self.closed)] = bad_closing
        text = f"a date in {self.closed} before that in {self.definition.opened}"
        faults[Fault("closed_before_opened", text)] = backwards
        return {"opened": opened, "closed": closed, "in_doubt": bad_closing | backwards}

    def _cells(
        self, table: Table, chunk: Chunk, column: str, kind: Kind, faults: dict[Fault, pl.Series]
    ) -> pl.Series:
        cells = chunk[table.require(column)]
        if kind == "date":
            days, faults[no_date_in(column)] = self.days(table, chunk, column)
            return days.set((days == NEVER).fill_null(False), None)
        if kind == "number":
            numbers = table.require(column).numbers(chunk)
            bad = ~(numbers.abs() < _LARGEST_AMOUNT).fill_null(True)
            # In a column of floats, NaN is how pandas writes a blank.
            unreadable = bad & ~numbers.is_nan() if cells.dtype.is_float() else bad
            fault = Fault("unreadable_number", f"no readable number in {column}")
            faults[fault] = unreadable.fill_null(False)
            return numbers.set(bad, None) if bad.any() else numbers
        texts = as_text(cells)
        if cells.dtype == pl.String:
            texts = _without_blanks(texts)
        return texts.hash().set(texts.is_null(), None) if kind == "code" else texts


def holders_in(accounts: pl.DataFrame) -> pl.DataFrame:
    """A row for each account and holder, with the day on which they came to hold it."""
    return accounts.group_by("account", "id").agg(pl.col("opened").min())


def through_accounts(
    rows: pl.DataFrame, holders: pl.DataFrame, definition: TableDefinition, tally: Tally
) -> pl.DataFrame:
    """Gives an account's rows to each of its holders, from the day that they came to hold it."""
    held = rows.join(holders, "account", how="left", maintain_order="left")
    is_early = (pl.col("day") < pl.col("opened")).fill_null(False)
    unknown = Fault("unknown_account", f"an account that {definition.via} does not know")
    tally.faults += Counter({unknown: held["id"].null_count()})
    if held.select(is_early.any()).item():
        # A row is at fault only if it is too early for every holder.
        too_early = held.filter(is_early.all().over("fingerprint"))
        tally.faults += Counter({_BEFORE_OPENING: len(too_early)})
    held = held.filter(pl.col("id").is_not_null(), ~is_early).drop("opened")
    return held if definition.kind == "states" else held.drop("account")


def _without_blanks(texts: pl.Series) -> pl.Series:
    distinct = texts.unique().drop_nulls()
    bare = distinct.str.strip_chars()
    empty = bare.str.contains(f"(?i)^(|{NULL_WORDS})$")
    if not (empty.any() or (bare != distinct).any()):
        return texts
    return texts.replace_strict(distinct, bare.set(empty, None), default=None)


def _counts(cells: pl.Series) -> dict[Any, int]:
    return dict(cells.drop_nulls().alias("cell").value_counts().iter_rows())
