"""Which days a dated table covers, so that missing data are never read as silence."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from churn.days import Days

# A day is busy if it has this share of the rows that days around it have, in a week with this.
_BUSY = 0.1
_BUSY_WEEK = 0.25
_AROUND = 90
# A silence is no chance if this many rows were due in it, and it is longer than a holiday.
_ROWS_DUE = 15
_HOLIDAY = 10
# So few rows beyond a silence, at either end, are slips or were dated ahead.
_STRAY_SHARE = 0.01
# Up to so many weeks at the end are not covered, if they have under this share of the usual.
_MOST_THIN_WEEKS = 13
_THIN = 0.3
_FULL_WEEK = 200


@dataclass(frozen=True)
class Coverage:
    """The table runs from `start` to the day before `end`, but for its `holes`, which end likewise.

    `spacing` is the usual step between its days: 1 for a ledger, 31 for month-ends. A silence of
    up to `quiet` days is ordinary at its end, and of up to `quiet_at_first` at its start.
    """

    start: int
    end: int
    holes: tuple[tuple[int, int], ...]
    spacing: int
    quiet: int
    quiet_at_first: int
    strays: int

    @staticmethod
    def of(rows_by_day: Mapping[int, int]) -> Coverage:
        days = np.array(sorted(rows_by_day))
        rows = np.array([rows_by_day[day] for day in days.tolist()])
        so_far = np.r_[0, rows.cumsum()]

        def rows_within(before: int, after: int) -> Days:
            starts, ends = (
                days.searchsorted(days - before),
                days.searchsorted(days + after, "right"),
            )
            return np.asarray(so_far[ends] - so_far[starts])

        rates = rows_within(_AROUND, _AROUND) / (2 * _AROUND + 1)
        week = np.maximum(rows_within(6, 0), rows_within(0, 6))
        is_busy = (rows >= _BUSY * rates) & (week >= _BUSY_WEEK * 7 * rates)
        is_busy &= days <= _last_full_day(days, rows)
        busy, rates, before = days[is_busy], rates[is_busy], so_far[:-1][is_busy]

        gaps = np.diff(busy)
        spacing = int(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 1
        if np.median(rows[is_busy]) < 3:  # So few rows come by chance, and not by the calendar.
            spacing = 1
        due = (gaps - spacing) * np.maximum(rates[:-1], rates[1:])
        is_hole = (gaps > max(1.5 * spacing, _HOLIDAY)) & ((due >= _ROWS_DUE) | (gaps > 730))
        holes = np.flatnonzero(is_hole)
        share = before[holes + 1] / so_far[-1]
        first = max(holes[share < _STRAY_SHARE] + 1, default=0)
        last = min(holes[share > 1 - _STRAY_SHARE], default=len(busy) - 1)
        ordinary = gaps[first:last][~is_hole[first:last]]
        longest = max(int(np.quantile(ordinary, 0.95)) if len(ordinary) else 1, spacing)
        return Coverage(
            start=int(busy[first]) - spacing + 1,
            end=int(busy[last]) + 1,
            holes=tuple(
                (int(busy[at]) + spacing, int(busy[at + 1])) for at in holes if first <= at < last
            ),
            spacing=spacing,
            quiet=longest - 1 + _by_chance(rates[last]),
            quiet_at_first=_by_chance(rates[first]),
            strays=int(rows[(days < busy[first]) | (days > busy[last])].sum()),
        )

    def hole_in(self, start: int, end: int) -> tuple[int, int] | None:
        return next((hole for hole in self.holes if hole[0] < end and start < hole[1]), None)

    def between_holes(self, start: int, end: int) -> list[tuple[int, int]]:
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
    """The last day, unless the last weeks have only a trickle, as of scheduled payments."""
    ages = days[-1] - days
    weeks = np.bincount(ages[ages < 365] // 7, rows[ages < 365])
    for thin in range(min(_MOST_THIN_WEEKS, len(weeks) // 3), 1, -1):
        usual = np.median(weeks[thin:][:26])
        is_thin = weeks[:thin].mean() < _THIN * usual and weeks[:thin].max() < usual / 2
        if is_thin and usual >= _FULL_WEEK:
            return int(days[(ages >= 7 * (thin - 1)) & (rows >= usual / 14)].max())
    return int(days[-1])


def _by_chance(rate: float) -> int:
    """The days that a table could be silent by chance. At an end, `rate` is half the true one."""
    return ceil(_ROWS_DUE / 2 / (2 * rate)) - 1
