"""Counts and times requests by route and status."""

from bisect import bisect_left
from collections.abc import Sequence

from app.telemetry.counters import Counters, SharedFolder

# The label for a request that matches no route.
OTHER = "other"
# Any status that is not listed is counted as 400.
STATUSES = (200, 304, 400, 401, 403, 404, 405, 408, 413, 415, 422, 431, 500, 503)
# The upper bounds of the buckets of durations, from a single record's to a large file's.
SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0)

_COLUMNS = {status: column for column, status in enumerate(STATUSES)}


class Traffic:
    """The counters of requests, with one row for each route.

    A row has a count for each status, then one for each bucket of durations and one for longer
    ones, and then the sum of the durations in microseconds.
    """

    def __init__(self, folder: SharedFolder | None, routes: Sequence[str]) -> None:
        self.routes = [*routes, OTHER]
        shape = len(self.routes), len(STATUSES) + len(SECONDS) + 2
        self.counters = Counters(folder, "traffic", shape)
        # Adding to a memoryview is quicker than NumPy's indexing.
        self._rows = {
            route: row.data for route, row in zip(self.routes, self.counters.own, strict=True)
        }

    def add(self, route: str, status: int, seconds: float) -> None:
        row = self._rows[route]
        row[_COLUMNS.get(status, _COLUMNS[400])] += 1
        row[len(STATUSES) + bisect_left(SECONDS, seconds)] += 1
        row[-1] += int(seconds * 1e6)
