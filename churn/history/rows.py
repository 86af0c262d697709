"""Turns a table's cells into a history's rows, and keeps count of what was wrong with them.

A row has its customer's `id`. A dated one has its `day`, whether it is `active` (not ignored), and
a `fingerprint` of all its cells. An undated one has `opened`, `closed` and whether the closing is
`in_doubt`. Either may have an `account`, and each column that features use is under `slot`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from churn.history.dates import NEVER, Layout
from churn.history.definition import TableDefinition
from churn.history.features import Kind
from churn.records.spelling import fold_key, fold_value
from churn.tables.appearance import NULL_WORDS, is_row_number_name
from churn.tables.ids import ids_in
from churn.tables.table import Chunk, Table, as_text

# Sums are taken in whole ten-thousandths, which is exact in any order. This leaves them room.
LARGEST_AMOUNT = 1e13

NO_ID = "no id"
NO_DATE = "no readable date"


def slot(column: str, kind: Kind) -> str:
    return f"{kind} {fold_key(column)}"


def has_value(cells: pl.Series, values: Iterable[str]) -> pl.Series:
    """Whether each text is one of these, in any spelling."""
    return finder(cells)(values)


def finder(cells: pl.Series) -> Callable[[Iterable[str]], pl.Series]:
    """`has_value` for one column, which is quick when it is asked many times."""
    spellings = cells.unique().drop_nulls()
    codes, folded = cells.cast(pl.Enum(spellings)).to_physical(), list(map(fold_value, spellings))

    def find(values: Iterable[str]) -> pl.Series:
        wanted, found = {*map(fold_value, values)}, pl.repeat(False, len(cells), eager=True)
        for code in (code for code, value in enumerate(folded) if value in wanted):
            found |= codes.eq_missing(code)
        return found

    return find


@dataclass
class Tally:
    """What a table's rows held. `faults` count rows, and `places` say where the first of each is.

    `days` counts active rows, or an undated table's closings. `values` counts each text column's,
    and `signs` has those that each column of numbers shows.
    """

    rows: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)
    days: Counter[int] = field(default_factory=Counter)
    values: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    signs: defaultdict[str, set[float]] = field(default_factory=lambda: defaultdict(set))

    def note(self, fault: str, rows: pl.Series, chunk: Chunk) -> None:
        if len(found := rows.arg_true()):
            self.faults[fault] += len(found)
            self.places.setdefault(fault, chunk.where(found.head(1)))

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

    `layouts` has one for each column of dates, and `columns` are those that features use.
    """

    definition: TableDefinition
    closed: str | None
    layouts: dict[str, Layout]
    columns: tuple[tuple[str, Kind], ...]
    as_of: int = NEVER

    def __call__(self, table: Table, chunk: Chunk) -> tuple[pl.DataFrame, Tally]:
        definition, tally = self.definition, Tally()
        ids = ids_in(table, chunk, table.require(definition.id))
        rows = {"account" if definition.via else "id": ids}
        faults = {NO_ID: ids.is_null()}
        if chunk.faults:
            broken = pl.repeat(False, chunk.size, eager=True).scatter(sorted(chunk.faults), True)
            faults = {NO_ID: faults[NO_ID] & ~broken, "cells that cannot be read": broken}
        if definition.account:
            rows["account"] = ids_in(table, chunk, table.require(definition.account))
        rows |= (self._dated if definition.time else self._undated)(table, chunk, faults)
        for column, kind in self.columns:
            rows[slot(column, kind)] = self._cells(table, chunk, column, kind, faults)

        past = (rows["day" if definition.time else "opened"] < self.as_of).fill_null(True)
        tally.rows = int(past.sum())
        for fault, found in faults.items():
            tally.note(fault, found & past, chunk)
        frame = pl.DataFrame(rows).filter(past & ids.is_not_null())
        days = frame["day"].filter(frame["active"]) if definition.time else frame["closed"]
        tally.days.update(_counts(days.filter(days < self.as_of)))
        for column, kind in self.columns:
            if kind == "text":
                tally.values[fold_key(column)].update(_counts(frame[slot(column, kind)]))
            elif kind == "number":
                cells = frame[slot(column, kind)]
                tally.signs[fold_key(column)] = {s for s in (-1, 1) if (cells * s > 0).any()}
        return frame, tally

    def days(self, table: Table, chunk: Chunk, column: str | None) -> tuple[pl.Series, pl.Series]:
        """As `Layout.read`. With no column, no row has a day."""
        if column is None:
            return Layout().read(pl.Series(dtype=pl.Date).clear(chunk.size))
        return self.layouts[column].read(chunk.columns[table.require(column)])

    def _dated(
        self, table: Table, chunk: Chunk, faults: dict[str, pl.Series]
    ) -> dict[str, pl.Series]:
        days, _ = self.days(table, chunk, self.definition.time)
        days = days.set((days == NEVER).fill_null(False), None)
        faults[NO_DATE] = (
            days.is_null() & ~pl.DataFrame(faults).select(pl.any_horizontal(pl.all())).to_series()
        )
        active = pl.repeat(True, chunk.size, eager=True)
        for column, values in self.definition.ignore.items():
            active &= ~has_value(as_text(chunk.columns[table.require(column)]), values)
        cells = {
            str(at): cells
            for at, cells in chunk.columns.items()
            if not (is_row_number_name(table.columns[at]) or cells.dtype.is_nested())
        }
        return {"day": days, "active": active, "fingerprint": pl.DataFrame(cells).hash_rows()}

    def _undated(
        self, table: Table, chunk: Chunk, faults: dict[str, pl.Series]
    ) -> dict[str, pl.Series]:
        opened, bad_opening = self.days(table, chunk, self.definition.opened)
        closed, bad_closing = self.days(table, chunk, self.closed)
        backwards = (closed < opened).fill_null(False)
        faults[f"no readable date in {self.definition.opened}"] = bad_opening
        faults[f"no readable date in {self.closed}"] = bad_closing
        faults[f"a date in {self.closed} before that in {self.definition.opened}"] = backwards
        return {"opened": opened, "closed": closed, "in_doubt": bad_closing | backwards}

    def _cells(
        self, table: Table, chunk: Chunk, column: str, kind: Kind, faults: dict[str, pl.Series]
    ) -> pl.Series:
        position = table.require(column)
        cells = chunk.columns[position]
        if kind == "date":
            days, faults[f"no readable date in {column}"] = self.days(table, chunk, column)
            return days.set((days == NEVER).fill_null(False), None)
        if kind == "number":
            numbers = table.numbers(position, cells)
            bad = ~(numbers.abs() < LARGEST_AMOUNT).fill_null(True)
            # In a column of floats, NaN is how pandas writes a blank.
            unreadable = bad & ~numbers.is_nan() if cells.dtype.is_float() else bad
            faults[f"no readable number in {column}"] = unreadable.fill_null(False)
            return numbers.set(bad, None) if bad.any() else numbers
        texts = as_text(cells)
        if cells.dtype == pl.String:
            texts = _without_blanks(texts)
        return texts.hash().set(texts.is_null(), None) if kind == "code" else texts


