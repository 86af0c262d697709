"""Finds whom the journal bars from a campaign, when it is planned and again when it starts."""

from datetime import date

import polars as pl
import sqlalchemy as sql

from churn.campaign.opt_outs import opted_out
from churn.campaign.summary import ERASED, HAS_LEFT, IN_A_CAMPAIGN, OPTED_OUT
from churn.days import today
from churn.journal.campaigns import running_on
from churn.journal.frames import frame_of
from churn.journal.journal import Journal
from churn.journal.schema import GONE, outcomes
from churn.records.ids import ID_KEY
from churn.tables.ids import canonical_ids
from churn.tables.loose_ids import unpadded_keys


def barred(
    journal: Journal, connection: sql.Connection, ids: pl.Series, day: date, called_on: date
) -> pl.Series:
    """For each customer as of `day`, why they may not be `called_on` a day; null if they may."""
    ids = canonical_ids(ids)
    keys = unpadded_keys(ids)
    erased = journal.erased.among(connection, ids.drop_nulls().to_list())
    erased_keys = journal.erased.barred_keys(connection, keys.drop_nulls().to_list())
    in_a_campaign = unpadded_keys(running_on(connection, min(day, today()))[ID_KEY])
    gone = frame_of(connection, GONE.where(outcomes.c.day < called_on))[ID_KEY]
    reasons = {
        ERASED: ids.is_in(list(erased)),
        OPTED_OUT: opted_out(connection, ids) | keys.is_in(list(erased_keys)),
        IN_A_CAMPAIGN: keys.is_in(in_a_campaign.implode()),
        HAS_LEFT: ids.is_in(gone.implode()),
    }
    first = pl.coalesce(pl.when(pl.lit(flags)).then(pl.lit(why)) for why, flags in reasons.items())
    return pl.select(barred=first).to_series()
