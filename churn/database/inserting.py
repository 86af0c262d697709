"""Inserts many rows, in the quickest way that each database has."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import sqlalchemy as sql

if TYPE_CHECKING:
    import polars as pl

# SQLite takes so many rows in one statement nearly twice as fast as one by one.
_ROWS_A_STATEMENT = 64
# SQLite's limit on the parameters of one statement.
_MOST_PARAMETERS = 32_766
# This is enough for a statement of every length for four tables.
_CACHED_STATEMENTS = 4 * _ROWS_A_STATEMENT


def insert_rows(
    connection: sql.Connection, table: sql.Table, rows: Sequence[tuple[Any, ...]]
) -> None:
    """Inserts rows that have a cell for each column, in order, with dates as ISO text."""
    if not rows:
        return
    if connection.dialect.name == "postgresql":
        with _copying(connection, table, "text") as copy:
            for row in rows:
                copy.write_row(row)
    elif connection.dialect.name == "sqlite":
        size = min(_ROWS_A_STATEMENT, _MOST_PARAMETERS // len(table.columns))
        *full, last = (tuple(chain(*rows[at : at + size])) for at in range(0, len(rows), size))
        for groups in filter(None, (full, [last])):
            statement = _statement(table, connection.dialect, len(groups[0]) // len(table.columns))
            connection.exec_driver_sql(statement, groups)
    else:
        names = table.columns.keys()
        connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])


def insert_frame(connection: sql.Connection, table: sql.Table, frame: pl.DataFrame) -> None:
    import polars as pl

    if connection.dialect.name == "postgresql":
        texts = pl.col(pl.String).str.replace_all("\0", "\ufffd")  # Its text cannot hold a NUL.
        with _copying(connection, table, "csv") as copy:
            copy.write(frame.with_columns(texts).write_csv(include_header=False))
    elif connection.dialect.name == "sqlite":
        insert_rows(connection, table, frame.cast({pl.Date: pl.String, pl.Boolean: pl.Int8}).rows())
    else:
        insert_rows(connection, table, frame.rows())


def _copying(
    connection: sql.Connection, table: sql.Table, form: str
) -> AbstractContextManager[Any]:
    from psycopg.sql import SQL, Identifier

    name = Identifier(*filter(None, (table.schema, table.name)))
    columns = SQL(", ").join(map(Identifier, table.columns.keys()))
    statement = SQL("COPY {} ({}) FROM STDIN (FORMAT {})").format(name, columns, Identifier(form))
    driver: Any = connection.connection.driver_connection
    copy: AbstractContextManager[Any] = driver.cursor().copy(statement)
    return copy


@lru_cache(maxsize=_CACHED_STATEMENTS)
def _statement(table: sql.Table, dialect: sql.Dialect, rows: int) -> str:
    """SQLite's statement that inserts this many rows."""
    for_one_row = str(table.insert().compile(dialect=dialect))
    return for_one_row + f", ({', '.join('?' * len(table.columns))})" * (rows - 1)
