"""Computes a history's features from Spark DataFrames, with the code that one machine runs.

Executors read rows into parcels, one for each bucket of customers, and Spark brings each bucket's
parcels together as a `Part`. That is done twice: to check the tables, and then for the features.
"""

import logging
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import reduce
from itertools import product
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import TimestampType

from churn.days import as_day, read_day
from churn.errors import InputError, Notice
from churn.formats.frames import FrameTable
from churn.history import quality
from churn.history.calendar import Calendar
from churn.history.catalogue import CUT_OFF
from churn.history.dates import Layout, find_layout
from churn.history.definition import Definition
from churn.history.features import FeatureSet
from churn.history.opening import require_history
from churn.history.part import UNSORTED, Part
from churn.history.partitions import bucket_of
from churn.history.reading import batches
from churn.history.rows import RowReader, Tally, holders_in, through_accounts
from churn.models.version import ModelVersion
from churn.phrases import listed
from churn.records.ids import ID_KEY

_PARCEL = pa.schema({"name": pa.string(), "bucket": pa.int32(), "content": pa.binary()})
# The bucket of the parcels that hold a `Tally`.
_TALLIES = -1
# Spark's small batches are joined up to this many rows, so that parcels are not tiny.
_ROWS_AT_ONCE = 500_000
# A column's layout is found from this many distinct dates, which is over two centuries of days.
_DATES_SAMPLED = 100_000


def features(
    model: ModelVersion, tables: Mapping[str, DataFrame], as_of: date | str | None = None
) -> DataFrame:
    """Each customer's features, as `churn history table` writes them.

    The tables are checked at once, and notices go to the logger `churn`. A bucket of customers must
    fit in an executor's memory; there are as many as `spark.sql.shuffle.partitions`.

    Args:
        model: A version that was trained on a history.
        tables: A DataFrame for each table of that history, by its name, with the same columns.
        as_of: The day at whose start to look. By default, that after the data end.

    Returns:
        A row for each customer: `customer_id`, `cut_off` and the model's fields.

    Raises:
        InputError: If a table or a column is missing, or the dates do not allow that day.
    """
    day, trained = read_day(as_of, "as_of"), require_history(model.manifest.history)
    definition = trained.definition
    if missing := definition.tables.keys() - tables.keys():
        fact = f"the model needs a DataFrame for {listed(sorted(missing))}"
        raise InputError(fact, code="missing_table")
    parcels, parts = _parcels(trained, tables, day)
    calendar = _checked(trained, parcels, parts, day)
    kinds = {
        feature.name: pa.string() if feature.is_text else pa.float64()
        for feature in trained.features
    }
    schema = pa.schema({ID_KEY: pa.string(), CUT_OFF: pa.date32(), **kinds})

    def compute(bucket: Any) -> Any:
        part = parts(bucket)
        customers = part.customers_at([as_day(calendar.as_of)])
        rows = part.table(customers, trained.features, calendar.coverages)
        return rows.to_arrow().cast(schema)

    rows = parcels.where(parcels["bucket"] != _TALLIES)
    return rows.groupBy("bucket").applyInArrow(compute, from_arrow_schema(schema))


@dataclass(frozen=True)
class _Parts:
    """Makes a `Part` of one bucket's parcels. `empty` has the columns of each table's rows."""

    definition: Definition
    empty: dict[str, pl.DataFrame]

    def __call__(self, bucket: Any) -> Part:
        return Part(self.definition, _unpacked(bucket, self.empty))


def _parcels(
    trained: FeatureSet, tables: Mapping[str, DataFrame], as_of: date | None
) -> tuple[DataFrame, _Parts]:
    """Reads every table into parcels by its customers' buckets, and gives what unpacks them."""
    defined = trained.definition.tables
    session = tables[next(iter(defined))].sparkSession
    buckets = int(session.conf.get("spark.sql.shuffle.partitions") or 1)
    frames = {name: _in_local_time(tables[name]) for name in defined}
    readers = {name: _reader(trained, name, frames[name], as_of) for name in defined}
    empty = {}
    for name, read in readers.items():
        first = FrameTable(name, frames[name].limit(1).toArrow())
        empty[name] = read(first, next(batches(first)))[0].clear()

    def read_into(name: str, key: str, *, tallied: bool = True) -> DataFrame:
        read = readers[name]

        def pack(arriving: Iterable[Any]) -> Iterator[Any]:
            for gathered in _gathered(arriving):
                table = FrameTable(name, gathered)
                for chunk in batches(table):
                    rows, tally = read(table, chunk)
                    parcels = _packed(name, rows, key, buckets, tally if tallied else None)
                    yield from parcels.to_batches()

        return frames[name].mapInArrow(pack, from_arrow_schema(_PARCEL))

    def by_holder(name: str, via: str) -> DataFrame:
        shapes = {name: empty[name], via: empty[via]}

        def repack(bucket: Any) -> Any:
            if bucket["bucket"][0].as_py() == _TALLIES:
                return bucket
            unpacked, tally = _unpacked(bucket, shapes), Tally()
            holders = holders_in(unpacked[via])
            rows = through_accounts(unpacked[name], holders, defined[name], tally)
            return _packed(name, rows, "id", buckets, tally)

        empty[name] = through_accounts(empty[name], holders_in(empty[via]), defined[name], Tally())
        both = read_into(name, "account").union(read_into(via, "account", tallied=False))
        return both.groupBy("bucket").applyInArrow(repack, from_arrow_schema(_PARCEL))

    parcels = [
        by_holder(name, table.via) if table.via else read_into(name, "id")
        for name, table in defined.items()
    ]
    return reduce(DataFrame.union, parcels), _Parts(trained.definition, empty)


