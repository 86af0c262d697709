"""Finds which days a dated table covers, so that missing data are never read as silence.

This is a guard, and not a guess at what the user means: an export does not say what it lacks.
Its thresholds were chosen by judgement.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from churn.days import Days

# A first day, and the day after the last.
type Stretch = tuple[int, int]

_WEEK = 7

# A day's usual rate of rows is taken from this many days on each side, which outlast a lost month.
_DAYS_AROUND = 90
# A day is busy if it has this share of the usual rate, and a week around it has the second share.
# Both are low, so that weekends count and the stragglers of a lost month do not.
_BUSY_DAY_SHARE = 0.1
_BUSY_WEEK_SHARE = 0.25
# With fewer rows than this on a typical day, the days come by chance and follow no schedule.
_FEWEST_SCHEDULED_ROWS = 3

# A silence is a hole if this many rows were due in it. Chance gives none of 15 once in 3 million.
_ROWS_DUE = 15
# It must also outlast a long holiday, and this many of the table's usual steps.
_LONGEST_HOLIDAY_DAYS = 10
_MOST_STEPS = 1.5
# A silence of two years is a hole however few rows were due.
_LONGEST_SILENCE_DAYS = 730
# The longest ordinary silence is this quantile of those that are no holes, which leaves out freaks.
_ORDINARY_QUANTILE = 0.95
# So small a share of rows beyond a hole, at either end, are slips or were dated ahead.
_STRAY_SHARE = 0.01

# Payments are scheduled up to a quarter ahead, so up to this many last weeks may be a trickle.
_MOST_THIN_WEEKS = 13
# A trickle is sought in the last year, and is at most a third of the weeks there.
_TRICKLE_SEARCH_DAYS = 365
_WEEKS_PER_THIN_WEEK = 3
# The usual week is the median of this many weeks before the trickle.
_USUAL_WEEKS = 26
# A trickle has under this share of the usual rows, and none of its weeks reaches the second share.
_THIN_SHARE = 0.3
_FULL_SHARE = 0.5
# With fewer rows in a usual week, a thin week may be chance.
_FEWEST_WEEKLY_ROWS = 200


@dataclass(frozen=True)
class Coverage:
    """The days that a table covers.

    Attributes:
        start: The first day.
        end: The day after the last.
        holes: The stretches between them whose rows are missing.
        spacing: The usual step between its days: 1 for a ledger, 31 for month-ends.
        quiet: How many days of silence are ordinary at its end.
        quiet_at_first: How many are ordinary at its start.
        strays: How many rows are dated before its start or after its end.
    """

    start: int
    end: int
    holes: tuple[Stretch, ...]
    spacing: int
    quiet: int
    quiet_at_first: int
    strays: int

    @staticmethod
    def of(rows_by_day: Mapping[int, int]) -> Coverage:
        """The coverage of a table that has so many rows on each of these days."""
        days = np.array(sorted(rows_by_day))
        rows = np.array([rows_by_day[day] for day in days.tolist()])
        running = np.r_[0, rows.cumsum()]

        def rows_within(before: int, after: int) -> Days:
            starts = days.searchsorted(days - before)
            ends = days.searchsorted(days + after, "right")
            return np.asarray(running[ends] - running[starts])

        rates = rows_within(_DAYS_AROUND, _DAYS_AROUND) / (2 * _DAYS_AROUND + 1)
        weekly_rows = np.maximum(rows_within(_WEEK - 1, 0), rows_within(0, _WEEK - 1))
        is_busy = rows >= _BUSY_DAY_SHARE * rates
        is_busy &= weekly_rows >= _BUSY_WEEK_SHARE * _WEEK * rates
        is_busy &= days <= _last_full_day(days, rows)
        busy, rates, rows_before = days[is_busy], rates[is_busy], running[:-1][is_busy]

        gaps, spacing = np.diff(busy), 1
        if len(gaps) and np.median(rows[is_busy]) >= _FEWEST_SCHEDULED_ROWS:
            spacing = int(np.quantile(gaps, 0.5, method="lower"))
        rows_due = (gaps - spacing) * np.maximum(rates[:-1], rates[1:])
        is_hole = gaps > max(_MOST_STEPS * spacing, _LONGEST_HOLIDAY_DAYS)
        is_hole &= (rows_due >= _ROWS_DUE) | (gaps > _LONGEST_SILENCE_DAYS)
        holes = np.flatnonzero(is_hole)

        share_before = rows_before[holes + 1] / running[-1]
        first = max(holes[share_before < _STRAY_SHARE] + 1, default=0)
        last = min(holes[share_before > 1 - _STRAY_SHARE], default=len(busy) - 1)
        ordinary = gaps[first:last][~is_hole[first:last]]
        longest_gap = int(np.quantile(ordinary, _ORDINARY_QUANTILE)) if len(ordinary) else 1
        return Coverage(
            start=int(busy[first]) - spacing + 1,
            end=int(busy[last]) + 1,
            holes=tuple(
                (int(busy[at]) + spacing, int(busy[at + 1])) for at in holes if first <= at < last
            ),
            spacing=spacing,
            quiet=max(longest_gap, spacing) - 1 + _silent_by_chance(rates[last]),
            quiet_at_first=_silent_by_chance(rates[first]),
            strays=int(rows[(days < busy[first]) | (days > busy[last])].sum()),
        )

    def hole_in(self, start: int, end: int) -> Stretch | None:
        """The first hole that overlaps the days from `start` to the day before `end`."""
        return next((hole for hole in self.holes if hole[0] < end and start < hole[1]), None)

    def between_holes(self, start: int, end: int) -> list[Stretch]:
        """The stretches from `start` to the day before `end` that have no hole."""
        holes = (hole for hole in self.holes if start < hole[0] and hole[1] < end)
        edges = [start, *(edge for hole in holes for edge in hole), end]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def covered_before(self, days: Days) -> Days:
        """How many of the days before each of these the table covers."""
        covered: Days = np.maximum(days - self.start, 0)
        for start, end in self.holes:
            covered -= np.clip(days - start, 0, end - start)
        return covered


def _last_full_day(days: Days, rows: Days) -> int:
    """The table's last day, not counting a trickle of rows such as scheduled payments."""
    ages = days[-1] - days
    is_recent = ages < _TRICKLE_SEARCH_DAYS
    weeks = np.bincount(ages[is_recent] // _WEEK, rows[is_recent])  # The latest comes first.
    for thin in range(min(_MOST_THIN_WEEKS, len(weeks) // _WEEKS_PER_THIN_WEEK), 1, -1):
        trickle, usual = weeks[:thin], np.median(weeks[thin:][:_USUAL_WEEKS])
        is_thin = trickle.mean() < _THIN_SHARE * usual and trickle.max() < _FULL_SHARE * usual
        if is_thin and usual >= _FEWEST_WEEKLY_ROWS:
            is_full = rows >= _FULL_SHARE * usual / _WEEK
            return int(days[is_full & (ages >= _WEEK * (thin - 1))].max())
    return int(days[-1])


def _silent_by_chance(rate_at_edge: float) -> int:
    """How many days a table could be silent at its start or end: until half a hole's rows are due.

    The rate at an edge is half the true one, since half the days around it lie outside the table.
    """
    return ceil(_ROWS_DUE / 2 / (2 * rate_at_edge)) - 1
