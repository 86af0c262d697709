"""Removes customers' ids and values from campaigns, and keeps what the campaigns' results need."""

import polars as pl
import sqlalchemy as sql

from churn.journal.departures import campaign_labels, recorded_departures
from churn.journal.frames import frame_of
from churn.journal.schema import assignments, campaigns

_PERSONAL_COLUMNS = "customer_id", "probability", "value", "inputs"


def remove_ids(connection: sql.Connection, chosen: sql.ColumnElement[bool]) -> int:
    """Makes the chosen assignments anonymous, and returns how many there were.

    Each keeps its stratum and group. It keeps its outcome only if those of the whole campaign are
    in: before then only leavers would have one, and keeping theirs would bias the result.
    """
    departures = recorded_departures(
        connection, sql.select(assignments.c.customer_id).where(chosen)
    )
    anonymise = assignments.update().filter_by(id=sql.bindparam("place"))
    anonymise = anonymise.values(**dict.fromkeys(_PERSONAL_COLUMNS), left=sql.bindparam("outcome"))
    is_affected = campaigns.c.id.in_(sql.select(assignments.c.campaign).where(chosen))
    count = 0
    for campaign in connection.execute(campaigns.select().where(is_affected)).all():
        query = sql.select(*assignments.c["id", "customer_id"]).filter_by(campaign=campaign.id)
        places = frame_of(connection, query.where(chosen))
        labels = campaign_labels(departures, places["customer_id"], campaign.started, campaign.ends)
        outcome = pl.when(pl.col("left_out").is_null()).then("left")
        connection.execute(anonymise, labels.select(place=places["id"], outcome=outcome).to_dicts())
        count += len(places)
    return count
