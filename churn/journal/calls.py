"""Takes the calls out of outcomes, so that a probability goes on meaning "if not called".

Those who were to be called are dropped, and each control stands for all who were chosen like them.
"""

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.history.days import Days, Duration
from churn.journal.frames import frame_of
from churn.journal.schema import assignments, campaigns
from churn.phrases import counted
from churn.records.schema import Rows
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
    ) -> tuple[Rows | None, str | None]:
        """A `Weighing`. Every campaign counts for rows that have no day or no horizon.

        That costs rows and biases nothing, since the controls were drawn at random.
        """
        if self._places.is_empty():
            return None, None
        if ids is None:
            return None, f"{name} has no ids, so the calls of campaigns cannot be allowed for"
        refuse_near_matches(
            name, ids.drop_nulls().unique(), self._places["customer_id"].drop_nulls()
        )
        length = Duration.parse(horizon)
        span = {
            "as_of": np.full(len(ids), -_FOREVER) if days is None else days,
            "end": length.after_each(days)
            if length and days is not None
            else np.full(len(ids), _FOREVER),
        }
        weights = self.weights(pl.DataFrame({"customer_id": ids, **span})).to_numpy()
        if (weights == 1).all():
            return None, None
        # A weight of 9.7 is ten copies seven times in ten, and otherwise nine.
        copies = (
            weights.round(6) + np.random.default_rng(len(weights)).random(len(weights))
        ).astype(np.intp)
        return copies, (
            'So that a probability means "if not called",'
            f" {counted(int((weights == 0).sum()), 'row')}"
            f" of customers assigned a call are left out of {name}, and"
            f" {counted(int((weights > 1).sum()), 'row')} of controls count up to"
            f" {weights.max():,.0f} times in their place"
        )
