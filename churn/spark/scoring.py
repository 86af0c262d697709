"""Scores a Spark DataFrame on its executors."""

import logging
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import DataType, StructType

from churn.errors import InputError
from churn.formats.frames import FrameTable
from churn.models.version import ModelVersion
from churn.records.spelling import is_id_name
from churn.scoring import entry
from churn.scoring.tables import scored_rows
from churn.scratch import scratch_folder
from churn.spark.history import features
from churn.tables.checking import TableChecker
from churn.tables.table import Column as TableColumn
from churn.tables.table import Table

_NAME = "the DataFrame"
_COLUMNS = (
    "customer_id string, churn_probability double, churn boolean, model_version string,"
    " warnings string, error string"
)
_REASONS = ", reasons array<struct<field: string, effect: double{}>>"


def score(
    model: ModelVersion,
    customers: DataFrame | Mapping[str, DataFrame],
    reasons: int = 0,
    id: str | None = None,
    as_of: date | str | None = None,
) -> DataFrame:
    """Scores each customer on the executors. The model travels with the job.

    Args:
        model: What `churn.load` gave.
        customers: It needs a column of ids, since Spark's rows have no order to join scores by.
            Or a history's tables by their names, as `features` takes them.
        reasons: How many of the fields that moved each score most to give, up to 50.
        id: The column of ids. By default it is the model's, or else the one named like an id.
        as_of: For a history, the day at whose start to score.

    Returns:
        A row for each customer, with the columns of `Model.score`.

    Raises:
        InputError: If a field or the id has no column.

    >>> import churn, churn.spark
    >>> from pyspark.sql import SparkSession
    >>> model, spark = churn.load(churn.demo_folder()), SparkSession.builder.getOrCreate()
    >>> customers = spark.createDataFrame([model.manifest.example | {"customer_id": "A-1"}])
    >>> churn.spark.score(model, customers).select("customer_id", "churn").collect()
    [Row(customer_id='A-1', churn=False)]
    """
    if isinstance(customers, Mapping):
        customers = features(model, customers, as_of)
    elif as_of is not None:
        raise InputError(
            advice="{as_of} is for a history's tables; a DataFrame is taken as it stands"
        )
    # Spark reads a dot in a name as a struct's, so the columns go by their positions instead.
    numbered = customers.toDF(*(f"c{position}" for position in range(len(customers.columns))))
    leaves = [
        leaf
        for field, number in zip(customers.schema, numbered.columns, strict=True)
        for leaf in _leaves(field.name, numbered[number], field.dataType)
    ]
    header = FrameTable(_NAME, pa.table([pa.nulls(0)] * len(leaves), [name for name, _ in leaves]))
    in_spark = {column: leaf for column, (_, leaf) in zip(header.columns, leaves, strict=True)}
    columns = _used_columns(model, header, id)
    names = [column.name for column in columns]
    used = numbered.select(
        *(in_spark[column].alias(f"c{number}") for number, column in enumerate(columns))
    )
    version, files = model.version, {path.name: path.read_bytes() for path in model.files}

    def score_partition(batches: Iterator[Any]) -> Iterator[Any]:
        local = _unpack(version, files)
        for batch in filter(len, batches):
            table = FrameTable(_NAME, batch.rename_columns(names))
            checker = TableChecker(local.validator, table, names[0])
            for checked, ids in map(checker.check, checker.chunks()):
                rows = scored_rows(local, entry.score(local, checked, ids, reasons))
                yield from _as_spark_expects(rows)

    explained = _REASONS.format(", sentence: string" if model.schema.sentences else "")
    return used.mapInArrow(score_partition, _COLUMNS + (explained if reasons else ""))


def _leaves(name: str, column: Column, kind: DataType) -> Iterator[tuple[str, Column]]:
    """A column with its name or, for a struct, each column inside it with its dotted name."""
    if isinstance(kind, StructType):
        for field in kind:
            yield from _leaves(f"{name}.{field.name}", column[field.name], field.dataType)
    else:
        yield name, column


def _used_columns(model: ModelVersion, header: Table, id_column: str | None) -> list[TableColumn]:
    """The column of the id, and then those of the fields."""
    match = model.validator.matcher.match(header.names)
    if id_column is None and match.id is None:
        named = [name for name in header.names if is_id_name(name)]
        if len(named) != 1:
            fact = f"{_NAME} needs an id column, and has no {model.id_name}"
            raise InputError(fact, "name it with {id}", code="no_id_column")
        [id_column] = named
        logging.getLogger("churn").warning("%s has its ids in %s", _NAME, id_column)
    checker = TableChecker(model.validator, header, id_column)
    return list(dict.fromkeys(filter(None, [checker.id_column, *checker.field_columns])))


def _unpack(version: str, files: dict[str, bytes]) -> ModelVersion:
    """Loads a version on an executor, from the contents of its files."""
    with scratch_folder() as scratch:
        (folder := scratch / version).mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return ModelVersion(folder)


def _as_spark_expects(rows: pl.DataFrame) -> Any:
    """Gives Arrow batches with ordinary strings and lists, in place of Polars' large ones."""
    text = pa.string()
    keys = rows["reasons"].head(0).explode().struct.fields if "reasons" in rows.columns else ()
    reason = pa.struct({key: pa.float64() if key == "effect" else text for key in keys})
    types = [text, pa.float64(), pa.bool_(), text, text, text, pa.list_(reason)]
    return rows.to_arrow().cast(pa.schema(zip(rows.columns, types, strict=False))).to_batches()
