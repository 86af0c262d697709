"""Presents a history as one table, of today's customers or of those at past cut-offs."""

from contextlib import ExitStack
from datetime import date
from pathlib import Path

import polars as pl

from churn.days import STALE_DAYS, as_date, as_day, today
from churn.errors import InputError, Notice
from churn.formats.frames import FrameTable
from churn.history import quality
from churn.history.catalogue import CUT_OFF
from churn.history.features import Feature, FeatureSet
from churn.history.file import HistoryFile
from churn.history.history import Extras, History
from churn.records.schema import Floats, Rows
from churn.records.spelling import fold_key
from churn.tables.options import Progress, quietly


class HistoryTable(FrameTable):
    """A history's rows: `customer_id`, `cut_off`, the features and, in the past, `left`."""

    def __init__(self, name: str, rows: pl.DataFrame, history: History) -> None:
        super().__init__(name, rows)
        self.rows, self.features, self.left_out = rows, history.features, history.left_out
        self.extras = list(history.extras.values())
        self.notices = history.notices
        self.computed_as_of = history.calendar.as_of

    def idle(self, rows: Rows) -> Floats | None:
        """For these rows of past cut-offs, the days since the customer was last seen."""
        last_seen = self.features.last_seen
        return self.rows[last_seen.name].to_numpy()[rows] if last_seen else None


def customers_of(
    path: Path,
    trained: FeatureSet | None = None,
    as_of: date | None = None,
    *,
    also: Extras = (),
    progress: Progress = quietly,
) -> HistoryTable:
    """A row for each customer at the start of the day `as_of`, with a version's features or all.

    `also` are further features, or columns of the tables such as a customer's value.
    """
    file = HistoryFile(path)
    if trained:
        names = {fold_key(feature.name) for feature in trained.features}
        also = [extra for extra in also if fold_key(_name_of(extra)) not in names]
    with ExitStack() as stack:
        history = History(file, stack, as_of, trained, also, progress)
        calendar, features = history.calendar, history.features.features
        calendar.require_features(history.features.windows)
        rows = history.table(
            [as_day(calendar.as_of)], [*features, *history.extras.values()], labelled=False
        )
    day = str(calendar.as_of)
    if as_of is None:
        day += ", the day after the data end"
    if rows.is_empty():
        fact = f"{file.name} has no customer who is open and active as of {day}"
        raise InputError(fact, code="no_customers")
    fact = (
        f"As of {day}: {len(rows):,} customers, and {history.customers - len(rows):,} more ids that"
        " are closed, inactive or not yet seen"
    )
    history.notices.append(Notice("as_of", fact))
    if as_of is None and (age := (today() - calendar.as_of).days) > STALE_DAYS:
        history.notices.append(Notice("stale_data", f"Take care: the data ended {age:,} days ago"))
    return HistoryTable(file.name, rows, history)


def past_of(
    path: Path,
    trained: FeatureSet | None = None,
    as_of: date | None = None,
    *,
    since: date | None = None,
    most: int | None = None,
    also: Extras = (),
    progress: Progress = quietly,
) -> HistoryTable:
    """A row for each customer at each cut-off whose outcomes were known by `as_of`.

    Cut-offs before the day `since` are left out. Past `most` rows, it is a random sample.
    """
    file = HistoryFile(path, path.name)
    with ExitStack() as stack:
        history = History(file, stack, as_of, trained, also, progress)
        calendar, offered = history.calendar, history.features
        cut_offs = [day for day in calendar.cut_offs() if since is None or as_date(day) >= since]
        if since is not None and not cut_offs:
            ready = history.definition.horizon_length.after(since)
            raise InputError(
                f"the model learned from outcomes before {since}, so no cut-off of"
                f" {file.name} is unseen; it can be judged once outcomes are known up to {ready}."
                " Until then, see the backtest in its report",
                code="no_unseen_cut_offs",
            )
        features = dict.fromkeys(
            [*offered.features, *filter(None, [offered.last_seen]), *history.extras.values()]
        )
        rows = history.table(cut_offs, list(features), labelled=True, most=most)
    if rows.is_empty():
        fact = f"{file.name} has no customer who was open and active at a past cut-off"
        raise InputError(fact, code="no_customers")
    if history.definition.left.inactive:
        rows, notices = quality.without_churn_spikes(rows)
        history.notices += notices
    first, last = rows[CUT_OFF][0], rows[CUT_OFF][-1]
    fact = f"As of {calendar.as_of}: cut-offs from {first} to {last}"
    history.notices.append(Notice("as_of", fact))
    return HistoryTable(file.name, rows, history)


def _name_of(extra: str | Feature) -> str:
    return extra if isinstance(extra, str) else extra.name
