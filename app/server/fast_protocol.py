"""Answers small scoring requests in uvicorn's HTTP protocol, before FastAPI, for `churn serve`.

ASGI's task, timer and messages cost several times what scoring one customer does. So a POST to a
scoring route that has no query, is under 0.5 MB and arrives within 0.1 s goes straight to the
function that its FastAPI route calls. Uvicorn gets the bytes of every other request.
"""

import asyncio
import re
from functools import partial
from math import inf

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.http.access import Headers
from app.http.limits import LIGHT_BODY
from app.routes import inference, predict
from app.server.request_context import RequestContext
from app.serving.runtime import Runtime

_ANSWERS = {
    "/predict": predict.answer_one,
    "/predict/batch": predict.answer_many,
    inference.INFER: inference.answer_plain,
}
_PATHS = {f"POST {path} HTTP/1.1".encode(): path for path in _ANSWERS}
_UNUSUAL = {b"expect", b"content-encoding"}
_BODY_WAIT_SECONDS = 0.1
# Java's HttpClient offers HTTP/2 with every request, and the parser then drops the body.
_H2C_OFFER = re.compile(rb"\A((?:[^\r\n]+\r\n)+?)upgrade: *h2c\r\n", re.IGNORECASE)
_HEAD = 8_192


class _Reader:
    """Collects one request at a time. Its callbacks are built-ins, so parsing runs no Python."""

    def __init__(self) -> None:
        self.headers: Headers = {}
        self.body: list[bytes] = []
        # Whether the request had ended, at each start and end that the parser met.
        self.marks: list[bool] = []
        self.on_header, self.on_body = self.headers.__setitem__, self.body.append
        self.on_message_begin = partial(self.marks.append, False)
        self.on_message_complete = partial(self.marks.append, True)


class FastProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._runtime: Runtime = self.app.state.runtime
        self._scope = {"client": self.client, "server": self.server, "method": "POST"}
        self._path: str | None = None
        self._arrived: list[bytes] = []
        self._waiting: RequestContext | None = None
        self._uvicorn_is_reading = self._answered = False
        self._body_timer: asyncio.TimerHandle | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._new_reader()

    def data_received(self, data: bytes) -> None:
        if not self._arrived:
            if self._waiting:  # Pipelined requests are answered in order.
                self._runtime.batcher.flush()
            if data.find(b"h2c", 0, _HEAD) > 0 and not self._uvicorn_is_reading:
                data = _H2C_OFFER.sub(rb"\1", data)
            self._path = _PATHS.get(data[:64].partition(b"\r\n")[0])
            if not self._path or self._is_uvicorns() or self.flow.write_paused:
                super().data_received(data)
                return
            self._unset_keepalive_if_required()
        self._arrived.append(data)
        try:
            self._feed(data)
        except (HttpParserError, HttpParserUpgrade):
            self._hand_over()
            return
        reader = self._reader
        headers = {name.lower(): value.rstrip() for name, value in reader.headers.items()}
        if (
            len(reader.marks) > 2
            or sum(map(len, self._arrived)) > LIGHT_BODY
            or not _UNUSUAL.isdisjoint(headers)
            or b"close" in headers.get(b"connection", b"").lower()
        ):
            self._hand_over()
        elif reader.marks[-1]:
            self._answer(headers, b"".join(reader.body))
        elif int(headers.get(b"content-length", 0)) > LIGHT_BODY:
            self._hand_over()
        elif not self._body_timer:
            self._body_timer = self.loop.call_later(_BODY_WAIT_SECONDS, self._hand_over)

    def _answer(self, headers: Headers, body: bytes) -> None:
        runtime, path = self._runtime, self._path
        assert path
        self._forget()
        self._waiting = RequestContext(runtime, path, headers)
        try:
            runtime.access.check(self._scope, path, headers)
            _ANSWERS[path](runtime, headers, body, self._deliver)
        except Exception as error:
            self._deliver(error)

    def _deliver(self, outcome: Response | Exception) -> None:
        context, self._waiting = self._waiting, None
        assert context
        reply = context.failure(outcome) if isinstance(outcome, Exception) else outcome
        if not self.transport.is_closing():
            headers = map(b": ".join, self.server_state.default_headers + reply.raw_headers)
            head = STATUS_LINE[reply.status_code], b"\r\n".join(headers), context.id.encode()
            self.transport.write(b"%b%b\r\nx-request-id: %b\r\n\r\n" % head + reply.body)
            self._answered = True
            if not self._idle:
                self._close_if_idle()
        context.end("POST", context.path, reply.status_code, fast=True)

    def _hand_over(self) -> None:
        data = b"".join(self._arrived)
        self._forget()
        self._new_reader()
        super().data_received(data)

    def _new_reader(self) -> None:
        self._reader = _Reader()
        self._feed = HttpRequestParser(self._reader).feed_data

    def _forget(self) -> None:
        self._arrived.clear()
        self._reader.headers.clear()
        self._reader.body.clear()
        self._reader.marks.clear()
        if self._body_timer:
            self._body_timer.cancel()
            self._body_timer = None

    def _is_uvicorns(self) -> bool:
        """Whether uvicorn has a request in hand, or wants to close the connection."""
        answering = self.cycle is not None and not self.cycle.response_complete
        return self._uvicorn_is_reading or answering or self.deadline != inf

    def _close_if_idle(self) -> None:
        """Uses one timer for a connection. Uvicorn sets a new one for each request."""
        self._idle = None
        if self._answered:
            self._answered = False
            self._idle = self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)
        elif not (
            self._arrived or self._waiting or self._is_uvicorns() or self.timeout_keep_alive_task
        ):
            self.transport.close()

    def on_message_begin(self) -> None:
        self._uvicorn_is_reading = True
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._uvicorn_is_reading = False
        super().on_message_complete()

    def shutdown(self) -> None:
        self._runtime.batcher.flush()
        if self._arrived:
            self._hand_over()
        super().shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        if self._idle:
            self._idle.cancel()
        super().connection_lost(exc)
