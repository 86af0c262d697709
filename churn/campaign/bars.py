"""Whom the journal bars from a campaign, when it is planned and again when it starts."""

from datetime import date

import polars as pl
import sqlalchemy as sql

from churn.campaign.opt_outs import opted_out
from churn.campaign.skips import named_by
from churn.campaign.summary import ERASED, HAS_LEFT, IN_A_CAMPAIGN, OPTED_OUT
from churn.days import today
from churn.journal.campaigns import running_on
from churn.journal.frames import frame_of
from churn.journal.journal import Journal
from churn.journal.schema import GONE, outcomes
from churn.records.ids import ID_KEY


def barred(
    journal: Journal, connection: sql.Connection, ids: pl.Series, day: date, called_on: date
) -> pl.Series:
    """For each customer as of `day`, why they may not be `called_on` a day; null if they may."""
    gone = GONE.where(outcomes.c.day < called_on)
    reasons = {
        ERASED: ids.is_in(list(journal.erased.among(connection, ids.drop_nulls().to_list()))),
        OPTED_OUT: opted_out(connection, ids),
        IN_A_CAMPAIGN: named_by(
            running_on(connection, min(day, today()))[ID_KEY], ids, in_parts=False
        ),
        HAS_LEFT: ids.is_in(frame_of(connection, gone)[ID_KEY].implode()),
    }
    first = pl.coalesce(pl.when(pl.lit(flags)).then(pl.lit(why)) for why, flags in reasons.items())
    return pl.select(barred=first).to_series()
