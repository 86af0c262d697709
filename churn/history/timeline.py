"""Looks back over many customers' rows at once, from any number of moments.

A moment is a customer and a day in one number. Rows sorted by their moments make each window a
slice, maxima by bisection, so the cost is that of the rows plus that of the moments.
"""

from functools import cached_property

import numpy as np

from churn.days import Days
from churn.records.schema import Floats, Rows

# The step between customers' moments. It is wider than all days and windows, so that no window
# reaches another customer.
_CUSTOMER = 2**20
# A window of this many days holds all of a customer's rows, and none of another's.
ALL_DAYS = _CUSTOMER // 4
# Amounts are summed as whole numbers of this fraction of 1.
UNITS = 10_000


def moments(customers: Rows, days: Days | int) -> Days:
    """The moment of each customer and day."""
    return customers.astype(np.int64) * _CUSTOMER + days


def running_total(amounts: Floats) -> Days:
    """Cumulative sums in whole `UNITS`, so that a difference is exact whatever lies before it."""
    totals = np.zeros(len(amounts) + 1, np.int64)
    np.cumsum(np.rint(np.nan_to_num(amounts) * UNITS).astype(np.int64), out=totals[1:])
    return totals


class Timeline:
    """The sorted moments of some `rows`, seen from the moments `now`.

    A window is the `days` before a moment, or those before the last `skip`. It ends the day before.
    """

    def __init__(self, rows: Days, now: Days) -> None:
        self.rows, self.now = rows, now
        self._places: dict[int, Rows] = {}

    def place(self, days: int = 0) -> Rows:
        """Where the rows begin that are at most so many days old."""
        if days not in self._places:
            self._places[days] = self.rows.searchsorted(self.now - days)
        return self._places[days]

    @property
    def has_rows(self) -> np.ndarray:
        return self.count(ALL_DAYS) > 0

    @cached_property
    def day_starts(self) -> Rows:
        """The first row of each customer's day."""
        return np.flatnonzero(np.diff(self.rows, prepend=self.rows[:1] - 1))

    @cached_property
    def by_day(self) -> Timeline:
        """One row for each day on which a customer has any."""
        return Timeline(self.rows[self.day_starts], self.now)

    def count(self, days: int, skip: int = 0) -> Rows:
        return self.place(skip) - self.place(skip + days)

    def total(self, running: Days, days: int, skip: int = 0) -> Floats:
        return (running[self.place(skip)] - running[self.place(skip + days)]) / UNITS

    def at(self, values: np.ndarray, places: Rows) -> np.ndarray:
        """The values at these places. Beyond either end it is any value, for the caller to mask."""
        return values.take(places, mode="clip") if len(values) else np.zeros(len(places), int)

    def age(self, days: int, nth: int = 1) -> Days:
        """Days since the nth last row, or `days` if the window has no such row."""
        return np.where(
            self.count(days) >= nth, self.now - self.at(self.rows, self.place() - nth), days
        )

    def age_of_first(self, days: int) -> Days:
        return np.where(self.count(days) > 0, self.now - self.at(self.rows, self.place(days)), days)

    def latest(self, values: np.ndarray) -> Floats:
        return np.where(self.has_rows, self.at(values, self.place() - 1), np.nan)

    def largest(self, values: np.ndarray, days: int, drop_first: bool = False) -> Floats:
        """The largest value in each window, or NaN if it has none."""
        starts, ends = self.place(days) + drop_first, self.place()
        if not len(starts):
            return np.empty(0)
        padded = np.r_[values, np.nan, np.nan]
        maxima = np.fmax.reduceat(padded, np.column_stack([starts, ends]).ravel())[::2]
        return np.where(starts < ends, maxima, np.nan)

    def fading(self, days: int) -> Floats:
        """A weighted count, in which yesterday's row is 1 and older ones fall evenly to 0."""
        running = np.r_[0, self.rows.cumsum()]
        moments_in_all = running[self.place()] - running[self.place(days)]
        weights: Floats = (moments_in_all - self.count(days) * (self.now - days - 1)) / days
        return weights


def held(starts: Days, ends: Days, now: Days, amounts: Floats | None = None) -> Floats:
    """The number or the total amount of the spells that started before `now`, and go on."""

    def before(marks: Days) -> Days:
        if amounts is None:
            return np.sort(marks).searchsorted(now) * UNITS
        order = marks.argsort()
        return running_total(amounts[order])[marks[order].searchsorted(now)]

    return (before(starts) - before(ends)) / UNITS
