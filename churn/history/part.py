"""All the rows of some customers: who was a customer at a cut-off, their features, and who left.

A customer's figures depend on that customer's rows alone. So this one class serves a history of
any size, a part at a time, on one machine or on Spark.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from churn.days import Days, as_day
from churn.departures import ALWAYS, Departures, KnownDays, Span
from churn.history.catalogue import CUT_OFF, LEFT
from churn.history.coverage import Coverage
from churn.history.dates import NEVER
from churn.history.definition import Definition
from churn.history.features import Feature
from churn.history.statistics import Events, Holdings, States, spells
from churn.history.timeline import held, moments
from churn.records.ids import ID_KEY
from churn.records.schema import Flags, Rows

# The keys of `Part.counts`.
REPEATED = "repeated"
UNSORTED = "unsorted"
SAME_DAY = "same day"
OUT_OF_STEP = "out of step"

# Features are rounded to ten-thousandths, which is the precision of their sums.
_DIGITS = 4
# A customer is new for two months, in which a monthly table may well have no row for them.
_SETTLING_DAYS = 62
# A customer's undated rows are no accident if they are this many standard deviations more than the
# table's share would give. It is high because every customer is tested.
_UNDATED_DEVIATIONS = 5
_SHORTEST_MONTH = 28


@dataclass(frozen=True)
class Observations:
    """Customers of a part, each observed at a cut-off."""

    customers: Rows
    days: Days

    def __getitem__(self, chosen: Flags) -> Observations:
        return Observations(self.customers[chosen], self.days[chosen])

    def __len__(self) -> int:
        return len(self.days)


class Part:
    """The rows that some customers have in every table of a history.

    Attributes:
        ids: The customers' ids, sorted. Inside a part, a customer is their position here.
        ids_by_table: For each table, the ids that it has.
        counts: For each table, how many of its rows were repeated, unsorted and the like.
    """

    def __init__(self, definition: Definition, tables: Mapping[str, pl.DataFrame]) -> None:
        self._definition = definition
        self.ids_by_table = {name: rows["id"].unique() for name, rows in tables.items()}
        listed = (
            [self.ids_by_table[definition.roster]]
            if definition.roster
            else self.ids_by_table.values()
        )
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
        """The customers at each cut-off: those open then, and active in the horizon before it."""
        customers = np.repeat(np.arange(len(self.ids)), len(cut_offs))
        everyone = Observations(customers, np.tile(np.array(cut_offs, np.int64), len(self.ids)))
        present = everyone[self._is_open(customers, everyone.days)]
        if self._definition.left.inactive:
            earlier = [self._definition.horizon_length.before(day) for day in cut_offs]
            starts = np.array(earlier, np.int64)[np.searchsorted(cut_offs, present.days)]
            present = present[self._is_active(present.customers, starts, present.days)]
        return present

    def left(self, seen: Observations, cut_offs: Sequence[int]) -> Flags:
        """Whether each customer left within the horizon from their cut-off.

        The calendar offers only cut-offs whose whole horizon is known, so no hole matters here.
        """
        horizon = self._definition.horizon_length
        until = horizon.after(max(cut_offs, default=0))
        leavers = self._leavers(until, {}).rename({"customer": "id"})
        departures = Departures(leavers, KnownDays([Span(ALWAYS, until)]))
        customers = pl.Series(seen.customers).cast(leavers["id"].dtype)
        return departures.label(customers, seen.days, horizon)["left"].to_numpy()

    def departures(self, until: date, coverages: Mapping[str, Coverage]) -> pl.DataFrame:
        """Those who left before `until`, as `Departures.leavers`, with one row per id and day."""
        # Of two ways of leaving on one day, the longer absence holds.
        longest_first = self._leavers(as_day(until), coverages).sort("back_on", descending=True)
        rows = longest_first.unique(["customer", "day"], keep="first")
        return rows.select("day", "back_on").insert_column(0, self.ids.gather(rows["customer"]))

    def _leavers(self, until: int, coverages: Mapping[str, Coverage]) -> pl.DataFrame:
        """Each `customer`, `day` of leaving and `back_on`, by every defined way of leaving."""
        ways = []
        if name := self._definition.closed_table:
            ways.append(self._closings(name))
        if name := self._definition.left.inactive:
            ways.append(self._silences(name, coverages[name].holes if name in coverages else ()))
        return pl.concat(ways, how="diagonal").filter(pl.col("day") < until)

    def _closings(self, name: str) -> pl.DataFrame:
        """A customer leaves on closing their last account, and is back on opening another."""

        def is_open_after(rows: pl.DataFrame, column: str) -> Flags:
            return self._is_open(rows["customer"].to_numpy(), rows[column].to_numpy() + 1)

        closings = self._tables[name].select("customer", day=pl.col("closed").cast(pl.Int64))
        closings = closings.drop_nulls().unique()
        closings = closings.filter(~is_open_after(closings, "day"))
        openings = self._tables[self._definition.roster or name].select("customer", back_on="start")
        reopenings = closings.join(openings, "customer").filter(pl.col("back_on") > pl.col("day"))
        # Joining an account that has closed already is no return.
        reopenings = reopenings.filter(is_open_after(reopenings, "back_on"))
        returns = reopenings.group_by("customer", "day").min()
        return closings.join(returns, ["customer", "day"], "left")

    def _silences(self, name: str, holes: Sequence[tuple[int, int]]) -> pl.DataFrame:
        """A customer leaves on a silent horizon's last day, and is back with their next row."""
        horizon, customer, day = self._definition.horizon_length, pl.col("customer"), pl.col("day")
        activity = self._tables[name].select("customer", "day", "active").filter("active")
        gaps = activity.select(
            "customer",
            silent_from=day + 1,
            back_on=pl.when(customer.shift(-1) == customer).then(day.shift(-1)),
        )
        # Nearly all gaps are too short to be worth the arithmetic of calendar months.
        shortest_horizon = horizon.days + _SHORTEST_MONTH * horizon.months
        is_long = pl.col("back_on") - pl.col("silent_from") >= shortest_horizon
        gaps = gaps.filter(is_long.fill_null(True)).cast({"back_on": pl.Int64})
        silent_from = gaps["silent_from"].to_numpy().astype(np.int64)
        for start, end in holes:  # Days that are missing from the table are not a silence.
            meets_hole = (silent_from < end) & (horizon.after_each(silent_from) > start)
            silent_from = np.where(meets_hole, end, silent_from)
        gaps = gaps.with_columns(silent_from=silent_from, day=horizon.after_each(silent_from) - 1)
        return gaps.filter((day < pl.col("back_on")).fill_null(True))

    def sure_ids(self, undated_share: float) -> pl.Series:
        """The ids of the customers whose outcome no unreadable date puts in doubt."""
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
        expected = undated_share * (rows + self._undated_rows)
        return np.asarray(self._undated_rows > expected + _UNDATED_DEVIATIONS * np.sqrt(expected))

    def absences(self, seen: Observations, left: Flags) -> pl.DataFrame:
        """Counts the observations (`rows`) and those whose customer a dated table lacks (`none`).

        There is a count for each table, cut-off and outcome. New customers are left out, since it
        is ordinary for them to have no rows yet.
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
        """A row for each observation: the id, the cut-off, the features and, if given, who left."""
        columns = {
            ID_KEY: self.ids.gather(seen.customers),
            CUT_OFF: pl.Series(seen.days).cast(pl.Date),
        }
        for name in self._tables:
            compute = self._statistics(name, seen, coverages)
            for feature in features:
                if feature.table == name:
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
        """A dated table's distinct rows, sorted by customer and day. Counts its faults too."""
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
        """An undated table's distinct rows, each with the day of its `start`."""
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
        """Each customer's last open day, where the closing dates are in a table of their own.

        A customer with a date that cannot be read counts as never having been open.
        """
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


def _as_column(values: np.ndarray | pl.Series) -> pl.Series:
    """A feature as a column. Numbers are rounded, so that they survive being written as text."""
    if isinstance(values, pl.Series) and values.dtype == pl.String:
        return values
    return pl.Series(np.round(np.asarray(values, float), _DIGITS) + 0.0, nan_to_null=True)
