"""Writes scores to the journal, except those without an id and those of erased customers."""

import os
import secrets
from collections.abc import Sequence
from datetime import date, datetime
from itertools import count, repeat
from typing import Any

import numpy as np

from churn.database.inserting import insert_rows
from churn.journal import schema
from churn.journal.journal import Journal
from churn.models.version import ModelVersion
from churn.records.ids import canonical_id
from churn.records.schema import Floats, Values
from churn.scoring.entry import Scores

# A row of `schema.scores`.
Row = tuple[Any, ...]

# About the room that a few hundred scores take.
_PROBE_BYTES = 65_536


def packed(values: Values) -> list[bytes]:
    """The bytes of each row of values, as the journal's `inputs` hold them."""
    cells = np.ascontiguousarray(values, "<f8")
    rows: list[bytes] = cells.view(f"V{8 * values.shape[1]}").ravel().tolist()
    return rows


def rows_of(
    ids: Sequence[str],
    probabilities: Floats,
    values: Values,
    version: int,
    at: datetime,
    as_of: date | None = None,
) -> list[Row]:
    """Scores as the journal's rows. A table's have an `as_of`; others are as of the day of `at`."""
    columns = (
        repeat(str(as_of or at.date())),
        ids,
        repeat(at.isoformat(" ", "microseconds")),
        count(secrets.randbits(30)),
        repeat(version),
        repeat(int(as_of is not None)),
        probabilities.tolist(),
        packed(values),
    )
    return list(zip(*columns, strict=False))


def record(journal: Journal, batches: Sequence[tuple[ModelVersion, Scores]]) -> None:
    """Records the batches in one transaction. With none, it still fails if the journal does."""
    rows: list[Row] = []
    given_ids: list[str] = []
    for model, scores in batches:
        cells = [] if scores.ids is None else list(scores.ids)
        texts = {
            at: text for at, text in enumerate(cells) if text and at not in scores.checked.problems
        }
        kept = slice(None) if len(texts) == len(scores.probabilities) else list(texts)
        given_ids += texts.values()
        rows += rows_of(
            list(map(canonical_id, texts.values())),
            scores.probabilities[kept],
            scores.checked.values[kept],
            journal.version_id(model),
            schema.timestamp(),
        )
    with journal.writing() as connection:
        if erased := journal.erased.among(connection, given_ids):
            rows = [row for row, text in zip(rows, given_ids, strict=True) if text not in erased]
        insert_rows(connection, schema.scores, rows)


def probe(journal: Journal) -> None:
    """Fails unless there is room for a few hundred scores, and they could be recorded."""
    with journal.writing() as connection:
        journal.erased.among(connection, [])
        connection.execute(schema.identity.update().values(probe=os.urandom(_PROBE_BYTES)))
