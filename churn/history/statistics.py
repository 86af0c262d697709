"""Computes each feature from one table's rows. Only rows before the cut-off count."""

from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from typing import Any, cast

import numpy as np
import polars as pl

from churn.days import Days
from churn.history.coverage import Coverage
from churn.history.dates import NEVER
from churn.history.features import Feature
from churn.history.rows import finder, has_value, slot
from churn.history.timeline import ALL_DAYS, UNITS, Timeline, held, moments, running_total
from churn.records.schema import Floats, Rows
from churn.records.spelling import fold_value

# Rates are for a month of this many days, and ages are in years of this many.
_MONTH = 30
_YEAR = 365.25
# These lie before and after every moment.
_FIRST_MOMENT, _LAST_MOMENT = -(2**40), 2**62

Where = tuple[str, str] | None


def _remembered[Method: Callable[..., Any]](method: Method) -> Method:
    """Caches in the instance. `functools.cache` would keep a part's arrays after it is done."""

    @wraps(method)
    def remembering(self: object, *arguments: object) -> object:
        results, key = vars(self).setdefault("_results", {}), (method, arguments)
        if key not in results:
            results[key] = method(self, *arguments)
        return results[key]

    return cast(Method, remembering)


def _trend(recent: Floats, earlier: Floats) -> Floats:
    """The change from -1, if all has stopped, to 1, if all is new."""
    return _ratio(recent - earlier, np.abs(recent) + np.abs(earlier), 0)


def _ratio(top: Floats | Days, bottom: Floats | Days, otherwise: float) -> Floats:
    ratios = np.full(len(top), float(otherwise))
    np.divide(top, bottom, out=ratios, where=bottom > 0)
    return ratios


