"""Opens a history, a table of dates of leaving or a table of flags as `Departures`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from churn.days import as_date, as_day, today
from churn.departures import ALWAYS, Departures, KnownDays, Span
from churn.errors import InputError, Notice
from churn.history.dates import NEVER
from churn.history.definition import Order
from churn.history.file import HistoryFile
from churn.history.history import History
from churn.history.panels import dated_columns
from churn.outcomes.join import find_id, read_flags
from churn.outcomes.labels import find_target, infer_target, read_labels, usual_targets
from churn.outcomes.leaving_dates import (
    MIN_DAYS_TO_SHOW_COVERAGE,
    leavers_before,
    leaving_column,
    leaving_days,
    leaving_spans,
)
from churn.tables.ids import every_row, refuse_rows
from churn.tables.options import Progress
from churn.tables.table import Chunk, Column, Table

# Fewer leavers than this could all have left on the first or last of a month by chance. The number
# was chosen by judgement.
_MIN_LEAVERS_TO_SHOW_MONTHS = 10


@dataclass(frozen=True)
class ExportedDepartures(Departures):
    """The departures in one table or history, with what the journal needs to record them.

    Attributes:
        name: The name of the table or the history file.
        until: No one who left on this day or later is among the `leavers`.
        dated: Whether each leaver left on their day. Otherwise they had left by it.
        everyone: The ids of all customers, if the source has stayers too.
        notices: What was assumed in reading it.
    """

    name: str
    until: int
    dated: bool
    everyone: pl.Series | None
    notices: list[Notice]

    @property
    def ids(self) -> pl.Series:
        """The ids of all the customers of whom the source says anything."""
        return self.leavers["id"] if self.everyone is None else self.everyone


def of_history(path: Path, as_of: date | None, progress: Progress) -> ExportedDepartures:
    """Those who left before `as_of`, by the history file's own definition of leaving."""
    file = HistoryFile(path, path.name)
    with ExitStack() as stack:
        history = History(file, stack, as_of, None, (), progress)
        spans = [Span(*ends) for ends in history.calendar.outcome_spans()]
        leavers, everyone = history.departures(as_date(spans[-1].until))
    return ExportedDepartures(
        leavers,
        KnownDays(spans),
        name=file.name,
        until=spans[-1].until,
        dated=True,
        everyone=everyone,
        notices=history.notices,
    )


def of_table(
    table: Table,
    named_id: str | None,
    id_names: Sequence[str],
    *,
    target: str | None,
    positive: str | None,
    order: Order | None,
    since: date | None,
    as_of: date | None,
) -> ExportedDepartures:
    """Reads a column of dates of leaving, or else a flag that says who had left by `as_of`."""
    # An export that includes today is as of tomorrow.
    if as_of and as_of > today() + timedelta(days=1):
        raise InputError(advice="{as_of} is a day that is yet to come")
    id_column = table.require(named_id) if named_id else find_id(table, id_names)
    rows = every_row(table, table.readable)
    date_columns = dated_columns(rows, (column for column in table.readable if column != id_column))
    left_column = leaving_column(date_columns, table.require(target) if target else None)
    if left_column is None and not target and date_columns and len(table.names) == 2:
        # Beside nothing but an id, a date of any name is one of leaving.
        left_column = date_columns[0]
    if left_column is None:
        return _of_flags(rows, id_column, find_target(table, target), positive, as_of)

    customers = leaving_days(rows, id_column, left_column, order)
    if flag_columns := [column for column in usual_targets(table) if column != left_column]:
        customers = _overruled_by_flag(rows, customers, flag_columns[0], positive)
    return _of_dates(table, customers.unique(), since, as_of)


