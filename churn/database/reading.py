"""Streams a table or a query into a Parquet file, so that every pass over it sees the same rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet
import sqlalchemy as sql

from churn.database.connection import locate, no_such_table, warehouse
from churn.database.names import table_in, warehouse_url
from churn.errors import InputError, Notice
from churn.tables.options import MB
from churn.tables.table import cell_text, duplicate_column, refuse_width

# How much is fetched at once: bytes from PostgreSQL, and cells from any other database. Both were
# chosen by judgement, to keep memory flat.
_BLOCK = 4 * MB
_CELLS_AT_ONCE = 200_000
_COMMENT = r"\s|--[^\n]*+|/\*.*?\*/"
_IS_QUERY = re.compile(rf"(?is)(?>{_COMMENT}|[(;])*(?:select|with|values|table)\b")
_ENDING = re.compile(rf"(?s);(?>{_COMMENT}|;)*\Z")
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY"),
}
# PostgreSQL's types that are read as they are. Every other comes as text.
_TYPES = {"bool": pa.bool_(), "float4": pa.float32(), "float8": pa.float64()}
_TYPES |= dict.fromkeys(("int2", "int4", "int8"), pa.int64())


def copy_rows(
    source: Path, query: str | None, target: Path, most_cells: int | None
) -> list[Notice]:
    """Copies `db:NAME`, or else what `query` gives, and gives notices of how it was read.

    With `most_cells`, only about so many of the first are copied.
    """
    notices: list[Notice] = []
    if query is not None and not _IS_QUERY.match(query):
        raise InputError(
            f"{source} must hold one query, which starts with SELECT or WITH", code="not_a_query"
        )
    with warehouse(warehouse_url(source), f"read {source}") as connection:
        if statement := _READ_ONLY.get(connection.dialect.name):
            connection.exec_driver_sql(statement)
        query = _ENDING.sub("", query) if query else _all_of(connection, table_in(source) or "")
        if connection.dialect.name == "postgresql":
            blocks = _from_postgresql(connection, query, notices)
        else:
            blocks = _from_any(connection, query)
        with closing(blocks):  # type: ignore[type-var]
            _write(blocks, str(source), target, most_cells)
    return notices


def _all_of(connection: sql.Connection, name: str) -> str:
    schema, table, exists = locate(connection, name)
    if not exists:
        raise no_such_table(connection, schema, table)
    query = str(sql.select("*").select_from(sql.table(table, schema=schema)).compile(connection))
    # The query is run with no parameters, so a name's percent sign needs no escape.
    return query.replace("%%", "%") if "format" in connection.dialect.paramstyle else query


def _write(blocks: Iterator[Any], name: str, target: Path, most_cells: int | None) -> None:
    """Writes blocks to a Parquet file. The first block gives the columns, and has no rows."""
    schema, cells = next(blocks).schema, 0
    refuse_width(name, len(schema))
    if repeated := [column for column, count in Counter(schema.names).items() if count > 1]:
        raise duplicate_column(name, repeated[0])
    plainly = {"use_dictionary": False, "write_statistics": False, "compression": "lz4"}
    with target.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema, **plainly) as out:
        for block in blocks:
            out.write_table(block)
            cells += len(block) * len(schema)
            if most_cells and cells >= most_cells:
                break


def _from_any(connection: sql.Connection, query: str) -> Iterator[Any]:
    """Yields a query's rows as text, since a column in SQLite may change its type at any row."""
    options = {"stream_results": True, "no_parameters": True}
    with connection.exec_driver_sql(query, execution_options=options) as result:
        names = list(result.keys())
        yield pa.table([_texts(())] * len(names), names)
        for rows in result.partitions(_CELLS_AT_ONCE // len(names)):
            yield pa.table(list(map(_texts, zip(*rows, strict=True))), names)


def _texts(cells: Sequence[object]) -> Any:
    if {*map(type, cells)} - {type(None)} == {str}:
        return pa.array(cells, pa.string())
    return pa.array(list(map(cell_text, cells)), pa.string())


def _from_postgresql(
    connection: sql.Connection, query: str, notices: list[Notice]
) -> Iterator[Any]:
    """Yields a query's rows through COPY, with numbers and flags in their own types."""
    driver: Any = connection.connection.driver_connection
    driver.execute("SET datestyle = ISO; SET extra_float_digits = 3; SET bytea_output = hex")
    # Binary results need the extended protocol, which refuses a second statement, such as COMMIT.
    columns = driver.execute(f"SELECT * FROM ({query}\n) AS q LIMIT 0", binary=True).description
    names = [column.name for column in columns]
    kinds = [getattr(driver.adapters.types.get(c.type_code), "name", "") for c in columns]
    kinds = ["" if "[]" in c.type_display else k for c, k in zip(columns, kinds, strict=True)]
    if "timestamptz" in kinds:
        zone = driver.info.parameter_status("TimeZone")
        fact = f"Times with a zone are read in the database's, {zone}"
        notices.append(Notice("database_time_zone", fact, values={"zone": zone}))
    types = {str(place): _TYPES.get(kind, pa.string()) for place, kind in enumerate(kinds)}
    yield pa.table([pa.nulls(0, arrow_type) for arrow_type in types.values()], names)

    def parsed(text: bytearray) -> Any:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(bytes(text)),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=list(types)
            ),
            pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=[""],
                true_values=["t"],
                false_values=["f"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        return pa.table(list(map(_as_in_a_file, cells.columns, kinds, strict=True)), names)

    text = bytearray()
    with driver.cursor().copy(f"COPY ({query}\n) TO STDOUT (FORMAT csv)") as copy:
        for row in copy:
            text += row
            if len(text) > _BLOCK:
                yield parsed(text)
                text.clear()
    if text:
        yield parsed(text)


def _as_in_a_file(cells: Any, kind: str) -> Any:
    """Respells the text of a PostgreSQL type as the same cells would read from Parquet."""
    replace = pyarrow.compute.replace_substring_regex
    match kind:
        case "numeric":
            has_decimals = pyarrow.compute.match_substring(cells, ".")
            trimmed = pyarrow.compute.ascii_rtrim(pyarrow.compute.ascii_rtrim(cells, "0"), ".")
            return pyarrow.compute.if_else(has_decimals, trimmed, cells)
        case "bpchar":
            return pyarrow.compute.ascii_rtrim(cells, " ")
        case "date" | "timestamp" | "timestamptz":
            return replace(replace(cells, "^infinity$", "9999-12-31"), "^-infinity$", "")
        case "bytea":
            return _texts([cell and bytes.fromhex(cell[2:]) for cell in cells.to_pylist()])
    return cells
