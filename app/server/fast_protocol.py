"""Answers small scoring requests inside uvicorn's HTTP protocol, before FastAPI sees them.

ASGI's task, timer and messages cost several times what scoring one customer does. So a POST to a
scoring route that is under 0.5 MB and arrives within 0.1 s goes straight to the function that its
FastAPI route calls. Every other request is handed over to uvicorn as bytes, and so is one whose
work turns out to be heavy.

This is the service's hottest code, where even one more function call shows.
"""

import asyncio
import re
from functools import lru_cache, partial
from math import inf

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from starlette.datastructures import QueryParams
from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from app.http.access import Headers
from app.http.limits import LIGHT_BODY, LONGEST_HEAD
from app.routes import inference, predict
from app.routes.dependencies import ask_of
from app.server.guarded_protocol import GuardedProtocol
from app.server.request_context import RequestContext
from app.serving.batcher import Ask
from app.serving.cost import HeavyWorkError
from churn.errors import InputError

_ANSWERS = {
    "/predict": predict.answer_one,
    "/predict/batch": predict.answer_many,
    inference.INFER: inference.answer_plain,
}
_FIRST_LINE = re.compile(r"POST ([^? ]+)(?:\?([!\"$-~]*))? HTTP/1\.1")
# A scoring route's first line is far shorter than this, so the search for its end stops here.
_LONGEST_LINE = 256
# A request with any of these headers goes to uvicorn.
_UNUSUAL_HEADERS = {b"expect", b"content-encoding", b"upgrade"}
# A body that takes longer goes to uvicorn, where the limits on time and memory apply.
_BODY_WAIT_SECONDS = 0.1


@lru_cache(maxsize=64)
def _target_of(line: bytes) -> tuple[str, Ask] | None:
    """The route and query of a request's first line, or None unless it is a plain scoring POST."""
    match = _FIRST_LINE.fullmatch(line.decode("latin-1"))
    if not match or match[1] not in _ANSWERS:
        return None
    try:
        return match[1], ask_of(QueryParams(match[2] or ""))
    except InputError:
        return None


@lru_cache(maxsize=16)
def _has_other_charset(content_type: bytes) -> bool:
    return b"charset" in content_type.lower() and not content_type.lower().endswith(b"=utf-8")


class _Reader:
    """Collects one request at a time. Its callbacks are built-ins, so parsing runs no Python."""

    def __init__(self) -> None:
        self.headers: Headers = {}
        self.body: list[bytes] = []
        # The parser adds False when a request begins, and True when it ends.
        self.marks: list[bool] = []
        self.on_header, self.on_body = self.headers.__setitem__, self.body.append
        self.on_message_begin = partial(self.marks.append, False)
        self.on_message_complete = partial(self.marks.append, True)


