"""Who left and when, and the one rule that says whether a customer left within a horizon.

A table of dates, a table of flags, a history and the journal each yield `Departures`. Training,
backtests, accuracy in use, campaign results, erasure and pruning all label with `Departures.label`.
Days are numbers counted from 1970.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from churn.days import Days, Duration, as_date, as_day

# The start of a span that reaches back without limit.
ALWAYS = as_day(date(1900, 1, 1))

# The reasons why a row has no usable label. They are also keys in the JSON of accuracy in use.
NOT_YET_KNOWN = "outcomes not yet known"
NOT_IN_OUTCOMES = "not in the outcomes"
ALREADY_GONE = "had left already"
REASONS = NOT_YET_KNOWN, NOT_IN_OUTCOMES, ALREADY_GONE

# An export without dates judges a horizon if it was made within this share of the horizon from its
# end, or within this many days. Both were chosen by judgement: exports are seldom made on the day.
_NEAR_SHARE = 0.1
_NEAR_DAYS = 3


class Span(NamedTuple):
    """Everyone who left from `since` to the day before `until` is known.

    If the span is not `dated`, it is known only that they had left by its end.
    """

    since: int
    until: int
    dated: bool = True

    def __str__(self) -> str:
        start = "up" if self.since == ALWAYS else f"from {as_date(self.since)}"
        return f"{start} to {as_date(self.until - 1)}"


class KnownDays:
    """The days for which everyone who left is known.

    Attributes:
        spans: The spans, in order of their start.
        until: The day after the last known day, or None if there is no span.
    """

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = sorted(spans)
        self.until = max((span.until for span in self.spans), default=None)
        self._dated = _merged(span for span in self.spans if span.dated)

    def end_of(self, start: int, horizon: Duration) -> int | None:
        """The day before which a horizon's leavers are counted, or None if some are not known.

        That is the horizon's own end or, without dates, the day of an export that is close to it.
        """
        end = horizon.after(start)
        if any(span.since <= start and end <= span.until for span in self._dated):
            return end
        if self.until is None or end > self.until:
            return None
        tolerance = max(_NEAR_SHARE * horizon.about, _NEAR_DAYS)
        export_days = [
            until
            for since, until, dated in self.spans
            if not dated and since <= start < until and abs(until - end) <= tolerance
        ]
        return min(sorted(export_days), key=lambda day: abs(day - end), default=None)

    def __str__(self) -> str:
        longest_from_each_start = {span.since: span for span in self.spans}
        return " and ".join(map(str, longest_from_each_start.values()))


@dataclass(frozen=True)
class Departures:
    """Who left, when they left and came back, and the days for which all of that is known.

    Attributes:
        leavers: A row for each time that a customer left, with their `id`, the `day` of leaving and
            the day that they were `back_on`, which is null if they have not come back. A source
            that finds silences may add `silent_from`, the first day of the silence.
        known: The days for which `leavers` is complete.
        missing: The `id` of each customer whom the source has lacked `since` some day, if any.
    """

    leavers: pl.DataFrame
    known: KnownDays
    missing: pl.DataFrame | None = field(default=None, kw_only=True)

    def label(self, ids: pl.Series, starts: Days, horizon: Duration) -> pl.DataFrame:
        """Says whether each customer left within the horizon that begins on their day in `starts`.

        A customer has left if they are away when the horizon ends. One who leaves and comes back
        within it has stayed.

        Returns:
            A row for each id, in order. `left` is the label, and `end` is the day after the last
            that was counted. `left_out` is null, or else one of the `REASONS` not to use the label.
        """
        ends = {day: self.known.end_of(day, horizon) for day in pl.Series(starts).unique()}
        start, end = pl.col("start"), pl.col("end")
        rows = pl.DataFrame({"id": ids, "start": starts}).with_row_index("row")
        rows = rows.with_columns(end=start.replace_strict(ends, return_dtype=pl.Int64))

        has_left = _is_away_on(end)
        if "silent_from" in self.leavers.columns:
            # A month from 28 January and a month from 31 January end on the same day, so the day of
            # leaving alone does not show that a silence fills the whole horizon.
            has_left &= (pl.col("silent_from") <= start).fill_null(True)
        departures = rows.join(self.leavers, "id")
        is_gone = _any_by_row(len(rows), departures, _is_away_on(start))
        is_missing = pl.lit(False)
        if self.missing is not None:
            is_missing = _any_by_row(
                len(rows), rows.join(self.missing, "id"), pl.col("since") < end
            )

        reasons = pl.Enum(REASONS)
        left_out = pl.coalesce(
            pl.when(end.is_null()).then(pl.lit(NOT_YET_KNOWN, reasons)),
            pl.when(is_missing).then(pl.lit(NOT_IN_OUTCOMES, reasons)),
            pl.when(is_gone).then(pl.lit(ALREADY_GONE, reasons)),
        )
        left = _any_by_row(len(rows), departures, has_left)
        return rows.select("end", left=left, left_out=left_out)


def _is_away_on(day: pl.Expr) -> pl.Expr:
    """Whether a departure keeps its customer away at the start of this day."""
    return (pl.col("day") < day) & (pl.col("back_on") >= day).fill_null(True)


def _any_by_row(size: int, matches: pl.DataFrame, condition: pl.Expr) -> pl.Expr:
    """For each of `size` rows, whether any of its `matches` meets the condition."""
    flags = np.zeros(size, bool)
    flags[matches.select(pl.col("row").filter(condition)).to_series().to_numpy()] = True
    return pl.lit(pl.Series(flags))


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Joins the spans that touch or overlap. They must come in order of their start."""
    merged: list[Span] = []
    for span in spans:
        if merged and span.since <= merged[-1].until:
            merged[-1] = Span(merged[-1].since, max(merged[-1].until, span.until))
        else:
            merged.append(span)
    return merged