def _overruled_by_flag(
    rows: Chunk, customers: pl.DataFrame, flag_column: Column, positive: str | None
) -> pl.DataFrame:
    """Removes the dates of those whom a flag calls stayers.

    Such a date may be that of the export, or of a notice that the customer took back.
    """
    table, flag = flag_column.table, infer_target(rows, flag_column, positive)
    left = read_labels(rows, flag_column, flag)
    has_date = (customers["day"] < NEVER).to_numpy()
    undated_leavers = np.flatnonzero((left == 1) & ~has_date).tolist()
    refuse_rows(table, rows, undated_leavers, f"a leaver in {flag.name} and no date of leaving")
    if stayers := np.count_nonzero((left == 0) & has_date):
        fact = f"{stayers:,} have a date, but stayed according to {flag.name}, and count as stayers"
        table.notices.append(Notice("stayers_with_dates", fact))
    return customers.with_columns(day=pl.when(pl.Series(left == 0)).then(NEVER).otherwise("day"))


def _of_dates(
    table: Table, customers: pl.DataFrame, since: date | None, as_of: date | None
) -> ExportedDepartures:
    day = pl.col("day")
    dates = customers.filter(day < NEVER)["day"].cast(pl.Date)
    if by_month := _are_months(dates):
        month_end = day.cast(pl.Date).dt.month_end().cast(pl.Int32)
        customers = customers.with_columns(day=pl.when(day < NEVER).then(month_end).otherwise(day))
        fact = f"{table.name} seems to say only in which month each customer left"
        table.notices.append(Notice("dates_by_month", fact))

    spans = leaving_spans(table.name, customers, since, as_of)
    until, has_stayers = spans[-1].until, (customers["day"] == NEVER).any()
    if by_month:
        spans = _to_each_month_start(spans, min(customers["day"]) + 1)
    elif not as_of and not has_stayers and dates.n_unique() < MIN_DAYS_TO_SHOW_COVERAGE:
        spans = []
        fact = (
            f"{table.name} has too few dates to show what it covers, and is taken as a correction"
        )
        advice = "if it has all who left, give {as_of}"
        table.notices.append(Notice("taken_as_correction", fact, advice))
    if as_of and (later := len(customers.filter(day.is_between(until, NEVER, "left")))):
        fact = f"Not recorded, as they left on {as_date(until)} or later: {later:,}"
        table.notices.append(Notice("later_leavers_left_out", fact, "{as_of} sets that day"))
    return ExportedDepartures(
        leavers_before(customers, until),
        KnownDays(spans),
        name=table.name,
        until=until,
        dated=not by_month,
        everyone=customers["id"] if has_stayers else None,
        notices=table.notices,
    )


def _are_months(dates: pl.Series) -> bool:
    """Whether the dates stand for months: all are the first of a month, or all are the last."""
    if len(dates) < _MIN_LEAVERS_TO_SHOW_MONTHS:
        return False
    return (dates == dates.dt.month_end()).all() or (dates.dt.day() == 1).all()


def _to_each_month_start(spans: list[Span], first_month_start: int) -> list[Span]:
    """Months of leaving show who had left at the start of each month, and on no other day."""
    ends = as_date(first_month_start), as_date(spans[-1].until)
    month_starts = [as_day(start) for start in pl.date_range(*ends, "1mo", eager=True)]
    return [
        Span(span.since, month_start, dated=False)
        for span in spans
        for month_start in month_starts
        if span.since < month_start <= span.until
    ]


def _of_flags(
    rows: Chunk, id_column: Column, flag_column: Column, positive: str | None, as_of: date | None
) -> ExportedDepartures:
    table = flag_column.table
    if as_of is None:
        raise InputError(
            f"{table.name} says who has left, in {flag_column.name}, but not when",
            "give the day of its export as {as_of}, or name a column of dates with {target}",
            code="undated_outcomes",
        )
    until = as_day(as_of)
    flags, _ = read_flags(rows, id_column, flag_column, positive, np.full(rows.size, until - 1))
    if flags.filter(left=0).is_empty():
        fact = f"{table.name} lists only leavers, and so needs a column of their dates"
        raise InputError(fact, code="only_leavers")
    return ExportedDepartures(
        leavers_before(flags.filter(left=1), until),
        KnownDays([Span(ALWAYS, until, dated=False)]),
        name=table.name,
        until=until,
        dated=False,
        everyone=flags.drop_nans()["id"],
        notices=table.notices,
    )
