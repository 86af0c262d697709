"""A history as one table: of today's customers, or of past cut-offs."""

from contextlib import ExitStack
from datetime import date
from pathlib import Path

import polars as pl

from churn.days import STALE_DAYS, as_date, as_day, read_as_of, today
from churn.errors import InputError, Notice
from churn.formats.frames import FrameTable
from churn.history import quality
from churn.history.catalogue import CUT_OFF
from churn.history.features import FeatureSet
from churn.history.file import HistoryFile
from churn.history.history import Extras, History
from churn.records.schema import Floats, Rows
from churn.records.spelling import fold_key
from churn.tables.options import Progress, quietly


class HistoryTable(FrameTable):
    """`rows` has `customer_id`, `cut_off`, the features and, for past cut-offs, `left`."""

    def __init__(self, name: str, rows: pl.DataFrame, history: History) -> None:
        super().__init__(name, rows)
        self.rows, self.features, self.left_out = rows, history.features, history.left_out
        self.extras = list(history.extras.values())
        self.notices = [Notice("uncoded", fact, personal=True) for fact in history.notices]
        self.notices += [
            Notice("uncoded", fact) for fact in (*history.calendar.remarks, *history.remarks)
        ]
        self.computed_as_of = as_date(history.calendar.as_of)

    def idle(self, rows: Rows) -> Floats | None:
        """For these rows of past cut-offs, the days since the customer was last seen."""
        last_seen = self.features.last_seen
        return self.rows[last_seen.name].to_numpy()[rows] if last_seen else None


def customers_of(
    path: Path,
    trained: FeatureSet | None = None,
    as_of: date | str | None = None,
    *,
    also: Extras = (),
    progress: Progress = quietly,
) -> HistoryTable:
    """A row for each customer at the start of the day `as_of`, with a version's features or all.

    `also` are further features, or columns of the tables such as a customer's value.
    """
    file, names = HistoryFile(path), {fold_key(f.name) for f in trained.features} if trained else ()
    also = [one for one in also if fold_key(getattr(one, "name", str(one))) not in names]
    with ExitStack() as stack:
        history = History(file, stack, read_as_of(as_of), trained, also, progress)
        calendar, features = history.calendar, history.features.features
        calendar.require_features(history.features.windows)
        rows = history.table(
            [calendar.as_of], [*features, *history.extras.values()], labelled=False
        )
    day = f"{as_date(calendar.as_of)}{', the day after the data end' if as_of is None else ''}"
    if rows.is_empty():
        raise InputError(f"{file.name} has no customer who is open and active as of {day}")
    history.remarks.append(
        f"As of {day}: {len(rows):,} customers, and {history.customers - len(rows):,} more ids that"
        " are closed, inactive or not yet seen"
    )
    if as_of is None and (age := as_day(today()) - calendar.as_of) > STALE_DAYS:
        history.remarks.append(f"Take care: the data ended {age:,} days ago")
    return HistoryTable(file.name, rows, history)


def past_of(
    path: Path,
    trained: FeatureSet | None = None,
    as_of: date | str | None = None,
    *,
    since: int | None = None,
    most: int | None = None,
    also: Extras = (),
    progress: Progress = quietly,
) -> HistoryTable:
    """A row for each customer at each cut-off whose outcomes were known by `as_of`.

    Cut-offs before the day `since` are left out. Past `most` rows, it is a random sample.
    """
    file = HistoryFile(path, path.name)
    with ExitStack() as stack:
        history = History(file, stack, read_as_of(as_of), trained, also, progress)
        calendar, found = history.calendar, history.features
        cut_offs = [day for day in calendar.cut_offs() if since is None or day >= since]
        if since is not None and not cut_offs:
            ready = as_date(history.definition.horizon_length.after(since))
            raise InputError(
                f"the model learned from outcomes before {as_date(since)}, so no cut-off of"
                f" {file.name} is unseen; it can be judged once outcomes are known up to {ready}."
                " Until then, see the backtest in its report"
            )
        features = dict.fromkeys(
            [*found.features, *filter(None, [found.last_seen]), *history.extras.values()]
        )
        rows = history.table(cut_offs, list(features), labelled=True, most=most)
    if rows.is_empty():
        raise InputError(f"{file.name} has no customer who was open and active at a past cut-off")
    if history.definition.left.inactive:
        days, remark = quality.of_churn(rows)
        rows = rows.filter(~pl.col(CUT_OFF).is_in(days)) if days else rows
        history.remarks += [remark] if days else []
    history.remarks.append(
        f"As of {as_date(calendar.as_of)}: cut-offs from {rows[CUT_OFF][0]} to {rows[CUT_OFF][-1]}"
    )
    return HistoryTable(file.name, rows, history)
