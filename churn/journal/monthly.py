"""Each customer's first score of a month, and what became of them within its horizon."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl
import sqlalchemy as sql

from churn.days import Duration, as_date, as_day
from churn.journal.calls import Calls
from churn.journal.days import EVERY_DAY
from churn.journal.frames import frame_of
from churn.journal.schema import outcomes, scores, unknown
from churn.journal.spans import Spans
from churn.records.schema import MIN_GROUP_SIZE

_MOST_NAMED = 20_000


def months(connection: sql.Connection) -> list[date]:
    """The first day of each month that has scores."""
    return sorted({day.replace(day=1) for day in connection.scalars(EVERY_DAY)})


def first_scores(
    connection: sql.Connection, month: date, since: Mapping[int, date], *, inputs: bool = False
) -> pl.DataFrame:
    """For each customer and each version in `since`, the month's first from that version's day."""
    end = as_date(Duration(months=1).after(as_day(month)))
    names = "customer_id", "version", "probability", *(["inputs"] if inputs else [])

    def on(day: date) -> sql.ColumnElement[bool]:
        wanted = [version for version, first in since.items() if first <= day]
        return (scores.c.as_of == day) & scores.c.version.in_(wanted)

    frames = [frame_of(connection, sql.select(*scores.c[*names, "as_of"]).where(sql.false()))]
    full_day: date | None = None
    for day in sorted(day for day in connection.scalars(EVERY_DAY) if month <= day < end):
        asked = sql.select(*scores.c[names]).where(on(day)).order_by(*scores.primary_key)
        # Most nights repeat the customers of an earlier one, and those need not be read.
        if full_day and (new := _few_new(connection, on(day), on(full_day))) is not None:
            asked = asked.where(scores.c.customer_id.in_(new))
        else:
            full_day = day
        frames.append(frame_of(connection, asked).with_columns(as_of=pl.lit(as_day(day), pl.Int64)))
    return pl.concat(frames).filter(pl.struct("customer_id", "version").is_first_distinct())


def _few_new(
    connection: sql.Connection, later: sql.ColumnElement[bool], earlier: sql.ColumnElement[bool]
) -> Sequence[str] | None:
    """Those whom a version scored among the `later` scores alone. None if they are many."""
    pairs = sql.select(*scores.c["customer_id", "version"])
    new = pairs.where(later).except_(pairs.where(earlier)).order_by("customer_id", "version")
    ids = connection.scalars(new.limit(_MOST_NAMED + 1)).all()
    return ids if len(ids) <= _MOST_NAMED else None


def may_hide_leavers(unknown: int, leavers: int) -> bool:
    """Whether so many customers of unknown fate could be leavers enough to matter."""
    return unknown > max(0.1 * leavers, MIN_GROUP_SIZE)


class OutcomeIndex(Spans):
    """All the outcomes and campaigns that the journal holds."""

    def __init__(self, connection: sql.Connection) -> None:
        super().__init__(connection)
        self._unknown = frame_of(connection, unknown.select())
        self._outcomes = frame_of(connection, outcomes.select())
        self._calls = Calls(connection)

    def of(self, rows: pl.DataFrame, horizon: Duration) -> tuple[pl.DataFrame, Counter[str]]:
        """As `known`, with the calls taken out: each row has a `weight` too."""
        rows, left_out = self.known(rows, horizon)
        weighed = rows.with_columns(self._calls.weights(rows)).filter(pl.col("weight") > 0)
        return weighed, left_out + Counter({"assigned a call": len(rows) - len(weighed)})

    def known(self, rows: pl.DataFrame, horizon: Duration) -> tuple[pl.DataFrame, Counter[str]]:
        """The rows whose fate is known, with `left` and `end`; and why the others' is not."""
        ends = {day: self.end_of(day, horizon) for day in rows["as_of"].unique()}
        end = pl.col("as_of").replace_strict(ends, default=None, return_dtype=pl.Int64)
        rows = rows.with_columns(end=end).with_row_index("row")
        day, start, end = pl.col("day"), pl.col("as_of"), pl.col("end")
        back_on = pl.col("back_on").fill_null(2**40)
        fates = (
            rows.join(self._outcomes, "customer_id")
            .group_by("row")
            .agg(
                gone=((day < start) & (back_on >= start)).any(),
                left=(day.is_between(start, end, "left") & (back_on >= end)).any(),
            )
        )
        rows = rows.join(fates, "row", "left")
        rows = rows.join(self._unknown, "customer_id", "left").sort("row")
        left_out = Counter[str]()
        for reason, unusable in {
            "outcomes not yet known": end.is_null(),
            "not in the outcomes": pl.col("since") < end,
            "had left already": pl.col("gone"),
        }.items():
            size, rows = len(rows), rows.filter(~unusable.fill_null(False))
            left_out[reason] = size - len(rows)
        rows = rows.with_columns(pl.col("left").fill_null(False))
        return rows.drop("row", "since", "gone"), +left_out