def _checked(
    trained: FeatureSet, parcels: DataFrame, parts: _Parts, as_of: date | None
) -> Calendar:
    """Checks the tables as one machine does, logs the notices, and gives the calendar."""
    definition = trained.definition

    def survey(bucket: Any) -> Any:
        if bucket["bucket"][0].as_py() == _TALLIES:
            return bucket
        part = parts(bucket)
        for name, other in product(part.ids_by_table, repeat=2):
            shared = part.ids_by_table[name].is_in(part.ids_by_table[other].implode())
            part.counts[name][f"ids in {other}"] = int(shared.sum())
        packed = [(name, 0, pickle.dumps(counts)) for name, counts in part.counts.items()]
        return pa.table(list(zip(*packed, strict=True)), schema=_PARCEL)

    tallies: dict[str, Tally] = defaultdict(Tally)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    surveyed = parcels.groupBy("bucket").applyInArrow(survey, from_arrow_schema(_PARCEL))
    for name, bucket, content in surveyed.collect():
        if bucket == _TALLIES:
            tallies[name].add(pickle.loads(content))
        else:
            counts[name].update(pickle.loads(content))

    notices: list[Notice] = []
    ids = {name: counts[name][f"ids in {name}"] for name in definition.tables}
    main = quality.main_table(definition, ids)
    for name in definition.tables:
        tallies[name].places.clear()  # Spark's rows have no places, and no order.
        del counts[name][UNSORTED]
        notices += quality.check_cells(name, tallies[name])
        notices += quality.check_rows(definition, name, counts[name], ids[name])
        if unknown := ids[name] - counts[name][f"ids in {main}"]:
            notices.append(quality.check_unknown_ids(definition, name, main, unknown, ids[name]))
    calendar = Calendar(definition, tallies, as_of, notices.append)
    quality.refuse_vanished_values(trained, tallies)
    calendar.require_features(trained.windows)
    notices.append(Notice("as_of", f"As of {calendar.as_of}"))
    for notice in notices:
        logging.getLogger("churn").warning("%s", notice)
    return calendar


def _in_local_time(frame: DataFrame) -> DataFrame:
    """Casts instants to local times, so that their day is that in Spark's own time zone."""
    instants = (field.name for field in frame.schema if field.dataType == TimestampType())
    return frame.withColumns({name: frame[f"`{name}`"].cast("timestamp_ntz") for name in instants})


def _reader(trained: FeatureSet, name: str, frame: DataFrame, as_of: date | None) -> RowReader:
    defined, closed = trained.definition.tables[name], trained.definition.closed_in(name)
    columns, header = trained.columns_of(name), FrameTable(name, frame.limit(0).toArrow())

    def layout(column: str) -> Layout:
        cells = frame.select(f"`{header.require(column).name}`")
        if not cells.dtypes[0][1].startswith(("date", "timestamp")):
            cells = cells.distinct()
        sample = FrameTable(name, cells.limit(_DATES_SAMPLED).toArrow()).columns[0].whole()
        return find_layout([sample], defined.dates, f"{column} in {name}", "cast it to a date")

    dates = defined.time, defined.opened, closed, *(c for c, kind in columns if kind == "date")
    layouts = {column: layout(column) for column in dates if column}
    return RowReader(defined, closed, layouts, tuple(columns), as_of)


def _gathered(arriving: Iterable[Any]) -> Iterator[Any]:
    """Joins Spark's small batches into larger tables."""
    held = []
    for batch in filter(len, arriving):
        held.append(batch)
        if sum(map(len, held)) >= _ROWS_AT_ONCE:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)


def _packed(name: str, rows: pl.DataFrame, key: str, buckets: int, tally: Tally | None) -> Any:
    """A table of parcels: one for the rows of each bucket of `key`, and one for the tally."""
    rows = rows.with_columns(bucket=bucket_of(pl.col(key), buckets))
    pieces = rows.partition_by("bucket", as_dict=True, include_key=False)
    contents = {bucket: piece.write_ipc(None).getvalue() for (bucket,), piece in pieces.items()}
    if tally:
        contents[_TALLIES] = pickle.dumps(tally)
    return pa.table([[name] * len(contents), [*contents], [*contents.values()]], schema=_PARCEL)


def _unpacked(bucket: Any, empty: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    pieces = {name: [rows] for name, rows in empty.items()}
    for parcel in bucket.to_pylist():
        pieces[parcel["name"]].append(pl.read_ipc(parcel["content"]))
    return {name: pl.concat(frames, rechunk=True) for name, frames in pieces.items()}
