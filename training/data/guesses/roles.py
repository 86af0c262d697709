"""Decides which of a flat table's columns are the id, the time and the target."""

from dataclasses import dataclass

import polars as pl

from churn.history.panels import find_later_time, find_time
from churn.outcomes.labelled import customer_numbers
from churn.outcomes.labels import find_target
from churn.outcomes.own_scores import own_columns
from churn.statistics.metrics import count_customers
from churn.tables.id_column import IdFinder, id_elsewhere
from churn.tables.ids import ids_in
from churn.tables.table import Chunk, Column, Table
from training.options import Options

# An id that differs in over this share of rows may number the rows, and hide repeated customers.
_ROW_ID_SHARE = 0.95


@dataclass(frozen=True)
class Roles:
    """The columns that have a part to play other than that of a feature.

    Attributes:
        customer_key: A column that seems to tell which rows are one customer's, where the id
            does not.
        own_scores: The columns that churn itself wrote when it scored the table.
    """

    id: Column | None
    time: Column | None
    target: Column | None
    customer_key: Column | None = None
    own_scores: frozenset[Column] = frozenset()

    @property
    def reserved(self) -> set[Column]:
        """The id, the time and the target, none of which can be a feature."""
        return {column for column in (self.id, self.time, self.target) if column}


def guess_roles(
    table: Table, cells: Chunk, options: Options, *, has_target: bool, test: Table | None
) -> tuple[Roles, pl.Series | None]:
    """The roles in a training table, and its ids. A later `test` table may reveal the time."""
    target = find_target(table, options.target) if has_target else None
    finder = IdFinder(table, cells, target)
    if options.id is not None:
        id_column: Column | None = table.require(options.id)
    else:
        advice = "if so, name it with {id}; if not, with {keep}, {category} or {exclude}"
        possible_ids = sorted(_undecided(table, options) - own_columns(table))
        id_column = next(iter(finder.candidates(possible_ids, advice)), None)
    ids = None if id_column is None else ids_in(cells, id_column)
    customer_key = _customer_key(finder, ids, cells.size)

    time = None
    if options.time is not None:
        time = table.require(options.time)
    elif ids is not None:
        possible_times = sorted(_undecided(table, options) - {id_column, target})
        time = find_time(cells, ids, possible_times, options.dates)
        if time is None and test is not None:
            time = find_later_time(cells, test, possible_times, options.dates)
    return Roles(id_column, time, target, customer_key, frozenset(own_columns(table))), ids


def follow_roles(
    table: Table, cells: Chunk, training: Table, known: Roles, *, has_target: bool
) -> tuple[Roles, pl.Series | None]:
    """The roles in a test table, and its ids, given the roles `known` from the training table."""
    target = find_target(table, known.target.name) if has_target and known.target else None
    id_column = None
    if known.id and known.id.name:
        id_column = next(
            (column for column in table.readable if column.is_named(known.id.name)), None
        )
        if id_column is None:
            new = [column for column in table.readable if not column.is_named(*training.names)]
            id_column = id_elsewhere(table, new, "give the id one name in both tables")
    ids = None if id_column is None else ids_in(cells, id_column)
    customer_key = _customer_key(IdFinder(table, cells, target), ids, cells.size)
    time = table.require(known.time.name) if known.time else None
    return Roles(id_column, time, target, customer_key, frozenset(own_columns(table))), ids


def _undecided(table: Table, options: Options) -> set[Column]:
    """The columns about which the user has said nothing."""
    decided = *options.exclude, *options.keep, *options.category
    return {*table.readable} - {*map(table.require, decided)}


def _customer_key(finder: IdFinder, ids: pl.Series | None, rows: int) -> Column | None:
    if count_customers(customer_numbers(ids, rows)) > _ROW_ID_SHARE * rows:
        return finder.hidden_key()
    return None
