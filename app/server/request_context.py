"""Gives every request an id, a place in the counters and a line in the log."""

import itertools
import re
import secrets
from time import perf_counter

from starlette.responses import Response

from app.http.access import Headers
from app.http.errors import EXPECTED, error_response
from app.serving.runtime import Runtime
from app.telemetry import logs

# A caller's own id is used only if it is safe to write to the log.
_CALLERS_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")
# Other requests get a random prefix for the process, and a running number.
_own_ids = map(f"{secrets.token_hex(6)}-%d".__mod__, itertools.count(1))


class RequestContext:
    """One request's id and start time, whether the fast protocol or FastAPI answers it."""

    __slots__ = ("_started", "id", "path", "runtime")

    def __init__(self, runtime: Runtime, path: str, headers: Headers) -> None:
        self._started, self.runtime, self.path = perf_counter(), runtime, path
        sent_id = headers.get(b"x-request-id")
        self.id = sent_id.decode() if sent_id and _CALLERS_ID.fullmatch(sent_id) else next(_own_ids)

    def failure(self, error: Exception) -> Response:
        """The reply for an error. An unexpected error is logged too."""
        if not isinstance(error, EXPECTED):
            logs.log_failure(error, request_id=self.id)
        return error_response(error, self.path)

    def end(self, method: str, route: str, status: int, *, fast: bool = False) -> None:
        """Counts and logs the request. `route` must be a template, never the caller's own text."""
        seconds = perf_counter() - self._started
        self.runtime.traffic.add(route, status, seconds)
        logs.log_request(self.id, method, route, status, seconds, fast)
