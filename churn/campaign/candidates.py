"""Reads a table into the customers who could be called, with a count of those who could not."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from churn.binding import ID_KEY
from churn.census import Watcher
from churn.drift import Drift
from churn.errors import InputError, NoRowsError
from churn.labels import read_labels
from churn.manifest import Target
from churn.model import Model
from churn.outcomes import (
    every_row,
    id_position,
    read_id_column,
    refuse_bad_ids,
    refuse_near_matches,
)
from churn.rules import Note
from churn.schema import Values
from churn.scoring import scored_rows
from churn.tables import Table
from churn.tables.checking import TableChecker
from churn.tables.writers import unguarded


@dataclass(frozen=True)
class Candidates:
    """`rows` has `customer_id`, `churn_probability`, `value`, `error`, `gone` and `skipped`."""

    rows: pl.DataFrame
    values: Values
    drift: Drift


def read_candidates(
    model: Model,
    table: Table,
    value: float | str,
    skips: Sequence[Table],
    outcome: tuple[int, Target] | None,
) -> Candidates:
    checker, watcher = TableChecker(model.validator, table), Watcher(model)
    if not checker.has_ids:
        raise InputError(f"a plan needs ids, and {table.name} has no column {model.id_name}")
    value_at = table.require(value) if isinstance(value, str) else None
    frames, matrices, ragged = [], [], []
    also = [at for at in (outcome and outcome[0], value_at) if at is not None]
    for chunk in checker.chunks(also):
        checked, ids = checker.check(chunk)
        if value_at is None:
            worth = np.full(chunk.size, value, float)
        else:
            worth = table.numbers(value_at, chunk.columns[value_at]).to_numpy()
        for row in set(np.flatnonzero(~(np.abs(worth) < 1e15)).tolist()) - chunk.faults.keys():
            checked.note(row, Note(str(value), "must be a number, to give the customer's value"))
        gone = np.zeros(chunk.size, bool)
        if outcome:
            gone = read_labels(table, chunk.columns[outcome[0]], outcome[1], chunk.first_row) == 1
        scores = model.score_checked(checked)
        watcher.add(scores)
        scored = scored_rows(model, ids, scores, chunk.first_row)
        frames.append(scored.select(ID_KEY, "churn_probability", "error", value=worth, gone=gone))
        matrices.append(checked.values)
        ragged += [chunk.first_row - 1 + row for row in chunk.faults]

    rows = pl.concat(frames)
    ids = rows[ID_KEY]
    refuse_bad_ids(table.name, ids, but=ragged)
    skipped = pl.concat([ids.clear(), *(_skipped_ids(model, skip, ids) for skip in skips)])
    rows = rows.with_columns(skipped=ids.is_in(skipped.implode()).fill_null(False))
    return Candidates(rows, np.concatenate(matrices), watcher.drift())


def _skipped_ids(model: Model, table: Table, customers: pl.Series) -> pl.Series:
    """Someone who opted out must not be called because a spreadsheet damaged their id."""
    position = id_position(table, model.schema.id_column, ID_KEY, *model.schema.id_aliases)
    with suppress(NoRowsError):
        cells = every_row(table, [position])
        ids = read_id_column(table, cells.columns[position])
        refuse_bad_ids(table.name, ids, repeats=True)
        ids = pl.concat([ids, unguarded(ids)]).unique()
        refuse_near_matches(table.name, ids, customers)
        return ids
    return customers.clear()
