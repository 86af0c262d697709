"""Reads a table's dates of leaving, and infers the days for which it lists everyone who left."""

from collections import Counter
from datetime import date

import polars as pl

from churn.days import as_date, as_day, today
from churn.departures import ALWAYS, Span
from churn.errors import InputError
from churn.history.coverage import Coverage
from churn.history.dates import NEVER
from churn.history.definition import Order
from churn.history.panels import days_in, is_closing_name
from churn.phrases import listed
from churn.tables.ids import ids_in, refuse_bad_ids, refuse_rows
from churn.tables.table import Chunk, Column

# With leavers on fewer days than this, the gaps between them say nothing of what a table covers.
# This and the three below were chosen by judgement.
MIN_DAYS_TO_SHOW_COVERAGE = 10
# A table with so few days is taken to start up to a month before its first leaver.
_SPARSE_SLACK_DAYS = 31
# An export may end a week earlier than its ordinary gaps explain, since closings are booked late.
_MAX_DAYS_LATE = 7
# A single day that has more than this share of all leavers is a placeholder for "has not left".
_PLACEHOLDER_SHARE = 0.5


def leaving_column(date_columns: list[Column], named: Column | None) -> Column | None:
    """The column of the dates of leaving, or None if the table has none.

    It is the column that the user `named`, or else the only one that is named like a closing date.
    """
    if named is not None:
        return named if named in date_columns else None
    closings = [column for column in date_columns if is_closing_name(column.name)]
    if len(closings) > 1:
        names = listed(column.name for column in closings)
        raise InputError(
            f"{closings[0].table.name} has several dates of leaving: {names}",
            "name one with {target}",
            code="ambiguous_target",
        )
    return closings[0] if closings else None


def leaving_days(
    rows: Chunk, id_column: Column, left_column: Column, order: Order | None
) -> pl.DataFrame:
    """Each row's `id` and `day` of leaving. A stayer's day is `NEVER`."""
    table, ids = id_column.table, ids_in(rows, id_column)
    refuse_bad_ids(table, rows, ids, repeats=True)
    days = days_in(rows, left_column, order).fill_null(NEVER)
    customers = pl.DataFrame({"id": ids, "day": days})
    disputed = customers.select(pl.col("day").n_unique().over("id") > 1).to_series().arg_true()
    refuse_rows(table, rows, disputed.to_list(), "one id and different dates of leaving")
    return customers


def leavers_before(customers: pl.DataFrame, until: int) -> pl.DataFrame:
    """Those who left before `until`, as `Departures.leavers`. A table shows no one's return."""
    leavers = customers.filter(pl.col("day") < until)
    return leavers.select("id", pl.col("day").cast(pl.Int64), back_on=pl.lit(None, pl.Int64))


def leaving_spans(
    name: str, customers: pl.DataFrame, first_day: date | None, as_of: date | None
) -> list[Span]:
    """The spans in which a table of `leaving_days` has everyone who left.

    An end that the user has not given is inferred from the days on which anyone left. A table that
    has stayers too is complete from the beginning.
    """
    since, until = (as_day(day) if day else None for day in (first_day, as_of))
    leavers_by_day = Counter(customers["day"].filter(customers["day"] < as_day(as_of or today())))
    if not leavers_by_day:
        raise InputError(f"{name} has no date of leaving that has passed", code="no_leavers")
    shows_coverage = len(leavers_by_day) >= MIN_DAYS_TO_SHOW_COVERAGE
    if shows_coverage:
        _refuse_placeholder(name, leavers_by_day)
    coverage = Coverage.of(leavers_by_day)
    if until is None:
        until = coverage.end
    elif shows_coverage and until > coverage.end + coverage.quiet + _MAX_DAYS_LATE:
        raise InputError(
            f"{name} ends on {as_date(coverage.end - 1)}, long before {as_of}, so later"
            " leavers would seem to have stayed",
            f"export it again, or set {{as_of}} to {as_date(coverage.end)} or earlier",
            code="table_ends_early",
        )
    if since is None:
        if (customers["day"] == NEVER).any():
            since = ALWAYS
        elif shows_coverage:
            since = coverage.start - max(coverage.quiet, coverage.quiet_at_first)
        else:
            since = coverage.start - _SPARSE_SLACK_DAYS
    if since >= until:
        raise InputError(advice="{since} must be before the last day of leaving, and {as_of}")
    if not shows_coverage:
        return [Span(since, until)]
    return [Span(*ends) for ends in coverage.between_holes(since, until)]


def _refuse_placeholder(name: str, leavers_by_day: Counter[int]) -> None:
    [(commonest_day, count)] = leavers_by_day.most_common(1)
    if count > _PLACEHOLDER_SHARE * leavers_by_day.total():
        raise InputError(
            f"in {name}, {count:,} of the {leavers_by_day.total():,} dates of leaving are"
            f" {as_date(commonest_day)}, as if that stood for staying",
            "leave those blank",
            code="placeholder_date",
        )
