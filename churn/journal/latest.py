"""Each current customer's latest score, held in memory so that a million can be searched at once.

The current customers are those of the last full run, and all who have been scored since. Anyone who
is only in earlier runs has closed, most likely, and would head the list with a stale score.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.errors import InputError, Notice
from churn.journal.days import EVERY_DAY
from churn.journal.frames import frame_of
from churn.journal.journal import Journal
from churn.journal.schema import GONE, KNOWN_BEFORE, erasures, runs, scores, timestamp
from churn.journal.versions import RecordedVersion, recorded_versions
from churn.models.version import ModelVersion
from churn.phrases import counted
from churn.records.ids import ID_KEY
from churn.records.schema import Number
from churn.records.validator import Checked
from churn.scoring.entry import Scores
from churn.tables.ids import canonical_ids

# A table is a full run if it has at least this share of the customers of the year's largest.
# This and the sizes below were chosen by judgement.
_FULL = 0.5
_YEAR = 366
# About this many scores are sampled. Those given since the last full run may add to them.
_SAMPLE = 20_000
_LARGEST_SAMPLE = 4 * _SAMPLE
# With no full run, the current customers are those who were scored in this time before the last.
_WITHOUT_RUNS = timedelta(31)
# A score is stamped before it is committed, by a machine whose clock may be a little behind.
_LATE = timedelta(minutes=1)


def full_runs(connection: sql.Connection) -> list[Any]:
    """The last full run of each day, the oldest first."""
    every = connection.execute(runs.select().order_by(runs.c.as_of, runs.c.id)).all()
    days = np.array([run.as_of.toordinal() for run in every], int)
    sizes = np.array([run.customers for run in every], int)
    years = map(
        slice, days.searchsorted(days - _YEAR), days.searchsorted(days, "right"), strict=True
    )
    pairs = zip(every, years, strict=True)
    full = {run.as_of: run for run, year in pairs if run.customers >= _FULL * sizes[year].max()}
    return list(full.values())


@dataclass(frozen=True)
class Current:
    """The customers scored `since` a day, and any `doubt` that all of them are still customers.

    `rows` has `customer_id`, `churn_probability`, `churn`, `as_of`, `model_version` and `value`.
    """

    since: date | None
    doubt: Notice | None
    rows: pl.DataFrame


class LatestScores:
    """The latest scores, which are read again after a table or an erasure. Threads may share it."""

    def __init__(self, journal: Journal) -> None:
        self.journal, self._loading = journal, threading.Lock()
        self._held: tuple[object, datetime, pl.DataFrame] | None = None

    def current(self, value: str | None) -> Current:
        """The current customers' latest scores, with the field that `value` names beside each."""
        with self._loading, self.journal.reading() as connection:
            since, versions = _since(connection), recorded_versions(connection)
            marks = (
                sql.func.max(runs.c.id),
                sql.func.count(runs.c.id),
                sql.func.max(erasures.c.id),
            )
            state = since, value, [connection.scalar(sql.select(mark)) for mark in marks]
            query = _query(since, _value_of(value, versions))
            if (held := self._held) is None or held[0] != state:
                self._held, began = None, timestamp()
                held = self._held = state, began, _read(self.journal, connection, query, versions)
            _, began, rows = held
            lately = scores.c.as_of >= (began - _LATE).date(), scores.c.scored_at > began - _LATE
            newer = _read(
                self.journal, connection, query.where(*lately, ~scores.c.from_table), versions
            )
            gone, doubt = _gone(connection), _doubt(connection, since)
        if len(newer):
            later = newer.join(rows, ID_KEY, "left", suffix="_held").filter(
                ~(pl.col("as_of_held") > pl.col("as_of")).fill_null(False)
            )
            rows = pl.concat([rows.join(later, ID_KEY, "anti"), later.select(rows.columns)])
        return Current(since, doubt, rows.filter(~pl.col(ID_KEY).is_in(gone.implode())))

    def table(self) -> tuple[date, pl.DataFrame]:
        """The day of the last full run, and the current customers with their values."""
        with self.journal.reading() as connection:
            if (since := _since(connection)) is None:
                raise InputError(
                    "the journal has no scores yet; score a file first", code="no_scores"
                )
            if doubt := _doubt(connection, since):
                raise InputError(
                    doubt.fact, f"{doubt.advice}, or plan from the table itself", code=doubt.code
                )
            rows = _last_of_each(self.journal, connection, _query(since, scores.c.inputs))
            versions = recorded_versions(connection)
        parts = (
            versions[number].cells(part["value"]).with_columns(part[ID_KEY])
            for (number,), part in rows.partition_by("version", as_dict=True).items()
        )
        return since, pl.concat(parts, how="diagonal_relaxed")