class Events:
    """Computes the features of a table of events, whose `rows` are sorted by moment.

    Each of the `customers` is seen from its day in `days`, and has been known from that in `since`.
    """

    def __init__(
        self, rows: pl.DataFrame, customers: Rows, days: Days, since: Days, coverage: Coverage
    ) -> None:
        self._rows, self._days, self._since, self._coverage = rows, days, since, coverage
        self._now = moments(customers, days)

    def __call__(self, feature: Feature) -> Floats | Days:
        timeline, days = self._timeline(feature.where), feature.days
        by_day = timeline.by_day
        match feature.statistic:
            case "count":
                return self._monthly(timeline.count, feature)
            case "active_days":
                return self._monthly(by_day.count, feature)
            case "days_in_all":
                return by_day.count(days)
            case "fading":
                seen = np.maximum(self._observed(days, 0), min(days, _MONTH))
                return _ratio(
                    _MONTH * by_day.fading(days), seen - seen * (seen - 1) / (2 * days), 0
                )
            case "share":
                everything = Timeline(self._rows["moment"].to_numpy(), self._now)
                return _ratio(timeline.count(days), everything.count(days), 0)
            case "distinct":
                return self._distinct(feature)
            case "recency":
                return timeline.age(days)
            case "first":
                return timeline.age_of_first(days)
            case "usual_gap":
                return self._usual_gap(by_day, days)
            case "last_gap":
                return np.where(
                    by_day.count(days) > 1, by_day.age(days, 2) - by_day.age(days), days
                )
            case "longest_gap":
                gaps = np.diff(by_day.rows, prepend=0)
                return np.nan_to_num(by_day.largest(gaps, days, drop_first=True), nan=days)
            case "overdue":
                waited = timeline.age(days)
                return waited / (waited + self._usual_gap(by_day, days))
        return self._of_amounts(timeline, feature)

    def _of_amounts(self, timeline: Timeline, feature: Feature) -> Floats:
        amounts, running = self._amounts(feature.where, feature.column, feature.flow)
        if feature.statistic == "total":
            return self._monthly(lambda days, skip: timeline.total(running, days, skip), feature)
        if feature.statistic == "largest":
            return np.nan_to_num(timeline.largest(amounts, feature.days))
        filled = running_total(~np.isnan(amounts))
        if feature.statistic == "mean":
            days = feature.days
            return _ratio(timeline.total(running, days), timeline.total(filled, days), 0)
        # A day's rows have no sure order, so the latest amount is the mean of the last day's.
        edges = np.r_[timeline.day_starts, len(amounts)]
        daily = _ratio(np.diff(running[edges]), np.diff(filled[edges]), np.nan)
        return timeline.by_day.latest(daily)

    def _monthly(self, total: Callable[[int, int], Floats | Rows], feature: Feature) -> Floats:
        """A rate over the days observed, so a short history does not look like a quiet one."""

        def rate(days: int, skip: int) -> Floats:
            observed = np.maximum(self._observed(days, skip), min(days, _MONTH))
            return _MONTH * total(days, skip) / observed

        if not feature.against:
            return rate(feature.days, 0)
        trend = _trend(rate(feature.days, 0), rate(feature.against, feature.days))
        return np.where(self._observed(feature.against, feature.days) > 0, trend, 0)

    @_remembered
    def _observed(self, days: int, skip: int) -> Days:
        """The days of each window on which the table has data and the customer was known."""
        covered, end = self._coverage.covered_before, self._days - skip
        return (covered(end) - covered(np.maximum(end - days, self._since))).clip(0)

    def _usual_gap(self, by_day: Timeline, days: int) -> Floats:
        return _ratio(by_day.age_of_first(days) - by_day.age(days), by_day.count(days) - 1, days)

    def _distinct(self, feature: Feature) -> Floats:
        """The number of different values in each window.

        A row stands for its value until the next row with that value, or until it is too old.
        """
        cells = self._rows[slot(feature.column or "", feature.kind)]
        rows = self._rows.select("moment", "customer", value=cells).filter(self._chosen(None))
        rows = rows.drop_nulls()
        # Each customer's value as one number. The sort keeps its rows in order of time.
        ranked = rows.select("moment", pair=pl.struct("customer", "value").hash())
        ranked = ranked.sort("pair", maintain_order=True)
        starts, pairs = ranked["moment"].to_numpy(), ranked["pair"].to_numpy()
        ends = starts + feature.days
        ends[:-1] = np.where(pairs[1:] == pairs[:-1], np.minimum(starts[1:], ends[:-1]), ends[:-1])
        return held(starts, ends, self._now)

    @_remembered
    def _finder(self, column: str) -> Callable[[Iterable[str]], pl.Series]:
        return finder(self._rows[slot(column, "text")])

    @_remembered
    def _chosen(self, where: Where) -> pl.Series:
        """The rows with one value, ignored or not; or else all that count as activity."""
        if where is None:
            return self._rows["active"]
        return self._finder(where[0])([where[1]])

    @_remembered
    def _timeline(self, where: Where) -> Timeline:
        return Timeline(self._rows["moment"].filter(self._chosen(where)).to_numpy(), self._now)

    @_remembered
    def _amounts(self, where: Where, column: str | None, flow: str | None) -> tuple[Floats, Days]:
        amounts = self._rows[slot(column or "", "number")].filter(self._chosen(where)).to_numpy()
        if flow:
            amounts = amounts if flow == "in" else -amounts
            amounts = np.where(amounts > 0, amounts, np.nan)
        return amounts, running_total(amounts)


