"""Scores a Spark DataFrame through the same core. Needs the `spark` extra on every executor."""

import logging
from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import DataType, StructType

from churn.errors import InputError
from churn.model import Model
from churn.scoring import scored_rows
from churn.scratch import scratch_folder
from churn.spelling import is_id_name
from churn.tables import Table
from churn.tables.checking import TableChecker
from churn.tables.frames import FrameTable

_NAME = "the DataFrame"
_COLUMNS = (
    "customer_id string, churn_probability double, churn boolean, model_version string,"
    " warnings string, error string"
)
_REASONS = ", reasons array<struct<field: string, effect: double>>"


def score(model: Model, customers: DataFrame, reasons: int = 0, id: str | None = None) -> DataFrame:
    """The columns of a scored file, a row for each customer. The model travels with the job.

    Spark's rows have no order, so `customers` must have an id column to join the scores back on.
    `id` names it, where it is not the one that the model was trained with.
    """
    # Spark reads a dot in a name as a struct's, so the columns go by their positions instead.
    numbered = customers.toDF(*(f"c{position}" for position in range(len(customers.columns))))
    leaves = [
        leaf
        for field, number in zip(customers.schema, numbered.columns, strict=True)
        for leaf in _leaves(field.name, numbered[number], field.dataType)
    ]
    header = FrameTable(_NAME, pa.table([pa.nulls(0)] * len(leaves), [name for name, _ in leaves]))
    positions = _used_columns(model, header, id)
    names = [header.columns[position] for position in positions]
    used = numbered.select(*(leaves[at][1].alias(f"c{at}") for at in positions))
    version, files = model.version, {path.name: path.read_bytes() for path in model.files}

    def score_partition(batches: Iterator[Any]) -> Iterator[Any]:
        local = _unpack(version, files)
        for batch in filter(len, batches):
            table = FrameTable(_NAME, batch.rename_columns(names))
            checker = TableChecker(local.validator, table, names[0])
            for checked, ids in map(checker.check, checker.chunks()):
                rows = scored_rows(local, ids, local.score_checked(checked, reasons))
                yield from _as_spark_expects(rows)

    return used.mapInArrow(score_partition, _COLUMNS + (_REASONS if reasons else ""))


def _leaves(name: str, column: Column, kind: DataType) -> Iterator[tuple[str, Column]]:
    if isinstance(kind, StructType):
        for field in kind:
            yield from _leaves(f"{name}.{field.name}", column[field.name], field.dataType)
    else:
        yield name, column


def _used_columns(model: Model, header: Table, id_column: str | None) -> list[int]:
    """The positions of the id and then of the fields."""
    binding = model.validator.binder.bind(header.columns)
    if id_column is None and binding.id is None:
        named = [name for name in header.columns if is_id_name(name)]
        if len(named) != 1:
            advice = "name it with {id}"
            raise InputError(f"{_NAME} needs an id column, and has no {model.id_name}", advice)
        [id_column] = named
        logging.getLogger("churn").warning("%s has its ids in %s", _NAME, id_column)
    positions = TableChecker(model.validator, header, id_column).id_position, *binding.fields
    return list(dict.fromkeys(at for at in positions if at is not None))


def _unpack(version: str, files: dict[str, bytes]) -> Model:
    with scratch_folder() as scratch:
        (folder := scratch / version).mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return Model(folder)


def _as_spark_expects(rows: pl.DataFrame) -> Any:
    """Polars gives Arrow's large strings and lists; Spark takes the ordinary ones."""
    reason = pa.struct([("field", pa.string()), ("effect", pa.float64())])
    text = pa.string()
    types = [text, pa.float64(), pa.bool_(), text, text, text, pa.list_(reason)]
    return rows.to_arrow().cast(pa.schema(zip(rows.columns, types, strict=False))).to_batches()
