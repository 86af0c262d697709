"""Finds each customer's first score of a month, and whether they left within its horizon."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl
import sqlalchemy as sql

from churn.days import Duration, as_day
from churn.departures import REASONS, Departures
from churn.journal.calls import Calls
from churn.journal.days import EVERY_DAY
from churn.journal.frames import frame_of
from churn.journal.schema import scores

# A query names at most this many ids, well within the 32,766 parameters that SQLite allows.
_MOST_NAMED = 20_000


def months(connection: sql.Connection) -> list[date]:
    """The first day of each month that has scores."""
    return sorted({day.replace(day=1) for day in connection.scalars(EVERY_DAY)})


def first_scores(
    connection: sql.Connection, month: date, since: Mapping[int, date], *, inputs: bool = False
) -> pl.DataFrame:
    """Each customer's first score of the month by each version.

    `since` has the versions that are wanted, each with the first day on which its scores count.
    """
    end = Duration(months=1).after(month)
    names = "customer_id", "version", "probability", *(["inputs"] if inputs else [])

    def scored_on(day: date) -> sql.ColumnElement[bool]:
        wanted = [version for version, first in since.items() if first <= day]
        return (scores.c.as_of == day) & scores.c.version.in_(wanted)

    frames = [frame_of(connection, sql.select(*scores.c[*names, "as_of"]).where(sql.false()))]
    full_day: date | None = None
    for day in sorted(day for day in connection.scalars(EVERY_DAY) if month <= day < end):
        query = sql.select(*scores.c[names]).where(scored_on(day)).order_by(*scores.primary_key)
        # Most nights repeat the customers of an earlier one, and those need not be read.
        new_ids = _few_new(connection, scored_on(day), scored_on(full_day)) if full_day else None
        if new_ids is None:
            full_day = day
        else:
            query = query.where(scores.c.customer_id.in_(new_ids))
        frames.append(frame_of(connection, query).with_columns(as_of=pl.lit(as_day(day), pl.Int64)))
    return pl.concat(frames).filter(pl.struct("customer_id", "version").is_first_distinct())


def _few_new(
    connection: sql.Connection, later: sql.ColumnElement[bool], earlier: sql.ColumnElement[bool]
) -> Sequence[str] | None:
    """The ids with a `later` score and no `earlier` one by that version, or None if too many."""
    pairs = sql.select(*scores.c["customer_id", "version"])
    new = pairs.where(later).except_(pairs.where(earlier)).order_by("customer_id", "version")
    ids = connection.scalars(new.limit(_MOST_NAMED + 1)).all()
    return ids if len(ids) <= _MOST_NAMED else None


def with_outcomes(
    rows: pl.DataFrame, departures: Departures, calls: Calls, horizon: Duration
) -> tuple[pl.DataFrame, Counter[str]]:
    """The scores that can be judged, with `left` and a `weight`; and the others, counted by reason.

    Customers who were assigned a call are left out, and the controls weigh more in their place.
    """
    labels = departures.label(rows["customer_id"], rows["as_of"].to_numpy(), horizon)
    left_out = Counter({reason: int((labels["left_out"] == reason).sum()) for reason in REASONS})
    known = rows.with_columns(labels).filter(pl.col("left_out").is_null())
    uncalled = known.with_columns(calls.weights(known)).filter(pl.col("weight") > 0)
    return uncalled, left_out + Counter({"assigned a call": len(known) - len(uncalled)})
