"""Reads a table into the customers who could be called, with a count of those who could not."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from churn.campaign.selection import LARGEST_AMOUNT, Terms
from churn.drift.counts import DriftMonitor
from churn.drift.detection import Drift
from churn.errors import InputError
from churn.models.effects import Effects
from churn.models.manifest import Target
from churn.models.version import ModelVersion
from churn.outcomes.labels import read_labels
from churn.records.ids import ID_KEY
from churn.records.rules import Note
from churn.records.schema import Values
from churn.scoring.effects import EffectReader
from churn.scoring.entry import score
from churn.scoring.tables import scored_rows
from churn.tables.checking import TableChecker
from churn.tables.ids import ids_in, refuse_bad_ids
from churn.tables.table import Chunk, Column, Table


@dataclass(frozen=True)
class Candidates:
    """A table's customers, scored and valued.

    `rows` has the id, `churn_probability`, `error`, `effect`, `unlike`, `value` and `gone`.
    """

    rows: pl.DataFrame
    values: Values
    drift: Drift
    id_name: str


def read_candidates(
    model: ModelVersion,
    table: Table,
    terms: Terms,
    effects: Effects | None,
    outcome: tuple[Column, Target] | None,
    id_name: str | None,
) -> Candidates:
    checker, monitor = TableChecker(model.validator, table, id_name), DriftMonitor(model)
    if not (id_column := checker.id_column):
        fact = f"a plan needs ids, and {table.name} has no column {model.id_name}"
        raise InputError(fact, "name the id's column with {id}", code="no_id_column")
    value, reader = terms.value, effects and EffectReader(effects, model, table)
    value_column = table.require(value) if isinstance(value, str) else None
    if value_column == id_column:
        raise InputError(
            f"{value} holds the ids",
            "name an amount or another column as {value}",
            code="value_is_id",
        )
    frames, matrices, id_chunks = [], [], []
    also = filter(None, (id_column, outcome[0] if outcome else None, value_column))
    for chunk in checker.chunks([*also, *(reader.columns if reader else ())]):
        checked, ids = checker.check(chunk)
        if value_column:
            worth = value_column.numbers(chunk).to_numpy()
        else:
            worth = np.full(chunk.size, value, float)
        for row in (
            set(np.flatnonzero(~(np.abs(worth) < LARGEST_AMOUNT)).tolist()) - chunk.faults.keys()
        ):
            checked.note(row, Note(str(value), "must be a number, to give the customer's value"))
        gone = read_labels(chunk, *outcome) == 1 if outcome else np.zeros(chunk.size, bool)
        scores = score(model, checked, ids, observers=[monitor.add])
        risks = scores.probabilities
        effect, unlike = reader(chunk, risks) if reader else (risks * (terms.save_rate or 0), False)
        scored = scored_rows(model, scores, chunk).select(ID_KEY, "churn_probability", "error")
        frames.append(scored.with_columns(effect=effect, unlike=unlike, value=worth, gone=gone))
        matrices.append(checked.values)
        id_chunks.append(chunk.only(id_column))

    everyone = Chunk.joined(id_chunks)
    ids = ids_in(everyone, id_column)
    refuse_bad_ids(table, everyone, ids)
    rows = pl.concat(frames).with_columns(ids.alias(ID_KEY))
    return Candidates(rows, np.concatenate(matrices), monitor.drift(), id_column.name)
