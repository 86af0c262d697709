"""Inserts many rows, in the quickest way that each database has."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sql


def insert_rows(
    connection: sql.Connection, table: sql.Table, rows: Sequence[tuple[Any, ...]]
) -> None:
    """A row has a cell for each column, in order, as the driver takes it: dates as ISO text."""
    if not rows:
        return
    if connection.dialect.name == "postgresql":
        from psycopg.sql import SQL, Identifier

        name = Identifier(*filter(None, (table.schema, table.name)))
        columns = SQL(", ").join(map(Identifier, table.columns.keys()))
        driver: Any = connection.connection.driver_connection
        with driver.cursor().copy(SQL("COPY {} ({}) FROM STDIN").format(name, columns)) as copy:
            for row in rows:
                copy.write_row(row)
    elif connection.dialect.name == "sqlite":
        connection.exec_driver_sql(_statement(table, connection.dialect), list(rows))
    else:
        names = table.columns.keys()
        connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])


@lru_cache(maxsize=16)
def _statement(table: sql.Table, dialect: sql.Dialect) -> str:
    return str(table.insert().compile(dialect=dialect))
