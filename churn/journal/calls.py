"""Weighs customers to allow for campaigns, so that a probability still means "if not called".

Those who were to be called are dropped, and each control stands for all who were chosen like them.
"""

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.days import Days, Duration
from churn.errors import Notice
from churn.journal.frames import frame_of
from churn.journal.schema import assignments, campaigns
from churn.phrases import counted, listed
from churn.records.schema import Flags, Rows
from churn.tables.ids import refuse_near_matches

# A number of days beyond any date, for rows whose horizon has no known start or end.
_FOREVER = 2**40
# The code of every notice about allowing for campaigns.
_CODE = "campaigns_in_period"


class Calls:
    """Who was assigned to which group, and when, in all of the journal's campaigns."""

    def __init__(self, connection: sql.Connection) -> None:
        places = sql.select(
            *assignments.c["customer_id", "chance", "group"], *campaigns.c["started", "ends"]
        )
        self._places = frame_of(
            connection, places.join(campaigns, campaigns.c.id == assignments.c.campaign)
        )
        has_ids = sql.exists().where(
            assignments.c.campaign == campaigns.c.id, assignments.c.customer_id.is_not(None)
        )
        spans = sql.select(*campaigns.c["name", "started", "ends"])
        self._pruned = frame_of(connection, spans.where(~has_ids)).rows()

    def weights(self, rows: pl.DataFrame) -> pl.Series:
        """The weight of each `customer_id` over the days from `as_of` to the day before `end`.

        It is 0 for a customer who was assigned a call, 10 for a control who had a 90% chance of
        one, and 1 for a customer who was in no campaign.
        """
        weight = pl.when(pl.col("group") == "control").then(1 / (1 - pl.col("chance"))).otherwise(0)
        rows = rows.select("customer_id", "as_of", "end").with_row_index("row")
        placed = (
            rows.join(self._places, "customer_id")
            .filter(pl.col("started") < pl.col("end"), pl.col("as_of") < pl.col("ends"))
            .group_by("row")
            .agg(weight=weight.product())
        )
        return rows.join(placed, "row", "left", maintain_order="left")["weight"].fill_null(1)

    def copies(
        self, name: str, ids: pl.Series | None, days: Days | None, horizon: Duration | None
    ) -> tuple[Rows | None, list[Notice]]:
        """How many times each row of a table is to count, and notices. This is a `Weighing`.

        A row with no day or no horizon is weighed for every campaign. That costs rows but adds no
        bias, since the controls were drawn at random.
        """
        if self._places.is_empty():
            return None, []
        if ids is None:
            fact = f"{name} has no ids, so the calls of campaigns cannot be allowed for"
            return None, [Notice(_CODE, fact)]
        refuse_near_matches(
            name, ids.drop_nulls().unique(), self._places["customer_id"].drop_nulls()
        )
        always = np.full(len(ids), _FOREVER)
        starts = -always if days is None else days
        ends = horizon.after_each(days) if horizon and days is not None else always
        weights = self.weights(pl.DataFrame({"customer_id": ids, "as_of": starts, "end": ends}))
        is_lost, notices = self._in_pruned_campaigns(name, starts, ends)
        known = weights.to_numpy()[~is_lost]
        if (known != 1).any():
            fact = (
                'So that a probability means "if not called",'
                f" {counted(int((known == 0).sum()), 'row')}"
                f" of customers assigned a call are left out of {name}, and"
                f" {counted(int((known > 1).sum()), 'row')} of controls count up to"
                f" {known.max():,.1f} times in their place"
            )
            notices.append(Notice(_CODE, fact))
        elif not is_lost.any():
            return None, notices
        # A weight of 9.7 is ten copies seven times in ten, and otherwise nine.
        chances = np.random.default_rng(len(weights)).random(len(weights))
        return (weights.to_numpy().round(6) + chances).astype(np.intp) * ~is_lost, notices

    def _in_pruned_campaigns(
        self, name: str, starts: Days, ends: Days
    ) -> tuple[Flags, list[Notice]]:
        """The rows whose horizon meets a pruned campaign, in which anyone may have been called."""
        is_lost, campaign_names = np.zeros(len(starts), bool), []
        for campaign, started, ended in self._pruned:
            if (meets := (started < ends) & (starts < ended)).any():
                is_lost |= meets
                campaign_names.append(campaign)
        if not campaign_names:
            return is_lost, []
        fact = f"Pruning has removed who was called in {listed(campaign_names)}"
        if (ends == _FOREVER).all():  # Without a horizon, every row would be lost.
            fact += f", so {name} must not show outcomes of that time"
            return np.zeros(len(starts), bool), [Notice(_CODE, fact)]
        rows = counted(int(is_lost.sum()), "row")
        return is_lost, [Notice(_CODE, f"{fact}, so {rows} of {name} from that time are left out")]