def holders_in(accounts: pl.DataFrame) -> pl.DataFrame:
    """Each account with each of its holders, and the day since which."""
    return accounts.group_by("account", "id").agg(pl.col("opened").min())


def through_accounts(
    rows: pl.DataFrame, holders: pl.DataFrame, definition: TableDefinition, tally: Tally
) -> pl.DataFrame:
    """Gives an account's rows to each of its holders, from the day that they came to hold it."""
    found = rows.join(holders, "account", how="left", maintain_order="left")
    is_early = (pl.col("day") < pl.col("opened")).fill_null(False)
    early = (
        found.filter(is_early.all().over("fingerprint"))
        if found.select(is_early.any()).item()
        else ()
    )
    tally.faults += Counter(
        {
            f"an account that {definition.via} does not know": found["id"].null_count(),
            "a date before their account was opened": len(early),
        }
    )
    found = found.filter(pl.col("id").is_not_null(), ~is_early).drop("opened")
    return found if definition.kind == "states" else found.drop("account")


def _without_blanks(texts: pl.Series) -> pl.Series:
    distinct = texts.unique().drop_nulls()
    bare = distinct.str.strip_chars()
    empty = bare.str.contains(f"(?i)^(|{NULL_WORDS})$")
    if not (empty.any() or (bare != distinct).any()):
        return texts
    return texts.replace_strict(distinct, bare.set(empty, None), default=None)


def _counts(cells: pl.Series) -> dict[Any, int]:
    return dict(cells.drop_nulls().alias("cell").value_counts().iter_rows())
