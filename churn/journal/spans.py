"""The days for which the journal knows everyone who left."""

from collections.abc import Iterator
from datetime import date
from math import inf

import sqlalchemy as sql

from churn.days import Duration, as_day
from churn.journal.schema import outcome_spans

# Outcomes with no dates judge a horizon if they are of a day within this share of it from its end.
_NEAR = 0.1


class Spans:
    def __init__(self, connection: sql.Connection) -> None:
        rows = connection.execute(outcome_spans.select().order_by("since")).all()
        self.known_before: date | None = max((row.until for row in rows), default=None)
        spans = [(as_day(row.since), as_day(row.until), row.dated) for row in rows]
        self._dated = list(_merged([(since, until) for since, until, dated in spans if dated]))
        self._undated = [(since, until) for since, until, dated in spans if not dated]

    def end_of(self, day: int, horizon: Duration) -> int | None:
        """The day before which to count leavers, or None if not all of them are known."""
        end = horizon.after(day)
        if any(since <= day and end <= until for since, until in self._dated):
            return end
        if not self.known_before or end > as_day(self.known_before):
            return None
        near = [(abs(until - end), until) for since, until in self._undated if since <= day < until]
        distance, until = min(near, default=(inf, None))
        return until if distance <= max(_NEAR * horizon.about, 3) else None

    def end_of_campaign(self, started: date, ends: date) -> int | None:
        return self.end_of(as_day(started), Duration(days=(ends - started).days))


def _merged(spans: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Spans, in order of their start, with those that touch as one."""
    while spans:
        (since, until), *spans = spans
        while spans and spans[0][0] <= until:
            until = max(until, spans.pop(0)[1])
        yield since, until
