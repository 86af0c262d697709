"""Reads the result of a query of the journal as a Polars frame."""

from typing import Any

import polars as pl
import sqlalchemy as sql

from churn.records.ids import ID_KEY
from churn.tables.ids import canonical_ids

# Only this many rows are Python objects at a time. Chosen by judgement.
_ROWS_AT_ONCE = 50_000
_TYPES: dict[type, Any] = {
    sql.Text: pl.String,
    sql.Date: pl.Date,
    sql.Integer: pl.Int64,
    sql.Double: pl.Float64,
    sql.Boolean: pl.Boolean,
    sql.LargeBinary: pl.Binary,
}


def frame_of(connection: sql.Connection, query: Any) -> pl.DataFrame:
    """Dates come as days counted from 1970, and `customer_id` as canonical ids."""
    types = {column.name: _TYPES[type(column.type)] for column in query.selected_columns}
    frames = [pl.DataFrame(schema=types)]
    with connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as result:
        for rows in result.partitions():
            frames.append(pl.DataFrame(list(zip(*rows, strict=True)), types, orient="col"))
    frame = pl.concat(frames).with_columns(pl.col(pl.Date).cast(pl.Int64))
    if ID_KEY not in types or (ids := canonical_ids(frame[ID_KEY])).equals(frame[ID_KEY]):
        return frame
    frame = frame.with_columns(ids)
    # A union gives each customer once, but the database takes two spellings for two customers.
    return frame.unique(maintain_order=True) if isinstance(query, sql.CompoundSelect) else frame
