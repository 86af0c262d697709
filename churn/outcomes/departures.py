"""Who left and when, from a table or a history, with the days for which that is complete."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from churn.errors import InputError, Message
from churn.history.coverage import Coverage
from churn.history.dates import NEVER
from churn.history.days import as_date, as_day
from churn.history.definition import Order
from churn.history.file import HistoryFile
from churn.history.history import History
from churn.history.panels import dated_columns
from churn.outcomes.dated import leaving_column, leaving_days
from churn.outcomes.join import id_position
from churn.outcomes.labels import find_target, infer_target, read_labels, usual_targets
from churn.tables.ids import every_row, ids_in, refuse_bad_ids, refuse_rows
from churn.tables.options import Progress
from churn.tables.table import Chunk, Table

_ALWAYS = as_day(date(1900, 1, 1))
_TOMORROW = 1
# With leavers on fewer days than this, a silence says nothing of what a table covers.
_ENOUGH_DAYS = 10
_LATE = 7


@dataclass(frozen=True)
class Departures:
    """`leavers` has `id`, `day` and, for one who came back, `back_on`.

    All who left within `spans` are there; each span ends the day before its second day. Unless it
    is `dated`, they left by that day. `everyone` has the ids, if the source has stayers too.
    """

    name: str
    leavers: pl.DataFrame
    spans: list[tuple[int, int]]
    dated: bool
    everyone: pl.Series | None
    remarks: list[Message]

    @property
    def until(self) -> int:
        return self.spans[-1][1]

    @property
    def in_words(self) -> str:
        spans = (
            f"{'up' if since == _ALWAYS else f'from {as_date(since)}'} to {as_date(until - 1)}"
            for since, until in self.spans
        )
        return f"complete {' and '.join(spans)}"


def of_history(path: Path, as_of: int | None, progress: Progress) -> Departures:
    file = HistoryFile(path, path.name)
    with ExitStack() as stack:
        history = History(file, stack, as_of, None, (), progress)
        spans = history.calendar.outcome_spans()
        leavers, everyone = history.departures(spans[-1][1])
    remarks = [Message(fact) for fact in (*history.calendar.remarks, *history.remarks)]
    return Departures(file.name, leavers, spans, True, everyone, remarks)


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
    if as_of is not None and as_of > as_day(date.today()) + _TOMORROW:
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
    for flag_at in usual_targets(table)[:1] if named is None else ():
        flag = infer_target(table, flag_at, rows.columns[flag_at], positive)
        lacking = pl.Series(read_labels(table, rows, flag_at, flag) == 1) & (known["day"] == NEVER)
        fault = f"a leaver in {flag.name} and no date in {table.columns[left_at]}"
        refuse_rows(table, rows, lacking.arg_true().to_list(), fault)
    known = known.unique()
    has_stayers = (known["day"] == NEVER).any()
    days = known["day"].filter(known["day"] < (as_of or as_day(date.today())))
    spans = _spans(
        table.name, Counter(days), _ALWAYS if since is None and has_stayers else since, as_of
    )
    leavers = known.filter(pl.col("day") < spans[-1][1]).cast({"day": pl.Int64})
    return Departures(
        table.name,
        leavers.with_columns(back_on=pl.lit(None, pl.Int64)),
        spans,
        True,
        known["id"] if has_stayers else None,
        table.remarks,
    )


def _spans(
    name: str, days: Counter[int], since: int | None, until: int | None
) -> list[tuple[int, int]]:
    """What is not given is taken from the days on which anyone left."""
    if not days:
        raise InputError(f"{name} has no date of leaving that has passed")
    coverage, is_regular = Coverage.of(days), len(days) >= _ENOUGH_DAYS
    if until is None:
        until = coverage.end
    elif is_regular and until > coverage.end + coverage.quiet + _LATE:
        raise InputError(
            f"{name} ends on {as_date(coverage.end - 1)}, long before {as_date(until)}, so later"
            " leavers would seem to have stayed",
            f"export it again, or set {{as_of}} to {as_date(coverage.end)} or earlier",
        )
    if since is None:
        since = coverage.start - (
            max(coverage.quiet, coverage.quiet_at_first) if is_regular else 31
        )
    if since >= until:
        raise InputError(advice="{since} must be before the last day of leaving, and {as_of}")
    return coverage.between_holes(since, until) if is_regular else [(since, until)]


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
    leavers = known.filter(left=1).select(
        "id", day=pl.lit(as_of - 1, pl.Int64), back_on=pl.lit(None, pl.Int64)
    )
    return Departures(table.name, leavers, [(_ALWAYS, as_of)], False, known["id"], table.remarks)
