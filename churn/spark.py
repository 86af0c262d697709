"""Scores a Spark DataFrame through the same core. Needs the `spark` extra on every executor."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from pyspark.sql import DataFrame

from churn.errors import InputError
from churn.model import Model
from churn.scoring import scored_rows
from churn.tables.checking import TableChecker
from churn.tables.frames import FrameTable

_COLUMNS = (
    "customer_id string, churn_probability double, churn boolean, model_version string,"
    " warnings string, error string"
)
_REASONS = ", reasons array<struct<field: string, effect: double>>"


def score(model: Model, customers: DataFrame, reasons: int = 0) -> DataFrame:
    """The columns of a scored file, a row for each customer. The model travels with the job.

    Spark's rows have no order, so `customers` must have an id column to join the scores back on.
    """
    header = FrameTable("the DataFrame", pl.DataFrame(schema=customers.columns))
    if not TableChecker(model.validator, header).has_ids:
        raise InputError(f"the DataFrame needs an id column: {model.id_name}")
    version, files = model.version, {path.name: path.read_bytes() for path in model.files}

    def score_partition(batches: Iterator[Any]) -> Iterator[Any]:
        local = _unpack(version, files)
        for batch in filter(len, batches):
            checker = TableChecker(local.validator, FrameTable("the DataFrame", batch))
            for checked, ids in map(checker.check, checker.chunks()):
                rows = scored_rows(local, ids, local.score_checked(checked, reasons))
                yield from _as_spark_expects(rows)

    return customers.mapInArrow(score_partition, _COLUMNS + (_REASONS if reasons else ""))


def _unpack(version: str, files: dict[str, bytes]) -> Model:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, version)
        folder.mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return Model(folder)


def _as_spark_expects(rows: pl.DataFrame) -> Any:
    """Polars gives Arrow's large strings and lists; Spark takes the ordinary ones."""
    import pyarrow as pa

    reason = pa.struct([("field", pa.string()), ("effect", pa.float64())])
    text = pa.string()
    types = [text, pa.float64(), pa.bool_(), text, text, text, pa.list_(reason)]
    return rows.to_arrow().cast(pa.schema(zip(rows.columns, types, strict=False))).to_batches()
