"""Reads the journal's outcomes as `Departures`."""

from datetime import date

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.days import Duration, as_day
from churn.departures import Departures, KnownDays, Span
from churn.journal.frames import frame_of
from churn.journal.schema import outcome_spans, outcomes, unknown
from churn.records.schema import MIN_GROUP_SIZE

# Customers whom the outcomes lack can be passed over while they are at most this share of the known
# leavers, since a rate would then change little if all had left. It was chosen by judgement.
_MAX_MISSING_SHARE = 0.1


def known_days(connection: sql.Connection) -> KnownDays:
    """The days for which the journal knows everyone who left."""
    rows = connection.execute(outcome_spans.select())
    return KnownDays(Span(as_day(row.since), as_day(row.until), row.dated) for row in rows)


def recorded_departures(
    connection: sql.Connection, customers: sql.Select[str] | None = None
) -> Departures:
    """All the journal's departures, or only those of the ids that `customers` selects."""

    def read(table: sql.Table, *columns: str) -> pl.DataFrame:
        query = sql.select(table.c.customer_id.label("id"), *table.c[columns])
        if customers is not None:
            query = query.where(table.c.customer_id.in_(customers))
        return frame_of(connection, query)

    leavers = read(outcomes, "day", "back_on")
    return Departures(leavers, known_days(connection), missing=read(unknown, "since"))


def campaign_horizon(started: date, ends: date) -> Duration:
    return Duration(days=(ends - started).days)


def campaign_labels(
    departures: Departures, ids: pl.Series, started: date, ends: date
) -> pl.DataFrame:
    """Labels a campaign's customers over the days on which it ran. See `Departures.label`."""
    starts = np.full(len(ids), as_day(started))
    return departures.label(ids, starts, campaign_horizon(started, ends))


def may_hide_leavers(missing: int, leavers: int) -> bool:
    """Whether the outcomes lack so many customers that any leavers among them would matter."""
    return missing > max(_MAX_MISSING_SHARE * leavers, MIN_GROUP_SIZE)