def sample_of(journal: Journal, model: ModelVersion) -> Scores | None:
    """Some customers' last scores by this version since the last full run. None if it has none."""
    with journal.reading() as connection:
        versions = [
            version for version in recorded_versions(connection).values() if version.is_of(model)
        ]
        size = max((run.customers for run in full_runs(connection)[-1:]), default=0)
        since, numbers = _since(connection) or date.max, [version.id for version in versions]
        later, order = scores.alias(), ("as_of", "scored_at", "serial")
        is_overtaken = sql.exists().where(
            # The key starts with the day, so naming the days lets it find the customer.
            later.c.as_of.in_([day for day in connection.scalars(EVERY_DAY) if day >= since]),
            later.c.customer_id == scores.c.customer_id,
            later.c.version.in_(numbers),
            sql.tuple_(*later.c[order]) > sql.tuple_(*scores.c[order]),
        )
        asked = sql.select(*scores.c["probability", "inputs"]).where(
            scores.c.as_of >= since,
            scores.c.version.in_(numbers),
            scores.c.serial % (size // _SAMPLE + 1) == 0,
            ~is_overtaken,
        )
        rows = frame_of(connection, asked.limit(_LARGEST_SAMPLE))
    if rows.is_empty():
        return None
    values = versions[0].values(b"".join(rows["inputs"].to_list()))
    return Scores(model.version, None, Checked(values), rows["probability"].to_numpy(), None)


def _since(connection: sql.Connection) -> date | None:
    if full := full_runs(connection):
        day: date = full[-1].as_of
        return day
    last: date | None = connection.scalar(sql.select(sql.func.max(scores.c.as_of)))
    return last and last - _WITHOUT_RUNS


def _doubt(connection: sql.Connection, since: date | None) -> Notice | None:
    """A warning if a scored table showed leavers whom the journal does not know as such."""
    known_before = connection.scalar(KNOWN_BEFORE) or date.min
    later = runs.c.as_of >= (since or date.max), runs.c.as_of > known_before
    if not (marked := connection.scalar(sql.select(sql.func.max(runs.c.marked)).where(*later))):
        return None
    return Notice(
        "leavers_not_recorded",
        f"the table that was scored shows {counted(marked, 'customer')} as gone, and the journal"
        " does not know who they are",
        "add that table with `churn journal outcomes`",
    )


def _value_of(name: str | None, versions: dict[int, RecordedVersion]) -> Any:
    """An expression for the eight bytes of a numeric field, wherever each version has it."""
    places = {
        number: sql.func.substr(scores.c.inputs, 8 * place + 1, 8)
        for number, version in versions.items()
        for place, field in enumerate(version.manifest.record_schema.fields)
        if field.name == name and isinstance(field, Number)
    }
    cell = sql.case(places, value=scores.c.version) if places else sql.null()
    return sql.type_coerce(cell, sql.LargeBinary)


def _query(since: date | None, value: Any) -> Any:
    day = sql.cast(scores.c.as_of, sql.Text).label("as_of")  # Far quicker to read than dates.
    stored_id = scores.c.customer_id.label("stored_id")
    return (
        sql.select(stored_id, *scores.c["probability", "version"], day, value.label("value"))
        .where(scores.c.as_of >= (since or date.max))
        .order_by(*scores.primary_key)
    )


def _last_of_each(journal: Journal, connection: sql.Connection, query: Any) -> pl.DataFrame:
    """The last row of each customer, under their canonical id."""
    rows = frame_of(connection, query)
    ids = canonical_ids(rows["stored_id"]).alias(ID_KEY)
    rows = rows.with_columns(ids)
    if len(respelled := rows["stored_id"].filter(rows["stored_id"] != ids)):
        # Such rows may have outlived an erasure, and on one day they are older than canonical ones.
        erased = journal.erased.among(connection, respelled.unique().to_list())
        rows = rows.filter(~pl.col("stored_id").is_in(list(erased)))
        rows = rows.sort("as_of", pl.col("stored_id") == pl.col(ID_KEY), maintain_order=True)
    return rows.filter(pl.col(ID_KEY).is_last_distinct())


def _read(
    journal: Journal, connection: sql.Connection, query: Any, versions: dict[int, RecordedVersion]
) -> pl.DataFrame:
    rows = _last_of_each(journal, connection, query)

    def of_version(values: Sequence[object], kind: Any) -> pl.Expr:
        return pl.col("version").replace_strict(list(versions), values, return_dtype=kind)

    cells = rows["value"].fill_null(np.float64("nan").tobytes()).to_list()
    thresholds = [version.manifest.threshold for version in versions.values()]
    return rows.select(
        ID_KEY,
        churn_probability="probability",
        churn=pl.col("probability") > of_version(thresholds, pl.Float64),
        as_of=pl.col("as_of").str.to_date("%F"),
        model_version=of_version([version.name for version in versions.values()], pl.String),
        value=pl.Series(np.frombuffer(b"".join(cells), "<f8"), nan_to_null=True),
    )


def _gone(connection: sql.Connection) -> pl.Series:
    return frame_of(connection, GONE)[ID_KEY]
