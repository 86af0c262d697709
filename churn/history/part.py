"""All the rows of some customers: who was a customer at a cut-off, their features, and who left.

A customer's figures depend on that customer's rows alone. So this one class serves a history of
any size, a part at a time, on one machine or on Spark.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from churn.days import Days
from churn.history.catalogue import CUT_OFF, LEFT
from churn.history.coverage import Coverage
from churn.history.dates import NEVER
from churn.history.definition import Definition
from churn.history.features import Feature
from churn.history.statistics import Events, Holdings, States, spells
from churn.history.timeline import held, moments
from churn.records.ids import ID_KEY
from churn.records.schema import Flags, Rows

REPEATED = "repeated"
UNSORTED = "unsorted"
SAME_DAY = "same day"
OUT_OF_STEP = "out of step"

_DIGITS = 4
_SETTLING_DAYS = 62


@dataclass(frozen=True)
class Observations:
    """Customers of a part, each at a cut-off."""

    customers: Rows
    days: Days

    def __getitem__(self, chosen: Flags) -> Observations:
        return Observations(self.customers[chosen], self.days[chosen])

    def __len__(self) -> int:
        return len(self.days)


class Part:
    """`counts` has, for each table, how many of its rows were repeated, unsorted and the like."""

    def __init__(self, definition: Definition, tables: Mapping[str, pl.DataFrame]) -> None:
        self._definition = definition
        self.known = {name: rows["id"].unique() for name, rows in tables.items()}
        listed = [self.known[definition.roster]] if definition.roster else self.known.values()
        self.ids = pl.concat(listed).unique().sort()
        self.counts = {name: Counter[str]() for name in tables}
        self._undated_rows = np.zeros(len(self.ids), np.intp)
        numbers = self.ids.to_frame().with_row_index("customer")
        numbered = {
            name: rows.join(numbers, "id", maintain_order="left").drop("id")
            for name, rows in tables.items()
        }
        self._tables = {name: self._in_order(name, numbered[name]) for name in definition.dated}
        undated = {name: rows for name, rows in numbered.items() if name not in self._tables}
        self._since = self._first_days(undated)
        self._tables |= {name: self._with_starts(name, rows) for name, rows in undated.items()}

    def customers_at(self, cut_offs: Sequence[int]) -> Observations:
        """Those opened before the cut-off, not closed, and active in the horizon before it."""
        customers = np.repeat(np.arange(len(self.ids)), len(cut_offs))
        everyone = Observations(customers, np.tile(np.array(cut_offs, np.int64), len(self.ids)))
        present = everyone[self._is_open(customers, everyone.days)]
        if self._definition.left.inactive:
            earlier = self._horizon_from(present.days, cut_offs, -1)
            present = present[self._is_active(present.customers, earlier, present.days)]
        return present

    def left(self, seen: Observations, cut_offs: Sequence[int]) -> Flags:
        ends = self._horizon_from(seen.days, cut_offs, 1)
        left = ~self._is_open(seen.customers, ends)
        if self._definition.left.inactive:
            left |= ~self._is_active(seen.customers, seen.days, ends)
        return left

    def departures(self, until: int, coverages: Mapping[str, Coverage]) -> pl.DataFrame:
        """Each `id` and `day` of leaving, with the day that they were `back_on`, if they were.

        A customer has `left` after a cut-off just if such a day is in its horizon, and no return.
        """
        definition, found = self._definition, []
        if definition.closed_table:
            rows = self._tables[definition.closed_table].cast({"closed": pl.Int64})
            closings = rows.select("customer", day="closed").filter(pl.col("day") < until).unique()
            is_open = self._is_open(closings["customer"].to_numpy(), closings["day"].to_numpy() + 1)
            later = closings.filter(~is_open).join(rows.select("customer", "start"), "customer")
            back_on = pl.col("start").filter(pl.col("start") > pl.col("day")).min()
            found.append(later.group_by("customer", "day").agg(back_on=back_on))
        if name := definition.left.inactive:
            rows = (
                self._tables[name].filter("active").select("customer", pl.col("day").cast(pl.Int64))
            )
            follows = pl.col("customer").shift(-1) == pl.col("customer")
            rows = rows.with_columns(back_on=pl.when(follows).then(pl.col("day").shift(-1)))
            rows = rows.filter((pl.col("back_on") - pl.col("day") > 1).fill_null(True))
            silent_from, horizon = rows["day"].to_numpy() + 1, definition.horizon_length
            for start, end in coverages[name].holes:  # Missing days are no silence.
                in_hole = (silent_from < end) & (horizon.after_each(silent_from) > start)
                silent_from = np.where(in_hole, end, silent_from)
            rows = rows.with_columns(day=horizon.after_each(silent_from) - 1)
            found.append(rows.filter(pl.col("day") < pl.min_horizontal("back_on", until)))
        # Of two ways of leaving on one day, the longer absence holds.
        rows = (
            pl.concat(found)
            .sort("back_on", descending=True)
            .unique(["customer", "day"], keep="first")
        )
        return rows.select("day", "back_on").insert_column(0, self.ids.gather(rows["customer"]))

    def sure_ids(self, undated_share: float) -> pl.Series:
        """The customers of whom it can be told whether they left."""
        in_doubt = self.outcome_in_doubt(undated_share).copy()
        if name := self._definition.closed_table:
            in_doubt[self._tables[name].filter("in_doubt")["customer"].to_numpy()] = True
        return self.ids.filter(~in_doubt)

    def outcome_in_doubt(self, undated_share: float) -> Flags:
        """For each customer, whether rows with no date could be what makes them seem inactive.

        That is so where they have far more such rows than the table's share would give them.
        """
        if not (name := self._definition.left.inactive):
            return np.zeros(len(self.ids), bool)
        rows = np.bincount(self._tables[name]["customer"], minlength=len(self.ids))
        due = undated_share * (rows + self._undated_rows)
        return np.asarray(self._undated_rows > due + 5 * np.sqrt(due))

    def absences(self, seen: Observations, left: Flags) -> pl.DataFrame:
        """By dated table, cut-off and outcome: the `rows`, and those with `none` in that table.

        New customers are left out, since it is ordinary for them to have none yet.
        """
        is_settled = self._since[seen.customers] < seen.days - _SETTLING_DAYS
        seen, left, frames = seen[is_settled], left[is_settled], []
        for name in self._definition.dated:
            none = np.bincount(self._tables[name]["customer"], minlength=len(self.ids)) == 0
            columns = {"day": seen.days, "left": left, "none": none[seen.customers]}
            sums = pl.DataFrame(columns).group_by("day", "left").agg(pl.sum("none"), rows=pl.len())
            frames.append(sums.with_columns(table=pl.lit(name)))
        return pl.concat(frames)

    def table(
        self,
        seen: Observations,
        features: Sequence[Feature],
        coverages: Mapping[str, Coverage],
        left: Flags | None = None,
    ) -> pl.DataFrame:
        """A row for each sighting: the id, the cut-off, the features and, if given, who left."""
        columns = {
            ID_KEY: self.ids.gather(seen.customers),
            CUT_OFF: pl.Series(seen.days).cast(pl.Date),
        }
        for name in self._tables:
            compute = self._statistics(name, seen, coverages)
            for feature in (one for one in features if one.table == name):
                columns[feature.name] = _as_column(compute(feature))
        names = ID_KEY, CUT_OFF, *(feature.name for feature in features)
        ordered = pl.DataFrame({name: columns[name] for name in names})
        return ordered if left is None else ordered.with_columns(pl.Series(LEFT, left, pl.Int8))

    def _statistics(
        self, name: str, seen: Observations, coverages: Mapping[str, Coverage]
    ) -> Callable[[Feature], np.ndarray | pl.Series]:
        table, rows = self._definition.tables[name], self._tables[name]
        if not table.time:
            return Holdings(rows, seen.customers, seen.days)
        coverage, days = coverages[name], seen.days - table.lag_days
        # A table that stops a few days short is seen from its own end.
        days = np.where(days > coverage.end + coverage.quiet, coverage.end, days)
        if table.kind == "states":
            return States(rows, seen.customers, days, of_accounts=table.adds_accounts)
        return Events(rows, seen.customers, days, self._since[seen.customers], coverage)

    def _in_order(self, name: str, rows: pl.DataFrame) -> pl.DataFrame:
        counts, table = self.counts[name], self._definition.tables[name]
        if name == self._definition.left.inactive:
            undated = rows.filter(pl.col("day").is_null(), "active")["customer"]
            self._undated_rows = np.bincount(undated, minlength=len(self.ids))
        rows = rows.drop_nulls("day")
        # A joint account's row is there once for each holder.
        is_new = (rows["fingerprint"] + rows["customer"]).is_first_distinct()
        counts[REPEATED] = len(rows) - int(is_new.sum())
        rows = rows.drop("fingerprint").filter(is_new)
        when = moments(rows["customer"].to_numpy(), rows["day"].to_numpy())
        rows = rows.with_columns(moment=when)
        order = rows.select(pl.arg_sort_by("moment", maintain_order=True)).to_series()
        rows = rows[order]
        follows = rows["customer"].diff() == 0
        counts[UNSORTED] = int((follows & (order < order.shift())).sum())
        if table.kind == "states":
            counts[SAME_DAY] = int((rows["moment"].diff() == 0).sum())
        if table.adds_accounts:
            # Accounts that take turns, and never share a day, have no day with a customer's total.
            turns = (pl.col("account") != pl.col("account").shift()).sum()
            apart = (turns > pl.col("account").n_unique()) & pl.col("day").is_unique().all()
            counts[OUT_OF_STEP] = int(rows.group_by("customer").agg(apart=apart)["apart"].sum())
        return rows

    def _first_days(self, undated: Mapping[str, pl.DataFrame]) -> Days:
        """The day on which each customer opened or, failing that, was first seen."""

        def earliest(frames: list[pl.DataFrame], name: str) -> Days:
            days = np.full(len(self.ids), NEVER)
            for rows in frames:
                first = rows.group_by("customer").agg(pl.col(name).min()).drop_nulls()
                places = first["customer"].to_numpy()
                days[places] = np.minimum(days[places], first[name].to_numpy())
            return days

        return np.minimum(
            earliest([*undated.values()], "opened"), earliest([*self._tables.values()], "day")
        )

    def _with_starts(self, name: str, rows: pl.DataFrame) -> pl.DataFrame:
        distinct = rows.unique()
        self.counts[name][REPEATED] = len(rows) - len(distinct)
        if not self._definition.tables[name].account:
            self.counts[name][SAME_DAY] = len(distinct) - distinct["customer"].n_unique()
        since = pl.Series(self._since[distinct["customer"].to_numpy()])
        rows = distinct.with_columns(start=distinct["opened"].cast(pl.Int64).fill_null(since))
        return rows.sort("customer", "start", *(name for name in rows.columns if " " in name))

    def _is_open(self, customers: Rows, days: Days) -> Flags:
        is_open: Flags = days <= self._last_days[customers]
        if not (roster := self._definition.roster):
            return is_open & (self._since[customers] < days)
        rows = self._tables[roster]
        # Whoever has a closing date that cannot be read is neither a leaver nor a stayer.
        rows = rows.filter(~pl.col("in_doubt").any().over("customer"))
        return is_open & (held(*spells(rows), moments(customers, days)) > 0)

    @cached_property
    def _last_days(self) -> Days:
        """From a list of closings. One who has a date that cannot be read was never open."""
        days = np.full(len(self.ids), NEVER)
        if name := self._definition.closings:
            day = pl.when("in_doubt").then(-NEVER).otherwise(pl.col("closed").fill_null(NEVER))
            last = self._tables[name].group_by("customer").agg(day=day.max())
            days[last["customer"].to_numpy()] = last["day"].to_numpy()
        return days

    def _is_active(self, customers: Rows, starts: Days, ends: Days) -> Flags:
        rows = self._tables[self._definition.left.inactive or ""]
        active = rows["moment"].filter(rows["active"]).to_numpy()
        first, last = (active.searchsorted(moments(customers, days)) for days in (starts, ends))
        return np.asarray(last > first)

    def _horizon_from(self, days: Days, cut_offs: Sequence[int], times: int) -> Days:
        moved = [self._definition.horizon_length.after(day, times) for day in cut_offs]
        return np.array(moved, np.int64)[np.searchsorted(cut_offs, days)]


def _as_column(values: np.ndarray | pl.Series) -> pl.Series:
    """Numbers are rounded, so that they survive being written as text and sent back."""
    if isinstance(values, pl.Series) and values.dtype == pl.String:
        return values
    return pl.Series(np.round(np.asarray(values, float), _DIGITS) + 0.0, nan_to_null=True)
