"""Chooses the customers for a campaign, and assigns each to be called or to be a control.

The best customers are one stratum. If the campaign explores, a random sample of the others is a
second. Controls are drawn within each.
"""

from dataclasses import dataclass

import polars as pl

from churn.campaign.selection import Terms, group_sizes, held_back
from churn.campaign.summary import BEST, EXPLORE, Explored
from churn.records.ids import ID_KEY
from churn.records.schema import Flags


@dataclass(frozen=True)
class Draw:
    """The customers that a campaign takes, and those that it chose from.

    Attributes:
        ranked: Everyone who could be called, by expected gain, highest first.
        worthwhile: Those of them whose expected gain covers the cost of a call.
        chosen: The best customers and then any explored ones, each with a group.
        sizes: The numbers of calls and of controls among the best.
        explored: The number and cost of the exploring calls, if the campaign explores.
    """

    ranked: pl.DataFrame
    worthwhile: pl.DataFrame
    chosen: pl.DataFrame
    sizes: tuple[int, int]
    explored: Explored | None


def draw(scored: pl.DataFrame, terms: Terms) -> Draw:
    """Draws a campaign. It never takes a customer whom a call is expected to drive away."""
    ranked = (
        scored.filter(pl.col("effect") >= 0, pl.col("value") > 0)
        .with_columns(
            expected_gain=pl.col("effect") * pl.col("value") - terms.cost,
            call_cost=float(terms.cost),
        )
        .sort("expected_gain", ID_KEY, descending=[True, False])
    )
    worthwhile = ranked.filter(pl.col("expected_gain") >= 0)
    sizes = group_sizes(len(worthwhile), terms.for_the_best, terms.control)
    best_calls, best_controls = sizes
    best = _with_groups(worthwhile.head(sum(sizes)), BEST, best_controls, terms.seed)
    if not terms.explore:
        return Draw(ranked, worthwhile, best, sizes, None)

    # Controls are free, and equal groups teach the most for each call.
    others = ranked.slice(len(best))
    calls = min(terms.affordable - terms.for_the_best, len(others) // 2)
    sample = others.filter(_drawn(others, 2 * calls, terms.seed))
    sample = _with_groups(sample, EXPLORE, calls, terms.seed)
    # Exploring forgoes what the same budget would have gained if all of it went to the best.
    all_calls, all_controls = group_sizes(len(worthwhile), terms.affordable, terms.control)
    gain_without = _gain(worthwhile.head(all_calls + all_controls), all_calls)
    forgone = gain_without - _gain(best, best_calls) - _gain(sample, calls)
    explored = Explored(calls=calls, cost=calls * terms.cost, gain_forgone=forgone)
    return Draw(ranked, worthwhile, pl.concat([best, sample]), sizes, explored)


def _drawn(rows: pl.DataFrame, count: int, seed: int) -> Flags:
    """Marks `count` of the rows, drawn at random."""
    return held_back(rows[ID_KEY].to_list(), rows["churn_probability"].to_numpy(), count, seed)


def _with_groups(rows: pl.DataFrame, stratum: str, controls: int, seed: int) -> pl.DataFrame:
    """Adds each row's group, its stratum, and the chance that it had of being called."""
    return rows.with_columns(
        called=pl.Series(~_drawn(rows, controls, seed)),
        stratum=pl.lit(stratum),
        chance=pl.lit(round(1 - controls / max(len(rows), 1), 6), pl.Float64),
    )


def _gain(rows: pl.DataFrame, calls: int) -> float:
    """The expected gain from calling a random `calls` of these rows."""
    return float(rows["expected_gain"].sum()) * calls / max(len(rows), 1)
