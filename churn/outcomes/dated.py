"""Gives each of a customer's snapshots its own outcome, from a table of outcomes with dates."""

import numpy as np
import polars as pl

from churn.errors import InputError, Message
from churn.history.dates import NEVER
from churn.history.days import Days, Duration, as_date
from churn.history.definition import Order
from churn.history.panels import dated_columns, days_in, is_closing_name, snapshot_days
from churn.models.manifest import Target
from churn.outcomes.join import id_position, join_outcomes
from churn.phrases import listed
from churn.records.schema import Floats
from churn.tables.ids import every_row, ids_in, refuse_bad_ids, refuse_near_matches, refuse_rows
from churn.tables.table import Chunk, Table


def join_dated_outcomes(
    ids: pl.Series,
    days: Days,
    later: Table,
    *,
    id_name: str,
    time_name: str,
    order: Order | None,
    horizon: Duration | None,
    known_before: int | None,
    target: str | None,
    positive: str | None,
    absent_means_left: bool,
) -> tuple[Floats, Target]:
    """As `join_outcomes`: by id and time, or else from each customer's date of leaving."""
    rows, id_at = every_row(later, later.readable), id_position(later, (id_name,))
    dated = dated_columns(later, rows, (at for at in later.readable if at != id_at))
    named = later.require(target) if target else None
    time_at = later.find(time_name)
    by_date = time_at is None or named in dated
    if by_date and (left_at := leaving_column(later, dated, named)) is not None:
        if horizon is None:
            fact = f"{later.name} has dates of leaving, which give outcomes only with a horizon"
            raise InputError(fact, 'set {horizon}, as in "90 days"')
        known = leaving_days(later, rows, id_at, left_at, order)
        labels = _from_dates(ids, days, later, known.unique(), horizon, known_before)
        return labels, Target(name=later.columns[left_at], left=("1",), stayed=("0",))

    if time_at is None and days.min() < days.max():
        raise InputError(
            f"the customers have rows for several dates in {time_name}, and {later.name} does not"
            " say when anyone left, so every month of a leaver would count as leaving",
            "give it the same column of dates, or a date of leaving and name that with {target}",
        )
    times = None
    if time_at is not None and days.min() < days.max():
        times = days, snapshot_days(later, rows, time_at, order)
    return join_outcomes(
        ids,
        later,
        id_names=(id_name,),
        target=target,
        positive=positive,
        absent_means_left=absent_means_left,
        times=times,
    )


def leaving_column(table: Table, dated: list[int], named: int | None) -> int | None:
    """Of the `dated` columns, the one `named`, or else the one that is named like a closing."""
    if named is not None:
        return named if named in dated else None
    closings = [at for at in dated if is_closing_name(table.columns[at])]
    if closings[1:]:
        names = listed(table.columns[at] for at in closings)
        raise InputError(
            f"{table.name} has several dates of leaving: {names}", "name one with {target}"
        )
    return next(iter(closings), None)


def leaving_days(
    table: Table, rows: Chunk, id_at: int, left_at: int, order: Order | None
) -> pl.DataFrame:
    """Each row's `id` and `day`, which is NEVER for a stayer."""
    ids = ids_in(table, rows, id_at)
    refuse_bad_ids(table, rows, ids, repeats=True)
    known = pl.DataFrame({"id": ids, "day": days_in(table, rows, left_at, order).fill_null(NEVER)})
    disputed = known.select(pl.col("day").n_unique().over("id") > 1).to_series().arg_true()
    refuse_rows(table, rows, disputed.to_list(), "one id and different dates of leaving")
    return known


def _from_dates(
    ids: pl.Series,
    days: Days,
    later: Table,
    known: pl.DataFrame,
    horizon: Duration,
    known_before: int | None,
) -> Floats:
    """A snapshot shows the end of its day, and its horizon starts with the next."""
    refuse_near_matches(later.name, ids, known["id"])
    found = ids.to_frame("id").join(known, on="id", how="left", maintain_order="left")
    absent = found.filter(pl.col("day").is_null())["id"].n_unique()
    leavings = known["day"].filter(known["day"] < NEVER).to_numpy()
    if absent == ids.n_unique() or not len(leavings):
        raise InputError(f"{later.name} has no date of leaving for any of these customers")
    # A list of leavers alone lacks those who stayed. One with blanks should have everyone.
    if absent and len(leavings) < len(known):
        raise InputError(
            f"{later.name} has customers who stayed, and yet lacks {absent:,} of the"
            f" {ids.n_unique():,}; export them all, or only those who left"
        )
    if known_before is None:
        # A few closings may be dated ahead, or be slips.
        known_before = int(np.quantile(leavings, 0.99, method="higher")) + 1
        fact = f"{later.name} is taken to hold all who left before {as_date(known_before)}"
        later.notices.append(Message(fact, "{as_of} overrules that"))
    left_on, ends = found["day"].fill_null(NEVER).to_numpy(), horizon.after_each(days + 1)
    return np.where((left_on > days) & (ends <= known_before), left_on < ends, np.nan)
