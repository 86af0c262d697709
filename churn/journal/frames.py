"""Reads what a query of the journal gives as a frame. Dates come as days, counted from 1970."""

from typing import Any

import polars as pl
import sqlalchemy as sql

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
    types = {column.name: _TYPES[type(column.type)] for column in query.selected_columns}
    frames = [pl.DataFrame(schema=types)]
    with connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as result:
        for rows in result.partitions():
            frames.append(pl.DataFrame(list(zip(*rows, strict=True)), types, orient="col"))
    return pl.concat(frames).with_columns(pl.col(pl.Date).cast(pl.Int64))
