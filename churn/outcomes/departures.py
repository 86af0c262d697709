"""Who left and when, from a table or a history, with the days for which that is complete."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from churn.days import as_date, as_day, today
from churn.errors import InputError, Notice
from churn.history.dates import NEVER
from churn.history.definition import Order
from churn.history.file import HistoryFile
from churn.history.history import History
from churn.history.panels import dated_columns
from churn.outcomes.dated import (
    ALWAYS,
    ENOUGH_DAYS,
    in_words,
    leaving_column,
    leaving_days,
    leaving_spans,
)
from churn.outcomes.join import id_position
from churn.outcomes.labels import find_target, infer_target, read_labels, usual_targets
from churn.records.schema import MIN_GROUP_SIZE
from churn.tables.ids import every_row, ids_in, refuse_bad_ids, refuse_rows
from churn.tables.options import Progress
from churn.tables.table import Chunk, Table

_TOMORROW = 1


@dataclass(frozen=True)
class Departures:
    """`leavers` has `id`, `day` and, for one who came back, `back_on`.

    All who left within `spans` are there, and no one who left `until` a day or later. Unless it is
    `dated`, they left by their day. `everyone` has the ids, if the source has stayers too.
    """

    name: str
    leavers: pl.DataFrame
    spans: list[tuple[int, int]]
    until: int
    dated: bool
    everyone: pl.Series | None
    remarks: list[Notice]

    @property
    def named(self) -> pl.Series:
        return self.leavers["id"] if self.everyone is None else self.everyone

    @property
    def in_words(self) -> str:
        stretches = list(dict(self.spans).items())  # Those that start together count as the last.
        return f"complete {in_words(stretches)}" if stretches else "with no period complete"


def of_history(path: Path, as_of: int | None, progress: Progress) -> Departures:
    file = HistoryFile(path, path.name)
    with ExitStack() as stack:
        history = History(file, stack, as_of, None, (), progress)
        spans = history.calendar.outcome_spans()
        leavers, everyone = history.departures(spans[-1][1])
    remarks = history.notices
    return Departures(file.name, leavers, spans, spans[-1][1], True, everyone, remarks)


def of_table(
    table: Table,
    id_column: str | None,
    id_names: Sequence[str],
    *,
    target: str | None,
    positive: str | None,
    order: Order | None,
    since: int | None,
    as_of: int | None,
) -> Departures:
    """From a column of dates of leaving; or else from a flag of who had left by `as_of`."""
    if as_of is not None and as_of > as_day(today()) + _TOMORROW:
        raise InputError(advice="{as_of} is a day that is yet to come")
    id_at = table.require(id_column) if id_column else id_position(table, tuple(id_names))
    rows = every_row(table, table.readable)
    ids = ids_in(table, rows, id_at)
    dated = dated_columns(table, rows, (at for at in table.readable if at != id_at))
    named = table.require(target) if target else None
    left_at = leaving_column(table, dated, named)
    if left_at is None and named is None and len(table.columns) == 2:
        left_at = next(iter(dated), None)
    if left_at is None:
        return _of_flags(table, rows, ids, find_target(table, target), positive, as_of)

    known = leaving_days(table, rows, id_at, left_at, order)
    for flag_at in [at for at in usual_targets(table) if at != left_at][:1]:
        known = _as_flagged(table, rows, known, flag_at, positive)
    return _of_dates(table, known.unique(), since, as_of)


def _as_flagged(
    table: Table, rows: Chunk, known: pl.DataFrame, position: int, positive: str | None
) -> pl.DataFrame:
    """A stayer may have a date too: that of the export, or of a notice that was taken back."""
    flag = infer_target(table, position, rows.columns[position], positive)
    labels, has_date = read_labels(table, rows, position, flag), (known["day"] < NEVER).to_numpy()
    lacking = np.flatnonzero((labels == 1) & ~has_date).tolist()
    refuse_rows(table, rows, lacking, f"a leaver in {flag.name} and no date of leaving")
    if stayers := np.count_nonzero((labels == 0) & has_date):
        fact = f"{stayers:,} have a date, but stayed according to {flag.name}, and count as stayers"
        table.notices.append(Notice("uncoded", fact))
    return known.with_columns(day=pl.when(pl.Series(labels == 0)).then(NEVER).otherwise("day"))


def _of_dates(
    table: Table, known: pl.DataFrame, since: int | None, as_of: int | None
) -> Departures:
    day, remarks = pl.col("day"), table.notices
    dates = known.filter(day < NEVER)["day"].cast(pl.Date)
    by_month = len(dates) >= MIN_GROUP_SIZE and (
        (dates == dates.dt.month_end()).all() or (dates.dt.day() == 1).all()
    )
    if by_month:
        month_end = day.cast(pl.Date).dt.month_end().cast(pl.Int32)
        known = known.with_columns(day=pl.when(day < NEVER).then(month_end).otherwise(day))
        remarks.append(
            Notice("uncoded", f"{table.name} seems to say only in which month each customer left")
        )
    spans = leaving_spans(table.name, known, since, as_of)
    until, has_stayers = spans[-1][1], (known["day"] == NEVER).any()
    if by_month:  # Who had left is then known at the start of each month, and on no other day.
        firsts = pl.date_range(as_date(min(known["day"]) + 1), as_date(until), "1mo", eager=True)
        spans = [(a, b) for a, end in spans for b in map(as_day, firsts) if a < b <= end]
    elif as_of is None and not has_stayers and dates.n_unique() < ENOUGH_DAYS:
        fact = (
            f"{table.name} has too few dates to show what it covers, and is taken as a correction"
        )
        remarks.append(Notice("uncoded", fact, "if it has all who left, give {as_of}"))
        spans = []
    if as_of is not None and (later := len(known.filter(day.is_between(until, NEVER, "left")))):
        fact = f"Not recorded, as they left on {as_date(until)} or later: {later:,}"
        remarks.append(Notice("uncoded", fact, "{as_of} sets that day"))
    leavers = known.filter(day < until).with_columns(
        day.cast(pl.Int64), back_on=pl.lit(None, pl.Int64)
    )
    everyone = known["id"] if has_stayers else None
    return Departures(table.name, leavers, spans, until, not by_month, everyone, remarks)


def _of_flags(
    table: Table,
    rows: Chunk,
    ids: pl.Series,
    position: int,
    positive: str | None,
    as_of: int | None,
) -> Departures:
    if as_of is None:
        raise InputError(
            f"{table.name} says who has left, in {table.columns[position]}, but not when",
            "give the day of its export as {as_of}, or name a column of dates with {target}",
        )
    refuse_bad_ids(table, rows, ids, repeats=True)
    target = infer_target(table, position, rows.columns[position], positive)
    known = pl.DataFrame({"id": ids, "left": read_labels(table, rows, position, target)})
    disputed = known.select(pl.col("left").n_unique().over("id") > 1).to_series().arg_true()
    refuse_rows(table, rows, disputed.to_list(), "one id and different outcomes")
    known = known.drop_nans().unique()
    if known.filter(left=0).is_empty():
        raise InputError(f"{table.name} lists only leavers, and so needs a column of their dates")
    leavers = known.filter(left=1).select(
        "id", day=pl.lit(as_of - 1, pl.Int64), back_on=pl.lit(None, pl.Int64)
    )
    return Departures(
        table.name, leavers, [(ALWAYS, as_of)], as_of, False, known["id"], table.notices
    )
