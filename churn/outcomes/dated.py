"""Gives each snapshot of a customer its own outcome, from a table of outcomes that has dates."""

from datetime import date

import numpy as np
import polars as pl

from churn.days import Days, Duration
from churn.departures import Departures, KnownDays
from churn.errors import InputError, Notice
from churn.history.dates import NEVER
from churn.history.definition import Order
from churn.history.panels import dated_columns, snapshot_days
from churn.models.manifest import Target
from churn.outcomes.join import find_id, join_outcomes
from churn.outcomes.leaving_dates import leavers_before, leaving_column, leaving_days, leaving_spans
from churn.records.schema import Floats
from churn.tables.ids import every_row, refuse_near_matches
from churn.tables.table import Table


def join_dated_outcomes(
    ids: pl.Series,
    days: Days,
    later: Table,
    *,
    id_name: str,
    time_name: str,
    order: Order | None,
    horizon: Duration | None,
    known_before: date | None,
    target: str | None,
    positive: str | None,
    absent_means_left: bool,
) -> tuple[Floats, Target]:
    """For each snapshot, 1 if the customer then left, 0 if not, and NaN if that is not known.

    The later table has either a date of leaving for each customer, or a flag for each snapshot.
    """
    rows, id_column = every_row(later, later.readable), find_id(later, (id_name,))
    date_columns = dated_columns(rows, (column for column in later.readable if column != id_column))
    target_column = later.require(target) if target else None
    time_column = later.find(time_name)
    left_column = None
    if time_column is None or target_column in date_columns:
        left_column = leaving_column(date_columns, target_column)

    if left_column:
        if horizon is None:
            fact = f"{later.name} has dates of leaving, which give outcomes only with a horizon"
            raise InputError(fact, 'set {horizon}, as in "90 days"', code="no_horizon")
        customers = leaving_days(rows, id_column, left_column, order).unique()
        _require_customers(later.name, ids, customers)
        # A snapshot shows the end of its day, so its horizon starts on the next.
        labels = _departures(later, customers, known_before).label(ids, days + 1, horizon)
        left = np.where(labels["left_out"].is_null(), labels["left"], np.nan)
        return left, Target(name=left_column.name, left=("1",), stayed=("0",))

    times = None
    if days.min() < days.max():
        if time_column is None:
            raise InputError(
                f"the customers have rows for several dates in {time_name}, and {later.name} does"
                " not say when anyone left, so every month of a leaver would count as leaving",
                "give it the same column of dates, or a date of leaving and name that with"
                " {target}",
                code="undated_outcomes",
            )
        times = days, snapshot_days(rows, time_column, order)
    return join_outcomes(
        ids,
        later,
        id_names=(id_name,),
        target=target,
        positive=positive,
        absent_means_left=absent_means_left,
        times=times,
    )


def _require_customers(name: str, ids: pl.Series, customers: pl.DataFrame) -> None:
    """Raises unless a table of `leaving_days` accounts for the customers with these ids."""
    refuse_near_matches(name, ids, customers["id"])
    wanted = ids.unique()
    absent = int((~wanted.is_in(customers["id"].implode())).sum())
    is_stayer = customers["day"] >= NEVER
    if absent == len(wanted) or is_stayer.all():
        fact = f"{name} has no date of leaving for any of these customers"
        raise InputError(fact, code="no_leavers")
    # A list of leavers rightly lacks those who stayed. A table with stayers should have everyone.
    if absent and is_stayer.any():
        raise InputError(
            f"{name} has customers who stayed, and yet lacks {absent:,} of the {len(wanted):,}",
            "export them all, or only those who left",
            code="missing_customers",
        )


def _departures(table: Table, customers: pl.DataFrame, known_before: date | None) -> Departures:
    """The departures in a table of `leaving_days`. A notice says which days they cover."""
    known = KnownDays(leaving_spans(table.name, customers, None, known_before))
    fact = f"{table.name} is taken to hold all who left {known}"
    advice = "" if known_before else "{as_of} overrules its end"
    table.notices.append(Notice("assumed_outcome_period", fact, advice))
    return Departures(leavers_before(customers, NEVER), known)
