"""Whom the journal bars from a campaign, when it is planned and again when it starts."""

from datetime import date

import polars as pl
import sqlalchemy as sql

from churn.campaign.skips import named_by
from churn.campaign.summary import ERASED, HAS_LEFT, IN_A_CAMPAIGN, OPTED_OUT
from churn.journal.campaigns import running_on
from churn.journal.frames import frame_of
from churn.journal.journal import Journal
from churn.journal.schema import now, opt_outs, outcomes
from churn.records.ids import ID_KEY


def barred(journal: Journal, connection: sql.Connection, ids: pl.Series, day: date) -> pl.Series:
    """For each customer, why they may not be in a campaign from this day; null if they may."""
    gone = sql.select(outcomes.c.customer_id).where(
        outcomes.c.day < day, outcomes.c.back_on.is_(None)
    )
    reasons = {
        ERASED: ids.is_in(list(journal.erased.among(connection, ids.drop_nulls().to_list()))),
        OPTED_OUT: named_by(frame_of(connection, opt_outs.select())[ID_KEY], ids),
        IN_A_CAMPAIGN: named_by(
            running_on(connection, min(day, now().date()))[ID_KEY], ids, in_parts=False
        ),
        HAS_LEFT: ids.is_in(frame_of(connection, gone)[ID_KEY].implode()),
    }
    first = pl.coalesce(pl.when(pl.lit(flags)).then(pl.lit(why)) for why, flags in reasons.items())
    return pl.select(barred=first).to_series()
