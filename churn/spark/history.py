"""A history's features from Spark DataFrames, by the code that one machine runs.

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

from churn.days import as_date, read_as_of
from churn.errors import InputError
from churn.formats.frames import FrameTable
from churn.history import quality
from churn.history.calendar import Calendar
from churn.history.catalogue import CUT_OFF
from churn.history.dates import NEVER, Layout, find_layout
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
_ROWS_AT_ONCE = 500_000
_DATES_SAMPLED = 100_000


def features(
    model: ModelVersion, tables: Mapping[str, DataFrame], as_of: date | str | None = None
) -> DataFrame:
    """Each customer's features, as `churn history table` writes them.

    The tables are checked at once, and remarks go to the logger `churn`. A bucket of customers must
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
    trained, day = require_history(model.manifest.history), read_as_of(as_of)
    definition = trained.definition
    if missing := definition.tables.keys() - tables.keys():
        raise InputError(f"the model needs a DataFrame for {listed(sorted(missing))}")
    parcels, parts = _parcels(trained, tables, NEVER if day is None else day)
    calendar = _checked(trained, parcels, parts, day)
    kinds = {f.name: pa.string() if f.is_text else pa.float64() for f in trained.features}
    schema = pa.schema({ID_KEY: pa.string(), CUT_OFF: pa.date32(), **kinds})

    def compute(bucket: Any) -> Any:
        part = parts(bucket)
        rows = part.table(part.customers_at([calendar.as_of]), trained.features, calendar.coverages)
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
    trained: FeatureSet, tables: Mapping[str, DataFrame], as_of: int
) -> tuple[DataFrame, _Parts]:
    defined = trained.definition.tables
    buckets = int(
        tables[next(iter(defined))].sparkSession.conf.get("spark.sql.shuffle.partitions") or 1
    )
    frames = {name: _on_the_clock(tables[name]) for name in defined}
    readers = {name: _reader(trained, name, frames[name], as_of) for name in defined}
    empty = {}
    for name, read in readers.items():
        first = FrameTable(name, frames[name].limit(1).toArrow())
        empty[name] = read(first, next(batches(first)))[0].clear()

    def read_into(name: str, key: str, *, tallied: bool = True) -> DataFrame:
        read = readers[name]

        def pack(arriving: Iterable[Any]) -> Iterator[Any]:
            for table in (FrameTable(name, each) for each in _gathered(arriving)):
                for rows, tally in (read(table, chunk) for chunk in batches(table)):
                    yield from _packed(
                        name, rows, key, buckets, tally if tallied else None
                    ).to_batches()

        return frames[name].mapInArrow(pack, from_arrow_schema(_PARCEL))

    def by_holder(name: str, via: str) -> DataFrame:
        shapes = {name: empty[name], via: empty[via]}

        def repack(bucket: Any) -> Any:
            if bucket["bucket"][0].as_py() == _TALLIES:
                return bucket
            found, tally = _unpacked(bucket, shapes), Tally()
            rows = through_accounts(found[name], holders_in(found[via]), defined[name], tally)
            return _packed(name, rows, "id", buckets, tally)

        empty[name] = through_accounts(empty[name], holders_in(empty[via]), defined[name], Tally())
        both = read_into(name, "account").union(read_into(via, "account", tallied=False))
        return both.groupBy("bucket").applyInArrow(repack, from_arrow_schema(_PARCEL))

    parcels = [
        by_holder(name, table.via) if table.via else read_into(name, "id")
        for name, table in defined.items()
    ]
    return reduce(DataFrame.union, parcels), _Parts(trained.definition, empty)


