"""Gives each of a customer's snapshots its own outcome, from a table of outcomes with dates."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from churn.days import Days, Duration, as_date, as_day, today
from churn.errors import InputError, Notice
from churn.history.coverage import Coverage
from churn.history.dates import NEVER
from churn.history.definition import Order
from churn.history.panels import dated_columns, days_in, is_closing_name, snapshot_days
from churn.models.manifest import Target
from churn.outcomes.join import id_position, join_outcomes
from churn.phrases import listed
from churn.records.schema import Floats
from churn.tables.ids import every_row, ids_in, refuse_bad_ids, refuse_near_matches, refuse_rows
from churn.tables.table import Chunk, Table

ALWAYS = as_day(date(1900, 1, 1))
# With leavers on fewer days than this, a silence says nothing of what a table covers.
ENOUGH_DAYS = 10

_LATE = 7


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


def leaving_spans(
    name: str, known: pl.DataFrame, since: int | None, until: int | None
) -> list[tuple[int, int]]:
    """The stretches in which all who left are in `leaving_days`, each without its last day.

    What is not given is taken from the days on which anyone left. With stayers, all is there from
    the start.
    """
    days = Counter(known["day"].filter(known["day"] < (until or as_day(today()))))
    if not days:
        raise InputError(f"{name} has no date of leaving that has passed")
    [(commonest, count)], is_regular = days.most_common(1), len(days) >= ENOUGH_DAYS
    if is_regular and count > days.total() / 2:
        raise InputError(
            f"in {name}, {count:,} of the {days.total():,} dates of leaving are"
            f" {as_date(commonest)}, as if that stood for staying; leave those blank"
        )
    coverage = Coverage.of(days)
    if until is None:
        until = coverage.end
    elif is_regular and until > coverage.end + coverage.quiet + _LATE:
        raise InputError(
            f"{name} ends on {as_date(coverage.end - 1)}, long before {as_date(until)}, so later"
            " leavers would seem to have stayed",
            f"export it again, or set {{as_of}} to {as_date(coverage.end)} or earlier",
        )
    if since is None:
        slack = max(coverage.quiet, coverage.quiet_at_first) if is_regular else 31
        since = ALWAYS if (known["day"] == NEVER).any() else coverage.start - slack
    if since >= until:
        raise InputError(advice="{since} must be before the last day of leaving, and {as_of}")
    return coverage.between_holes(since, until) if is_regular else [(since, until)]


def in_words(spans: Sequence[tuple[int, int]]) -> str:
    return " and ".join(
        f"{'up' if since == ALWAYS else f'from {as_date(since)}'} to {as_date(until - 1)}"
        for since, until in spans
    )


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
    spans = leaving_spans(later.name, known, None, known_before)
    fact = f"{later.name} is taken to hold all who left {in_words(spans)}"
    later.notices.append(
        Notice("uncoded", fact, "" if known_before else "{as_of} overrules its end")
    )
    left_on, ends = found["day"].fill_null(NEVER).to_numpy(), horizon.after_each(days + 1)
    is_known = np.any([(since <= days + 1) & (ends <= until) for since, until in spans], axis=0)
    return np.where((left_on > days) & is_known, left_on < ends, np.nan)
