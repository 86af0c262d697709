"""Takes the best customers and a random sample of the others, and draws each stratum's controls."""

from dataclasses import dataclass

import polars as pl

from churn.campaign.selection import Terms, group_sizes, held_back
from churn.campaign.summary import BEST, EXPLORE, Explored
from churn.records.ids import ID_KEY
from churn.records.schema import Flags


@dataclass(frozen=True)
class Draw:
    """`chosen` starts with the best, whose calls and controls `sizes` counts."""

    ranked: pl.DataFrame
    worthwhile: pl.DataFrame
    chosen: pl.DataFrame
    sizes: tuple[int, int]
    explored: Explored | None


def draw(scored: pl.DataFrame, terms: Terms) -> Draw:
    """No one is taken whom a call is not expected to help, whatever their value."""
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
    best = _with_groups(worthwhile.head(sum(sizes)), BEST, sizes[1], terms.seed)
    if not terms.explore:
        return Draw(ranked, worthwhile, best, sizes, None)

    # Controls are free, and equal groups teach the most for each call.
    others = ranked.slice(len(best))
    calls = min(terms.affordable - terms.for_the_best, len(others) // 2)
    sample = others.filter(_drawn(others, 2 * calls, terms.seed))
    sample = _with_groups(sample, EXPLORE, calls, terms.seed)
    without = group_sizes(len(worthwhile), terms.affordable, terms.control)
    forgone = (
        _gain(worthwhile.head(sum(without)), without[0])
        - _gain(best, sizes[0])
        - _gain(sample, calls)
    )
    explored = Explored(calls=calls, cost=calls * terms.cost, gain_forgone=forgone)
    return Draw(ranked, worthwhile, pl.concat([best, sample]), sizes, explored)


def _drawn(rows: pl.DataFrame, count: int, seed: int) -> Flags:
    return held_back(rows[ID_KEY].to_list(), rows["churn_probability"].to_numpy(), count, seed)


def _with_groups(rows: pl.DataFrame, stratum: str, control: int, seed: int) -> pl.DataFrame:
    return rows.with_columns(
        called=pl.Series(~_drawn(rows, control, seed)),
        stratum=pl.lit(stratum),
        chance=pl.lit(round(1 - control / max(len(rows), 1), 6), pl.Float64),
    )


def _gain(rows: pl.DataFrame, calls: int) -> float:
    return float(rows["expected_gain"].sum()) * calls / max(len(rows), 1)