def _checked(trained: FeatureSet, parcels: DataFrame, parts: _Parts, as_of: int | None) -> Calendar:
    definition = trained.definition

    def survey(bucket: Any) -> Any:
        if bucket["bucket"][0].as_py() == _TALLIES:
            return bucket
        part = parts(bucket)
        for name, other in product(part.known, repeat=2):
            shared = part.known[name].is_in(part.known[other].implode())
            part.counts[name][f"ids in {other}"] = int(shared.sum())
        found = [(name, 0, pickle.dumps(counts)) for name, counts in part.counts.items()]
        return pa.table(list(zip(*found, strict=True)), schema=_PARCEL)

    tallies: dict[str, Tally] = defaultdict(Tally)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    surveyed = parcels.groupBy("bucket").applyInArrow(survey, from_arrow_schema(_PARCEL))
    for name, bucket, content in surveyed.collect():
        (tallies[name].add if bucket == _TALLIES else counts[name].update)(pickle.loads(content))

    remarks: list[str] = []
    ids = {name: counts[name][f"ids in {name}"] for name in definition.tables}
    main = definition.roster or max(ids, key=ids.__getitem__)
    for name in definition.tables:
        tallies[name].places.clear()  # Spark's rows have no places.
        remarks += quality.of_cells(name, tallies[name])
        counts[name].pop(UNSORTED, None)
        remarks += quality.of_rows(definition, name, counts[name], ids[name])
        if unknown := ids[name] - counts[name][f"ids in {main}"]:
            remarks.append(quality.of_unknown(definition, name, main, unknown, ids[name]))
    calendar = Calendar(definition, tallies, as_of)
    quality.of_values(trained, tallies)
    calendar.require_features(trained.windows)
    for remark in (*calendar.remarks, *remarks, f"As of {as_date(calendar.as_of)}"):
        logging.getLogger("churn").warning("%s", remark)
    return calendar


def _on_the_clock(frame: DataFrame) -> DataFrame:
    """An instant's day is that in the session's time zone."""
    instants = (field.name for field in frame.schema if field.dataType == TimestampType())
    return frame.withColumns({name: frame[f"`{name}`"].cast("timestamp_ntz") for name in instants})


def _reader(trained: FeatureSet, name: str, frame: DataFrame, as_of: int) -> RowReader:
    defined, closed = trained.definition.tables[name], trained.definition.closed_in(name)
    columns, header = trained.columns_of(name), FrameTable(name, frame.limit(0).toArrow())

    def layout(column: str) -> Layout:
        cells = frame.select(f"`{header.columns[header.require(column)]}`")
        if not cells.dtypes[0][1].startswith(("date", "timestamp")):
            cells = cells.distinct()
        sample = FrameTable(name, cells.limit(_DATES_SAMPLED).toArrow()).whole([0]).columns[0]
        return find_layout([sample], defined.dates, f"{column} in {name}", "cast it to a date")

    dates = defined.time, defined.opened, closed, *(c for c, kind in columns if kind == "date")
    layouts = {column: layout(column) for column in dates if column}
    return RowReader(defined, closed, layouts, tuple(columns), as_of)


def _gathered(arriving: Iterable[Any]) -> Iterator[Any]:
    """Spark's small batches as larger tables, so that parcels are not tiny."""
    held = []
    for batch in filter(len, arriving):
        held.append(batch)
        if sum(map(len, held)) >= _ROWS_AT_ONCE:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)


def _packed(name: str, rows: pl.DataFrame, key: str, buckets: int, tally: Tally | None) -> Any:
    rows = rows.with_columns(bucket=bucket_of(pl.col(key), buckets))
    pieces = rows.partition_by("bucket", as_dict=True, include_key=False)
    contents = {bucket: piece.write_ipc(None).getvalue() for (bucket,), piece in pieces.items()}
    contents |= {_TALLIES: pickle.dumps(tally)} if tally else {}
    return pa.table([[name] * len(contents), [*contents], [*contents.values()]], schema=_PARCEL)


def _unpacked(bucket: Any, empty: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    pieces = {name: [rows] for name, rows in empty.items()}
    for parcel in bucket.to_pylist():
        pieces[parcel["name"]].append(pl.read_ipc(parcel["content"]))
    return {name: pl.concat(each, rechunk=True) for name, each in pieces.items()}
