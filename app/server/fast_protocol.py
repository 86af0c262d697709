"""Answers small scoring requests in uvicorn's HTTP protocol, before FastAPI, for `churn serve`.

ASGI's task, timer and messages cost several times what scoring one customer does. So a POST to a
scoring route that is under 0.5 MB and arrives within 0.1 s goes straight to the
function that its FastAPI route calls. Uvicorn gets the bytes of every other request, and of
one whose work turns out to be heavy.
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
_LONGEST_LINE = 256
_UNUSUAL = {b"expect", b"content-encoding", b"upgrade"}
_BODY_WAIT_SECONDS = 0.1


@lru_cache(maxsize=64)
def _target(line: bytes) -> tuple[str, Ask] | None:
    """The scoring route of a request's first line, and what it asks for. None for any other."""
    found = _FIRST_LINE.fullmatch(line.decode("latin-1"))
    if not found or found[1] not in _ANSWERS:
        return None
    try:
        return found[1], ask_of(QueryParams(found[2] or ""))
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
        # Whether the request had ended, at each start and end that the parser met.
        self.marks: list[bool] = []
        self.on_header, self.on_body = self.headers.__setitem__, self.body.append
        self.on_message_begin = partial(self.marks.append, False)
        self.on_message_complete = partial(self.marks.append, True)


class FastProtocol(GuardedProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._scope = {"client": self.client, "server": self.server, "method": "POST"}
        self._defaults: list[tuple[bytes, bytes]] | None = None
        self._default_lines = b""
        self._target: tuple[str, Ask] | None = None
        self._arrived: list[bytes] = []
        self._size = 0
        self._held, self._is_stopping = b"", False
        self._waiting: RequestContext | None = None
        self._body_timer: asyncio.TimerHandle | None = None
        self._new_reader()

    def data_received(self, data: bytes) -> None:  # type: ignore[override]
        """The event loop gives only bytes, though uvicorn's own method takes views too."""
        if not self._arrived:
            if self._waiting:  # Pipelined requests are answered in order.
                self._runtime.batcher.flush()
            if self._waiting:  # Its reply waits for the journal.
                self._held += data
                self.flow.pause_reading()
                return
            self._target = _target(data[: max(data.find(b"\r\n", 0, _LONGEST_LINE), 0)])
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
            len(reader.marks) > 2
            or size > LIGHT_BODY
            or (size > LONGEST_HEAD and size - sum(map(len, reader.body)) > LONGEST_HEAD)
            or _has_other_charset(headers.get(b"content-type", b""))
            or not _UNUSUAL.isdisjoint(headers)
            or (b"connection" in headers and b"close" in headers[b"connection"].lower())
        ):
            self._hand_over()
        elif reader.marks[-1]:
            self._answer(headers, b"".join(reader.body))
        elif int(headers.get(b"content-length", 0)) > LIGHT_BODY:
            self._hand_over()
        elif not self._body_timer:
            self._body_timer = self.loop.call_later(_BODY_WAIT_SECONDS, self._hand_over)

    def _answer(self, headers: Headers, body: bytes) -> None:
        assert self._target
        runtime, (path, ask) = self._runtime, self._target
        self._waiting = RequestContext(runtime, path, headers)
        try:
            runtime.access.check(self._scope, path, headers)
            _ANSWERS[path](runtime, headers, body, ask, self._deliver)
        except HeavyWorkError:
            self._waiting = None
            self._hand_over()
            return
        except Exception as error:
            self._deliver(error)
        self._forget()

    def _deliver(self, outcome: Response | Exception) -> None:
        context, self._waiting = self._waiting, None
        assert context
        reply = context.failure(outcome) if isinstance(outcome, Exception) else outcome
        if not self.transport.is_closing():
            if self._defaults is not self.server_state.default_headers:  # They change each second.
                self._defaults = self.server_state.default_headers
                self._default_lines = b"".join(b"%b: %b\r\n" % pair for pair in self._defaults)
            status, own = STATUS_LINE[reply.status_code], map(b": ".join, reply.raw_headers)
            head = status, self._default_lines, b"\r\n".join(own), context.id.encode()
            self.transport.write(b"%b%b%b\r\nx-request-id: %b\r\n\r\n" % head + reply.body)
        context.end("POST", context.path, reply.status_code, fast=True)
        if self._is_stopping:
            super().shutdown()
        elif self._held and not self.transport.is_closing():
            held, self._held = self._held, b""
            self.flow.resume_reading()
            self.data_received(held)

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
        self._size = 0
        self._reader.headers.clear()
        self._reader.body.clear()
        self._reader.marks.clear()
        if self._body_timer:
            self._body_timer.cancel()
            self._body_timer = None

    def shutdown(self) -> None:
        self._runtime.batcher.flush()
        if self._waiting:
            self._is_stopping = True
            return
        if self._arrived:
            self._hand_over()
        super().shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        super().connection_lost(exc)
