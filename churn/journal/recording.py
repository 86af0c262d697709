"""Writes scores to the journal: those that have an id, and are of no one who has been erased."""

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
from churn.records.schema import Floats, Values
from churn.scoring.entry import Scores

# A row of `schema.scores`.
Row = tuple[Any, ...]

_PROBE_BYTES = 65_536


def kept_id(text: str) -> str:
    """An id as the journal has it. PostgreSQL's text cannot hold a NUL."""
    return text.strip().replace("\0", "\ufffd")


def packed(values: Values) -> list[bytes]:
    """Each row as the journal's `inputs`."""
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
    """The scores of a table have an `as_of`. Others are as of the day that they were given."""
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
    """Commits them all together. With none, it still fails if the journal cannot be reached."""
    rows: list[Row] = []
    for model, scores in batches:
        given = [] if scores.ids is None else list(scores.ids)
        places = [at for at, one in enumerate(given) if one and at not in scores.checked.problems]
        ids = [kept_id(given[at] or "") for at in places]
        some = slice(None) if len(places) == len(scores.probabilities) else places
        chosen = scores.probabilities[some], scores.checked.values[some]
        rows += rows_of(ids, *chosen, journal.version_id(model), schema.timestamp())
    with journal.writing() as connection:
        if erased := journal.erased.among(connection, [row[1] for row in rows]):
            rows = [row for row in rows if row[1] not in erased]
        insert_rows(connection, schema.scores, rows)


def probe(journal: Journal) -> None:
    """Fails unless there is room for a few hundred scores, and they could be recorded."""
    with journal.writing() as connection:
        journal.erased.among(connection, [])
        connection.execute(schema.identity.update().values(probe=os.urandom(_PROBE_BYTES)))