class FastProtocol(GuardedProtocol):
    """One connection, whose small scoring requests are answered without ASGI."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._scope = {"client": self.client, "server": self.server, "method": "POST"}
        # Uvicorn's default headers, and the same as lines of a reply.
        self._defaults: list[tuple[bytes, bytes]] | None = None
        self._default_lines = b""
        # The request that is arriving: its route and query, its bytes so far, and their length.
        self._target: tuple[str, Ask] | None = None
        self._arrived: list[bytes] = []
        self._size = 0
        # Bytes of later requests, which are held until this one has its reply.
        self._held = b""
        self._is_stopping = False
        # The request that has been read in full, but not yet answered.
        self._unanswered: RequestContext | None = None
        self._body_timer: asyncio.TimerHandle | None = None
        self._new_reader()

    def data_received(self, data: bytes) -> None:  # type: ignore[override]
        """Takes bytes from the event loop, which never gives the views that uvicorn allows."""
        if not self._arrived:
            if self._unanswered:  # Pipelined requests are answered in order.
                self._runtime.batcher.flush()
            if self._unanswered:  # Its reply waits for the journal.
                self._held += data
                self.flow.pause_reading()
                return
            self._target = _target_of(data[: max(data.find(b"\r\n", 0, _LONGEST_LINE), 0)])
            # Uvicorn may have a request in hand, or want to close the connection.
            in_hand = self._is_reading or (self.cycle is not None and self._is_answering)
            closing = self._is_refused or self.deadline != inf
            if not self._target or in_hand or closing or self.flow.write_paused:
                super().data_received(data)
                return
            if self.cycle is not None:  # Only then may uvicorn's idle timer be running.
                self._unset_keepalive_if_required()
            self._requests += 1
        self._arrived.append(data)
        try:
            self._feed(data)
        except HttpParserError, HttpParserUpgrade:
            self._hand_over()
            return
        reader = self._reader
        headers = {name.lower(): value.rstrip() for name, value in reader.headers.items()}
        size = self._size = self._size + len(data)
        if (
            len(reader.marks) > 2  # A second request came in the same bytes.
            or size > LIGHT_BODY
            or (size > LONGEST_HEAD and size - sum(map(len, reader.body)) > LONGEST_HEAD)
            or _has_other_charset(headers.get(b"content-type", b""))
            or not _UNUSUAL_HEADERS.isdisjoint(headers)
            or (b"connection" in headers and b"close" in headers[b"connection"].lower())
        ):
            self._hand_over()
        elif reader.marks[-1]:  # The request is complete.
            self._answer(headers, b"".join(reader.body))
        elif int(headers.get(b"content-length", 0)) > LIGHT_BODY:
            self._hand_over()
        elif not self._body_timer:
            self._body_timer = self.loop.call_later(_BODY_WAIT_SECONDS, self._hand_over)

    def _answer(self, headers: Headers, body: bytes) -> None:
        """Checks the key, and calls the route's function, which delivers its reply now or later."""
        assert self._target
        runtime, (path, ask) = self._runtime, self._target
        self._unanswered = RequestContext(runtime, path, headers)
        try:
            runtime.access.check(self._scope, path, headers)
            _ANSWERS[path](runtime, headers, body, ask, self._deliver)
        except HeavyWorkError:
            self._unanswered = None
            self._hand_over()
            return
        except Exception as error:
            self._deliver(error)
        self._reset_request()

    def _deliver(self, outcome: Response | Exception) -> None:
        """Writes the reply, and then goes on to any request that was held behind it."""
        context, self._unanswered = self._unanswered, None
        assert context
        reply = context.failure(outcome) if isinstance(outcome, Exception) else outcome
        if not self.transport.is_closing():
            if self._defaults is not self.server_state.default_headers:  # They change each second.
                self._defaults = self.server_state.default_headers
                self._default_lines = b"".join(b"%b: %b\r\n" % pair for pair in self._defaults)
            status = STATUS_LINE[reply.status_code]
            own_lines = map(b": ".join, reply.raw_headers)
            head = status, self._default_lines, b"\r\n".join(own_lines), context.id.encode()
            self.transport.write(b"%b%b%b\r\nx-request-id: %b\r\n\r\n" % head + reply.body)
        context.end("POST", context.path, reply.status_code, fast=True)
        if self._is_stopping:
            super().shutdown()
        elif self._held and not self.transport.is_closing():
            held, self._held = self._held, b""
            self.flow.resume_reading()
            self.data_received(held)

    def _hand_over(self) -> None:
        """Gives uvicorn all the bytes of the current request, to parse from the start."""
        data = b"".join(self._arrived)
        self._reset_request()
        self._new_reader()
        super().data_received(data)

    def _new_reader(self) -> None:
        self._reader = _Reader()
        self._feed = HttpRequestParser(self._reader).feed_data

    def _reset_request(self) -> None:
        self._arrived.clear()
        self._size = 0
        self._reader.headers.clear()
        self._reader.body.clear()
        self._reader.marks.clear()
        if self._body_timer:
            self._body_timer.cancel()
            self._body_timer = None

    def shutdown(self) -> None:
        """Closes the connection, once the request in hand has been answered."""
        self._runtime.batcher.flush()
        if self._unanswered:
            self._is_stopping = True
            return
        if self._arrived:
            self._hand_over()
        super().shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        self._reset_request()
        super().connection_lost(exc)