class States:
    """Computes the features of a table of snapshots.

    A customer's numbers on one day are added up if they are `of_accounts`, or else averaged.
    """

    def __init__(self, rows: pl.DataFrame, customers: Rows, days: Days, of_accounts: bool) -> None:
        self._rows, self._days, self._of_accounts = rows, days, of_accounts
        self._now = moments(customers, days)

    def __call__(self, feature: Feature) -> Floats | Days | pl.Series:
        timeline, cells = self._snapshots(slot(feature.column or "", feature.kind))
        if feature.kind == "text":
            return self._of_texts(timeline, cells, feature)
        values, days = cells.to_numpy(), feature.days
        latest = timeline.latest(values)
        if feature.statistic == "latest":
            return (self._days - latest) / _YEAR if feature.kind == "date" else latest
        if feature.statistic == "lowest":
            return np.fmin(-timeline.largest(-values, days), latest)
        running = running_total(values)
        if feature.statistic == "mean":
            mean = _ratio(timeline.total(running, days), timeline.count(days), np.nan)
            return np.where(np.isnan(mean), latest, mean)
        # The window ends at the latest snapshot, so it is the same on any day until the next.
        then = Timeline(timeline.rows, timeline.at(timeline.rows, timeline.place() - 1))
        earlier = _ratio(then.total(running, days), then.count(days), np.nan)
        return np.nan_to_num(_trend(latest, earlier))

    def _of_texts(
        self, timeline: Timeline, cells: pl.Series, feature: Feature
    ) -> Floats | pl.Series:
        if feature.statistic == "latest":
            places = pl.Series(timeline.latest(np.arange(len(cells))), nan_to_null=True)
            return cells.gather(places.cast(pl.UInt32))
        folded = cells.replace({text: fold_value(text) for text in cells.unique()})
        is_same_customer = np.diff(timeline.rows, prepend=_FIRST_MOMENT) < ALL_DAYS
        changed = (folded != folded.shift()).fill_null(False).to_numpy() & is_same_customer
        return timeline.total(running_total(changed), feature.days)

    @_remembered
    def _snapshots(self, name: str) -> tuple[Timeline, pl.Series]:
        rows = self._rows.select("moment", name).filter(self._rows["active"]).drop_nulls()
        timeline = Timeline(rows["moment"].to_numpy(), self._now)
        if not name.startswith("number"):
            last = rows.group_by("moment", maintain_order=True).max()
            return timeline.by_day, last[name]
        edges = np.r_[timeline.day_starts, len(rows)]
        totals = np.diff(running_total(rows[name].to_numpy())[edges]) / UNITS
        return timeline.by_day, pl.Series(totals if self._of_accounts else totals / np.diff(edges))


class Holdings:
    """Computes the features of a table with no time.

    It has a row for each customer or account, sorted by customer and opening.
    """

    def __init__(self, rows: pl.DataFrame, customers: Rows, days: Days) -> None:
        self._rows, self._customers, self._days = rows, customers, days
        self._now = moments(customers, days)

    def __call__(self, feature: Feature) -> Floats | Days | pl.Series:
        rows = self._rows
        match feature.statistic:
            case "fixed" if feature.kind == "date":
                # A date that lies ahead was not yet known, whatever the file says of the column.
                years = self._years_since(slot(feature.column or "", "date"))
                return np.where(years > 0, years, np.nan)
            case "fixed":
                return self._first(slot(feature.column or "", feature.kind))
            case "tenure":
                return self._years_since("opened")
            case "newest":
                return self._timeline("opened").age(feature.days)
            case "closed":
                return self._timeline("closed").count(feature.days)
        if feature.where:
            rows = rows.filter(has_value(rows[slot(feature.where[0], "text")], [feature.where[1]]))
        amounts = rows[slot(feature.column, "number")].to_numpy() if feature.column else None
        return held(*spells(rows), self._now, amounts)

    def _years_since(self, name: str) -> Floats:
        years: Floats = (self._days - self._first(name).to_numpy()) / _YEAR
        return years

    def _first(self, name: str) -> pl.Series:
        return self._rows[name].gather(self._first_rows)

    @cached_property
    def _first_rows(self) -> pl.Series:
        """The place of each customer's oldest row, or null if none was open yet."""
        starts, _ = spells(self._rows)
        places = starts.searchsorted(moments(self._customers, -NEVER))
        is_known = np.r_[starts, _LAST_MOMENT][places] < self._now
        return pl.Series(places, dtype=pl.UInt32).set(pl.Series(~is_known), None)

    def _timeline(self, name: str) -> Timeline:
        rows = self._rows.drop_nulls(name)
        return Timeline(
            np.sort(moments(rows["customer"].to_numpy(), rows[name].to_numpy())), self._now
        )


def spells(rows: pl.DataFrame) -> tuple[Days, Days]:
    """The moments at which an undated table's rows start and end."""
    customers = rows["customer"].to_numpy()
    starts = rows["start"].to_numpy()
    ends = np.maximum(rows["closed"].fill_null(NEVER).to_numpy(), starts)
    return moments(customers, starts), moments(customers, ends)
