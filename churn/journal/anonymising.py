"""Takes customers' ids and values out of campaigns, and keeps what results need."""

from datetime import date

import sqlalchemy as sql

from churn.days import as_date
from churn.journal.schema import (
    assignments,
    campaigns,
    outcomes,
    unknown,
)
from churn.journal.spans import Spans

_PERSONAL = "customer_id", "probability", "value", "inputs"


def remove_ids(connection: sql.Connection, chosen: sql.ColumnElement[bool]) -> int:
    """A place in a campaign keeps its stratum and group, and its outcome if that is known.

    Before the campaign's outcomes are in, only leavers' would be, and keeping those would bias it.
    """
    spans, count = Spans(connection), 0
    concerned = campaigns.c.id.in_(sql.select(assignments.c.campaign).where(chosen))
    for campaign in connection.execute(campaigns.select().where(concerned)).all():
        end = spans.end_of_campaign(campaign.started, campaign.ends)
        left = None if end is None else _left_between(campaign.started, as_date(end))
        places = assignments.update().where(chosen, assignments.c.campaign == campaign.id)
        count += connection.execute(
            places.values(dict.fromkeys(_PERSONAL) | {"left": left})
        ).rowcount
    return count


def _left_between(start: date, end: date) -> sql.ColumnElement[bool]:
    """Null for someone whose outcome is unknown, or who had left already."""
    theirs, back_on = outcomes.c.customer_id == assignments.c.customer_id, outcomes.c.back_on

    def is_away_on(day: date) -> sql.Exists:
        return sql.exists().where(
            theirs, outcomes.c.day < day, back_on.is_(None) | (back_on >= day)
        )

    is_unknown = sql.exists().where(
        unknown.c.customer_id == assignments.c.customer_id, unknown.c.since < end
    )
    return sql.case((~is_unknown & ~is_away_on(start), is_away_on(end)))
