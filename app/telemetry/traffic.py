"""Counts and times requests by route and status."""

from bisect import bisect_left
from collections.abc import Sequence

from app.telemetry.counters import Counters, SharedFolder

OTHER = "other"
STATUSES = (200, 304, 400, 401, 403, 404, 405, 408, 413, 415, 422, 431, 500, 503)
SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0)

_COLUMNS = {status: column for column, status in enumerate(STATUSES)}


class Traffic:
    """A route's row holds its statuses, then its durations by bucket, then their sum in µs."""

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
