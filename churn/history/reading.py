"""Reads one table of a history file: checks its columns, learns their layouts, gives its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from churn.errors import InputError
from churn.history.columns import kind_of
from churn.history.dates import Layout, find_layout
from churn.history.definition import Definition
from churn.history.features import Kind
from churn.history.file import HistoryFile, likely
from churn.history.rows import RowReader, Tally
from churn.tables.table import Chunk, Table
from churn.tables.threads import map_on_threads

BATCH_CELLS = 4_000_000
_SAMPLE = 20_000


class TableSource:
    """With no `columns`, it decides them itself, and `left_out` has the reason for the others."""

    def __init__(
        self,
        file: HistoryFile,
        definition: Definition,
        name: str,
        table: Table,
        columns: Sequence[tuple[str, Kind]] | None,
        as_of: int,
    ) -> None:
        self.table, self.tally = table, Tally()
        self.left_out: dict[str, str] = {}
        self._file, self._name, self._defined = file, name, definition.tables[name]
        closed = definition.closed_in(name)
        self._check_columns(closed, columns or ())
        self._batches = batches(table)
        self._head = next(self._batches)
        dates = filter(None, (self._defined.time, self._defined.opened, closed))
        layouts = {column: self._layout(column) for column in dates}
        self._reader = RowReader(self._defined, closed, layouts, (), as_of)
        self.columns = tuple(self._usable_columns(closed) if columns is None else columns)
        layouts |= {column: self._layout(column) for column, kind in self.columns if kind == "date"}
        self._reader = replace(self._reader, columns=self.columns)

    def rows(self) -> Iterator[pl.DataFrame]:
        """May be read once. By the end, `tally` is of the whole table."""
        chunks = chain([self._head], self._batches)
        for rows, tally in map_on_threads(partial(self._reader, self.table), chunks):
            self.tally.add(tally)
            yield rows

    def _check_columns(self, closed: str | None, used: Sequence[tuple[str, Kind]]) -> None:
        defined, at = self._defined, ("tables", self._name)
        named = [((*at, key), getattr(defined, key)) for key in ("id", "time", "account", "opened")]
        for key in ("ignore", "exclude", "fixed"):
            named += [((*at, key), column) for column in getattr(defined, key)]
        for place, column in [*named, (("left", "closed"), closed)]:
            if column is not None and self.table.find(column) is None:
                problem = f"{self.table.name} has no column {column}"
                raise self._file.fault(place, problem + likely(column, self.table.columns))
        if closed and self.table.is_named(self.table.require(closed), defined.fixed):
            raise self._file.fault((*at, "fixed"), f"{closed} says who left, and cannot be fixed")
        for column, _ in used:
            if self.table.find(column) is None:
                problem = f"{self.table.name} has no column {column}, which the model needs"
                raise self._file.fault(
                    (*at, "source"), problem + likely(column, self.table.columns)
                )

    def _layout(self, column: str) -> Layout:
        position = self.table.require(column)
        again = (chunk.columns[position] for chunk in self.table.chunks([position]))
        cells = chain([self._head.columns[position]], again)
        try:
            return find_layout(cells, self._defined.dates, f"{column} in {self.table.name}", "")
        except InputError as error:
            cure = 'add dates = "day first", "month first" or "year first" to this table'
            raise self._file.fault(("tables", self._name), f"{error}; {cure}") from None

    def _usable_columns(self, closed: str | None) -> Iterator[tuple[str, Kind]]:
        table, defined = self.table, self._defined
        sample, days = self._sample()
        keys = filter(None, (defined.id, defined.time, defined.account, defined.opened, closed))
        taken = {*map(table.require, (*keys, *defined.exclude))}
        offered = table.readable if defined.time else map(table.require, defined.fixed)
        for position in sorted({*offered} - taken):
            name = table.columns[position]
            table.find(name or defined.id)  # Raises if two columns share the name.
            kind, reason = kind_of(table, position, sample[position], days, defined)
            if table.is_named(position, defined.ignore):
                yield name, "text"
            elif kind:
                yield name, kind
            elif name:
                self.left_out[f"{self._name}.{name}"] = reason

    def _sample(self) -> tuple[dict[int, pl.Series], pl.Series]:
        """The cells and the days of some rows from before the as-of day."""
        column = self._defined.time or self._defined.opened
        while True:
            days, _ = self._reader.days(self.table, self._head, column)
            past = (days < self._reader.as_of).fill_null(True).arg_true()
            if len(past) or (following := next(self._batches, None)) is None:
                break
            self._head = following
        past = past.sample(min(len(past), _SAMPLE), seed=0)
        return {at: cells.gather(past) for at, cells in self._head.columns.items()}, days.gather(
            past
        )


def batches(table: Table) -> Iterator[Chunk]:
    """Every column that can be read, in chunks large enough for a join to be worth its start."""
    group: list[Chunk] = []
    for chunk in table.chunks(table.readable):
        group.append(replace(chunk, records=None))
        if sum(each.size for each in group) * len(table.columns) >= BATCH_CELLS:
            yield Chunk.joined(group)
            group = []
    if group:
        yield Chunk.joined(group)
