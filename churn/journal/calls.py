"""Takes the calls out of outcomes, so that a probability goes on meaning "if not called".

Those who were to be called are dropped, and each control stands for all who were chosen like them.
"""

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.days import Days, Duration
from churn.journal.frames import frame_of
from churn.journal.schema import assignments, campaigns
from churn.phrases import counted, listed
from churn.records.schema import Flags, Rows
from churn.tables.ids import refuse_near_matches

_FOREVER = 2**40


class Calls:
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
        """For each `customer_id`, over the days from `as_of` to before `end`. 0 if called."""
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
        self, name: str, ids: pl.Series | None, days: Days | None, horizon: str | None
    ) -> tuple[Rows | None, list[str]]:
        """A `Weighing`. Every campaign counts for rows that have no day or no horizon.

        That costs rows and biases nothing, since the controls were drawn at random.
        """
        if self._places.is_empty():
            return None, []
        if ids is None:
            return None, [f"{name} has no ids, so the calls of campaigns cannot be allowed for"]
        refuse_near_matches(
            name, ids.drop_nulls().unique(), self._places["customer_id"].drop_nulls()
        )
        length, always = Duration.parse(horizon), np.full(len(ids), _FOREVER)
        starts = -always if days is None else days
        ends = length.after_each(days) if length and days is not None else always
        weights = self.weights(pl.DataFrame({"customer_id": ids, "as_of": starts, "end": ends}))
        is_lost, remarks = self._without_ids(name, starts, ends)
        known = weights.to_numpy()[~is_lost]
        if (known != 1).any():
            remarks.append(
                'So that a probability means "if not called",'
                f" {counted(int((known == 0).sum()), 'row')}"
                f" of customers assigned a call are left out of {name}, and"
                f" {counted(int((known > 1).sum()), 'row')} of controls count up to"
                f" {known.max():,.1f} times in their place"
            )
        elif not is_lost.any():
            return None, remarks
        # A weight of 9.7 is ten copies seven times in ten, and otherwise nine.
        chances = np.random.default_rng(len(weights)).random(len(weights))
        return (weights.to_numpy().round(6) + chances).astype(np.intp) * ~is_lost, remarks

    def _without_ids(self, name: str, starts: Days, ends: Days) -> tuple[Flags, list[str]]:
        """The rows whose horizon meets a pruned campaign, in which anyone may have been called."""
        is_lost, met = np.zeros(len(starts), bool), list[str]()
        for campaign, started, ended in self._pruned:
            if (meets := (started < ends) & (starts < ended)).any():
                is_lost, met = is_lost | meets, [*met, campaign]
        fact = f"Pruning has removed who was called in {listed(met)}"
        if met and (ends == _FOREVER).all():
            unless = f"{name} must not show outcomes of that time"
            return np.zeros(len(starts), bool), [f"{fact}, so {unless}"]
        left_out = f"{counted(int(is_lost.sum()), 'row')} of {name} from that time are left out"
        return is_lost, [f"{fact}, so {left_out}"] if met else []
