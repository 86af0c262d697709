"""Writes results to `db:NAME` in one transaction, and only ever over a table that churn made."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import sqlalchemy as sql
from sqlalchemy.dialects.postgresql import dialect as postgresql

from churn.database.connection import begin_writing, locate, warehouse
from churn.database.inserting import insert_frame
from churn.database.names import Content, table_in, warehouse_url
from churn.errors import InputError

# The only columns that one run may have and the next lack. A plan's inputs are its model's.
_OPTIONAL = re.compile("reasons|effect|input_.*", re.DOTALL)


def check_output(target: Path, content: Content) -> bool:
    """Raises unless `content` may go to this table. Gives whether it exists."""
    with warehouse(warehouse_url(target), f"write {target}", creates=True) as connection:
        return _Output(connection, target, content).exists


def write_output(frames: Iterable[pl.DataFrame], target: Path, content: Content) -> None:
    """An earlier table keeps its grants, indexes and views. Readers see its rows until the end."""
    with warehouse(warehouse_url(target), f"write {target}", creates=True) as connection:
        begin_writing(connection)
        output, table, refusal, is_scored = _Output(connection, target, content), None, None, False
        for frame in frames:
            table = output.emptied(frame.schema) if table is None else table
            insert_frame(connection, table, frame)
            if content == "scores" and "error" in frame.columns:
                refusal, is_scored = (
                    refusal or frame["error"][0],
                    is_scored or frame["error"].has_nulls(),
                )
        if refusal and not is_scored:
            raise InputError(f"every row was refused, so {target} is left as it was; {refusal}")
        connection.commit()


class _Output:
    """The mark has the table's name in it, so a copy or a renamed table is the user's own."""

    def __init__(self, connection: sql.Connection, target: Path, content: Content) -> None:
        self._connection, self._target = connection, target
        self._schema, self._name, self.exists = locate(connection, table_in(target) or "")
        self._mark = f"churn_{content}_{hashlib.sha256(self._name.encode()).hexdigest()[:12]}"
        if self.exists and not self._is_marked():
            raise InputError(
                f"{target} exists, and churn did not make it for {content}; write to another table"
            )

    def emptied(self, columns: pl.Schema) -> sql.Table:
        connection, has_comments = self._connection, self._connection.dialect.supports_comments
        table = sql.Table(
            self._name,
            sql.MetaData(),
            *(sql.Column(name, _type_of(name, kind)) for name, kind in columns.items()),
            *([] if has_comments else [sql.CheckConstraint("1 = 1", self._mark)]),
            schema=self._schema,
            comment=f"Replaced by each run of churn while this comment holds {self._mark}",
        )
        if not self.exists:
            table.create(connection)
            return table
        name = connection.dialect.identifier_preparer.format_table(table)
        if isinstance(connection.dialect, postgresql):  # Or two runs at once would keep both rows.
            connection.exec_driver_sql(f"LOCK TABLE {name} IN EXCLUSIVE MODE")
        had = {c["name"] for c in sql.inspect(connection).get_columns(self._name, self._schema)}
        if others := {name for name in had - {*columns} if not _OPTIONAL.fullmatch(name)}:
            raise InputError(
                f"{self._target} has a column {min(others)}, which these results would leave empty;"
                " write to another table, or drop this one"
            )
        connection.execute(table.delete())
        longest = connection.dialect.max_identifier_length
        for column in (column for column in table.columns if column.name[:longest] not in had):
            added = sql.schema.CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {name} ADD {added}")
        return table

    def _is_marked(self) -> bool:
        inspector, place = sql.inspect(self._connection), (self._name, self._schema)
        if self._connection.dialect.supports_comments:
            return self._mark in (inspector.get_table_comment(*place)["text"] or "")
        return self._mark in (check["name"] for check in inspector.get_check_constraints(*place))


def _type_of(name: str, kind: pl.DataType) -> sql.types.TypeEngine:  # type: ignore[type-arg]
    if kind == pl.String:  # Most databases can index only text of a bounded length.
        return sql.Unicode(256) if name == "customer_id" else sql.UnicodeText()
    if kind.is_numeric():
        return sql.BigInteger() if kind.is_integer() else sql.Double()
    return sql.Boolean() if kind == pl.Boolean else sql.Date()
