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
from churn.records.ids import LONGEST_ID

# The only columns that one run may have and the next lack. A plan's inputs are its model's.
_OPTIONAL = re.compile("reasons|effect|input_.*", re.DOTALL)


def check_output(target: Path, content: Content) -> bool:
    """Raises unless `content` may go to this table. Gives whether it exists."""
    with warehouse(warehouse_url(target), f"write {target}", creates=True) as connection:
        return _Output(connection, target, content).exists


def write_output(frames: Iterable[pl.DataFrame], target: Path, content: Content) -> None:
    """Replaces the rows of a table, or creates it.

    An earlier table keeps its grants, indexes and views, and readers see its old rows until the
    end.
    """
    with warehouse(warehouse_url(target), f"write {target}", creates=True) as connection:
        begin_writing(connection)
        output, table = _Output(connection, target, content), None
        first_refusal, has_scores = None, False
        for frame in frames:
            if table is None:
                table = output.emptied(frame.schema)
            insert_frame(connection, table, frame)
            if content == "scores" and "error" in frame.columns:
                first_refusal = first_refusal or frame["error"][0]
                has_scores = has_scores or frame["error"].has_nulls()
        if first_refusal and not has_scores:
            fact = f"every row was refused, so {target} is left as it was; {first_refusal}"
            raise InputError(fact, code="every_row_refused")
        connection.commit()


class _Output:
    """A table for results, which churn marks as its own in a comment or a constraint.

    The mark holds a hash of the table's name, so a copy or a renamed table counts as the user's.
    """

    def __init__(self, connection: sql.Connection, target: Path, content: Content) -> None:
        self._connection, self._target = connection, target
        self._schema, self._name, self.exists = locate(connection, table_in(target) or "")
        self._mark = f"churn_{content}_{hashlib.sha256(self._name.encode()).hexdigest()[:12]}"
        if self.exists and not self._is_marked():
            raise InputError(
                f"{target} exists, and churn did not make it for {content}; write to another table",
                code="table_not_ours",
            )

    def emptied(self, columns: pl.Schema) -> sql.Table:
        """Creates the table, or deletes its rows and adds any of these columns that it lacks."""
        connection = self._connection
        table = sql.Table(
            self._name,
            sql.MetaData(),
            *(sql.Column(name, _type_of(name, kind)) for name, kind in columns.items()),
            schema=self._schema,
            comment=f"Replaced by each run of churn while this comment holds {self._mark}",
        )
        if not connection.dialect.supports_comments:
            table.append_constraint(sql.CheckConstraint("1 = 1", self._mark))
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
                " write to another table, or drop this one",
                code="different_columns",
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
        return sql.Unicode(LONGEST_ID) if name == "customer_id" else sql.UnicodeText()
    if kind.is_numeric():
        return sql.BigInteger() if kind.is_integer() else sql.Double()
    return sql.Boolean() if kind == pl.Boolean else sql.Date()
