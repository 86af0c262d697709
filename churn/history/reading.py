"""Reads one table of a history file: checks its columns, learns their layouts, gives its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain

import polars as pl

from churn.history.columns import kind_of
from churn.history.dates import AmbiguousDatesError, Layout, find_layout
from churn.history.definition import Definition
from churn.history.features import Kind
from churn.history.file import HistoryFile, Key, suggestion
from churn.history.rows import NO_DATE, RowReader, Tally, no_date_in
from churn.records.spelling import fold_key, fold_value
from churn.tables.table import Chunk, Table
from churn.tables.threads import map_on_threads

# These were chosen by judgement.
# A batch is large enough for a join to be worth its start, and small enough for memory.
BATCH_CELLS = 4_000_000
# A column's kind is decided from this many rows.
_SAMPLE_ROWS = 20_000
# With more than this share of unreadable dates, a key names the wrong column.
_MOST_UNDATED_SHARE = 0.5


class TableSource:
    """One open table of a history. How to read it is settled here, before any row is used.

    Attributes:
        columns: The columns that give features, each with its kind. Unless they are given, they
            are decided from a sample of rows.
        left_out: The reason for each column that was passed over in that decision.
        tally: What the rows that were read so far held.
    """

    def __init__(
        self,
        file: HistoryFile,
        definition: Definition,
        name: str,
        table: Table,
        columns: Sequence[tuple[str, Kind]] | None,
        as_of: date | None,
    ) -> None:
        self.table, self.tally = table, Tally()
        self.left_out: dict[str, str] = {}
        self._file, self._name, self._defined = file, name, definition.tables[name]
        self._closed = closed = definition.closed_in(name)
        self._check_columns(columns or ())
        self._batches = batches(table)
        self._head = next(self._batches)
        dates = filter(None, (self._defined.time, self._defined.opened, closed))
        layouts = {column: self._layout(column) for column in dates}
        self._reader = RowReader(self._defined, closed, layouts, (), as_of)
        self.columns = tuple(self._usable_columns() if columns is None else columns)
        layouts |= {column: self._layout(column) for column, kind in self.columns if kind == "date"}
        self._reader = replace(self._reader, columns=self.columns)

    def rows(self) -> Iterator[pl.DataFrame]:
        """The table's rows, which can be read once. By the end, `tally` covers them all."""
        chunks = chain([self._head], self._batches)
        for rows, tally in map_on_threads(partial(self._reader, self.table), chunks):
            self.tally.add(tally)
            yield rows

    def check_date_columns(self) -> None:
        """After reading, refuses a key whose column holds mostly no dates."""
        defined, at = self._defined, ("tables", self._name)
        for key, column, fault in (
            ((*at, "time"), defined.time, NO_DATE),
            ((*at, "opened"), defined.opened, no_date_in(defined.opened)),
            (("left", "closed"), self._closed, no_date_in(self._closed)),
        ):
            if column and self.tally.faults[fault] > _MOST_UNDATED_SHARE * self.tally.rows:
                problem = f"{column} in {self.table.name} holds no dates; name the column that does"
                raise self._file.fault(key, problem, "not_dates")

    def check_ignored_values(self) -> None:
        """After reading, refuses an ignored value that no row has.

        If it is misspelt, the bank's own postings would count as activity.
        """
        for column, values in self._defined.ignore.items():
            seen = sorted({*map(fold_value, self.tally.values[fold_key(column)])})
            for value in values:
                if fold_value(value) not in seen:
                    problem = f"no row of {self._name} has {column} {value}"
                    problem += suggestion(value, seen)
                    key = "tables", self._name, "ignore"
                    raise self._file.fault(key, problem, "unknown_value", personal=True)

    def _check_columns(self, used: Sequence[tuple[str, Kind]]) -> None:
        defined, closed, at = self._defined, self._closed, ("tables", self._name)
        for key in ("id", "time", "account", "opened"):
            self._require((*at, key), getattr(defined, key))
        for key in ("ignore", "exclude", "fixed"):
            for column in getattr(defined, key):
                self._require((*at, key), column)
        self._require(("left", "closed"), closed)
        if closed and self.table.require(closed).is_named(*defined.fixed):
            problem = f"{closed} says who left, and cannot be fixed"
            raise self._file.fault((*at, "fixed"), problem, "column_has_two_roles")
        for column, _ in used:
            self._require((*at, "source"), column, ", which the model needs")

    def _require(self, key: Key, column: str | None, why: str = "") -> None:
        if column is not None and self.table.find(column) is None:
            problem = f"{self.table.name} has no column {column}{why}"
            problem += suggestion(column, self.table.names)
            raise self._file.fault(key, problem, "missing_column")

    def _layout(self, name: str) -> Layout:
        column = self.table.require(name)
        again = (chunk[column] for chunk in self.table.chunks([column]))
        cells = chain([self._head[column]], again)
        try:
            return find_layout(cells, self._defined.dates, f"{name} in {self.table.name}")
        except AmbiguousDatesError as error:
            cure = 'add dates = "day first", "month first" or "year first" to this table'
            key, problem = ("tables", self._name), f"{error}; {cure}"
            raise self._file.fault(key, problem, error.code, personal=True) from None

    def _usable_columns(self) -> Iterator[tuple[str, Kind]]:
        table, defined, closed = self.table, self._defined, self._closed
        sample, days = self._sample()
        keys = filter(None, (defined.id, defined.time, defined.account, defined.opened, closed))
        taken = {*map(table.require, (*keys, *defined.exclude))}
        offered = table.readable if defined.time else map(table.require, defined.fixed)
        for column in sorted({*offered} - taken):
            name = column.name
            table.find(name or defined.id)  # Raises if two columns share the name.
            kind, reason = kind_of(sample, column, days, defined)
            if column.is_named(*defined.ignore):
                yield name, "text"
            elif kind:
                yield name, kind
            elif name:
                self.left_out[f"{self._name}.{name}"] = reason

    def _sample(self) -> tuple[Chunk, pl.Series]:
        """The cells and the days of some rows from before the as-of day."""
        column = self._defined.time or self._defined.opened
        while True:
            days, _ = self._reader.days(self.table, self._head, column)
            past = (days < self._reader.first_unseen).fill_null(True).arg_true()
            if len(past) or (following := next(self._batches, None)) is None:
                break
            self._head = following
        past = past.sample(min(len(past), _SAMPLE_ROWS), seed=0)
        return self._head.gather(past), days.gather(past)


def batches(table: Table) -> Iterator[Chunk]:
    """Every column that can be read, in chunks of at least `BATCH_CELLS` but for the last."""
    group: list[Chunk] = []
    for chunk in table.chunks(table.readable):
        group.append(replace(chunk, records=None))
        if sum(member.size for member in group) * len(table.names) >= BATCH_CELLS:
            yield Chunk.joined(group)
            group = []
    if group:
        yield Chunk.joined(group)
