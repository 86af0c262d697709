"""What every request gets, however it arrives: an id, a count and a line in the log."""

import itertools
import re
import secrets
from time import perf_counter

from starlette.responses import Response

from app.http.access import Headers
from app.http.errors import EXPECTED, error_response
from app.serving.runtime import Runtime
from app.telemetry import logs

_CALLERS_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")
_own_ids = map(f"{secrets.token_hex(6)}-%d".__mod__, itertools.count(1))


class RequestContext:
    __slots__ = ("_started", "id", "path", "runtime")

    def __init__(self, runtime: Runtime, path: str, headers: Headers) -> None:
        self._started, self.runtime, self.path = perf_counter(), runtime, path
        theirs = headers.get(b"x-request-id")
        self.id = theirs.decode() if theirs and _CALLERS_ID.fullmatch(theirs) else next(_own_ids)

    def failure(self, error: Exception) -> Response:
        if not isinstance(error, EXPECTED):
            logs.log_failure(error, request_id=self.id)
        return error_response(error, self.path)

    def end(self, method: str, route: str, status: int, *, fast: bool = False) -> None:
        """`route` is one of the service's own templates, never the caller's text."""
        seconds = perf_counter() - self._started
        self.runtime.traffic.add(route, status, seconds)
        logs.log_request(self.id, method, route, status, seconds, fast)
