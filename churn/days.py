"""Days, durations and the clock.

A day is a `date`, and the clock is UTC. Text becomes a `date` or a `Duration` where it enters. In
columns of NumPy or Polars, and in arithmetic beside them, a day is its number counted from 1970.
"""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from churn.errors import InputError
from churn.phrases import counted

Days = NDArray[np.int64]

# Monthly data are younger than this, even when they come late.
STALE_DAYS = 45
MOST_CUT_OFFS = 60

_EPOCH = date(1970, 1, 1)
_DURATION = re.compile(r"\s*([0-9]{1,4})[ -]*(day|week|month|year)s?\s*", re.IGNORECASE)
_UNITS = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "year": (0, 12)}
_LONGEST_YEARS = 30


def now() -> datetime:
    """The present moment in UTC. Nothing else in churn reads the calendar's clock."""
    return datetime.now(UTC)


def today() -> date:
    """The present day in UTC."""
    return now().date()


def as_day(when: date) -> int:
    return when.toordinal() - _EPOCH.toordinal()


def as_date(day: int | np.integer) -> date:
    return _EPOCH + timedelta(int(day))


def read_day(when: date | str | None, parameter: str) -> date | None:
    try:
        given = date.fromisoformat(when) if isinstance(when, str) else when
    except ValueError:
        given = date.min
    if isinstance(given, datetime):
        given = given.date()
    if given is not None and not (isinstance(given, date) and 1900 < given.year < 2200):
        raise InputError(advice=f"{{{parameter}}} takes a date, written as in 2026-03-31")
    return given


@dataclass(frozen=True)
class Duration:
    """Some days, or some calendar months."""

    days: int = 0
    months: int = 0

    @staticmethod
    def parse(text: str | None) -> Duration | None:
        """None unless the text is like `90 days` or `1 year`."""
        if not (found := _DURATION.fullmatch(text or "")):
            return None
        duration = Duration(*(int(found[1]) * each for each in _UNITS[found[2].lower()]))
        return duration if duration.about <= 366 * _LONGEST_YEARS else None

    def __str__(self) -> str:
        years, months = divmod(self.months, 12)
        if months:
            return counted(self.months, "month")
        return (
            counted(years, "year") if years else f"{self.days} day{'s' if self.days != 1 else ''}"
        )

    @property
    def about(self) -> int:
        """Its usual length in days."""
        return self.days + round(self.months * 365 / 12)

    def after[Day: (date, int)](self, day: Day, times: int = 1) -> Day:
        """The day that is this much later. A month after 31 January is the last of February."""
        if not isinstance(day, date):
            return as_day(self.after(as_date(day), times))
        year, month = divmod(day.year * 12 + day.month - 1 + self.months * times, 12)
        moved = date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
        return moved + timedelta(self.days * times)

    def before[Day: (date, int)](self, day: Day, times: int = 1) -> Day:
        return self.after(day, -times)

    def after_each(self, days: Days) -> Days:
        distinct, places = np.unique(days, return_inverse=True)
        return np.array([self.after(day) for day in distinct.tolist()], np.int64)[places]


def read_length(text: str, parameter: str, example: str = "90 days") -> Duration:
    """A length of at least a day, as a user gave it for `parameter`."""
    if not (length := Duration.parse(text)) or not length.about:
        units = "days, weeks, months or years"
        raise InputError(advice=f'{{{parameter}}} takes {units}, as in "{example}"')
    return length


def periods(days: Days) -> Days:
    """Each row's cut-off: its day or, where days are too many, the first of its month."""
    if len(np.unique(days)) <= MOST_CUT_OFFS:
        return days
    return days.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(np.int64)


def in_words(days: int) -> str:
    """A window's length as people say it: 180 days are 6 months."""
    if days % 365 == 0:
        return "12 months" if days == 365 else f"{days // 365} years"
    if days > 7 and days % 7 == 0:
        return f"{days // 7} weeks"
    return f"{days // 30} months" if days > 30 and days % 30 == 0 else f"{days} days"
