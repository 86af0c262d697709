"""Adds deadlines and limits on size to each connection of uvicorn's HTTP protocol.

A request's body has its own deadline, in `app.http.bodies`, since its route reads it.
"""

import asyncio
import re
from math import inf
from time import monotonic
from typing import cast

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.http.errors import BusyError, HttpError, error_response, head_too_long
from app.http.limits import LEAST_RATE, LONGEST_HEAD
from app.server.outflow import TlsTransport, kernel_counts
from app.serving.runtime import Runtime

# A worker refuses connections past this many, to bound its memory. It is chosen by judgement.
MOST_CONNECTIONS = 2_048
# Java's HttpClient offers HTTP/2 with every request, and the parser then drops the body.
_H2C_OFFER = re.compile(rb"\A((?:[^\r\n]+\r\n)+?)upgrade: *h2c\r\n", re.IGNORECASE)
# The offer is looked for only in so many bytes, which hold any usual request's headers.
_H2C_REACH = 8_192
# A refused client has this long to read the answer before its connection is cut.
_CLOSING_SECONDS = 2
# Deadlines are checked this often, or four times in each timeout if that is more often.
_CHECK_SECONDS = 1


class GuardedProtocol(HttpToolsProtocol):
    """One connection, which is closed if it stalls while reading, writing or idle."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._tls: TlsTransport | None = None
        if transport.get_extra_info("sslcontext"):
            self._tls = TlsTransport(transport, self._count_buffered)
        super().connection_made(cast(asyncio.Transport, self._tls or transport))
        self._runtime: Runtime = self.app.state.runtime
        self._timeout = self._runtime.limits.timeout
        self._requests = 0
        self._is_reading = self._is_refused = False
        # Bytes since the parser last found a piece of body or an end: headers, or trailers.
        self._head_bytes = 0
        # The reply's unsent bytes, which count against the worker's memory.
        self._unsent = 0
        # How many times the write buffer has drained, which shows that the client is reading.
        self._drains = 0
        self._phase: tuple[object, ...] = ()
        self._phase_began = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._check_deadline()
        if len(self.server_state.connections) > MOST_CONNECTIONS:
            self._refuse(BusyError("too many connections are open"))

    def data_received(self, data: bytes) -> None:  # type: ignore[override]
        """Takes bytes from the event loop, which never gives the views that uvicorn allows."""
        if self._is_refused:
            return
        if not self._is_reading and data.find(b"h2c", 0, _H2C_REACH) > 0:
            data = _H2C_OFFER.sub(rb"\1", data)
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > LONGEST_HEAD:
            self._refuse(head_too_long())

    def on_message_begin(self) -> None:
        self._is_reading, self._requests = True, self._requests + 1
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_reading, self._head_bytes = False, 0
        super().on_message_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._count_buffered()

    def resume_writing(self) -> None:
        self._drains += 1
        self._set_unsent(0)
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._set_unsent(0)
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    @property
    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _count_buffered(self) -> None:
        if self.flow.write_paused:
            self._set_unsent(self.transport.get_write_buffer_size())

    def _set_unsent(self, size: int) -> None:
        self._runtime.limits.memory.add(size - self._unsent)
        self._unsent = size

    def _current_phase(self) -> tuple[tuple[object, ...], float]:
        """The connection's state, and for how many seconds it may stay the same.

        The state is a phase's name, followed by counts that change whenever there is progress.
        """
        acknowledged, in_kernel = kernel_counts(self.transport)
        if unsent := self.transport.get_write_buffer_size() + in_kernel:
            step = LEAST_RATE * self._timeout
            return ("writing", self._drains, unsent // step, acknowledged // step), self._timeout
        if self._is_refused or self.transport.is_closing():
            return ("closing",), min(self._timeout, _CLOSING_SECONDS)
        if self._is_answering:
            return ("answering",), inf
        if self._is_reading or not self._requests:
            return ("reading", self._requests), self._timeout
        return ("idle", self._requests), self.timeout_keep_alive

    def _check_deadline(self) -> None:
        """Ends the connection if it has stalled, and schedules the next check.

        One slow timer for each connection is cheaper than a timer for each request.
        """
        if self._tls:
            self._tls.close_if_sent()
        phase, allowed_seconds = self._current_phase()
        if phase != self._phase:
            self._phase, self._phase_began = phase, monotonic()
        elif monotonic() - self._phase_began >= allowed_seconds:
            if phase[0] == "reading" and self._is_reading:
                self._refuse(HttpError(408, "the request stopped arriving"))
            elif phase[0] in ("reading", "idle"):
                self.transport.close()
            else:
                self.transport.abort()
        pause = min(_CHECK_SECONDS, self._timeout / 4)
        self._timer = self.loop.call_later(pause, self._check_deadline)

    def _refuse(self, error: HttpError) -> None:
        """Sends an error and ignores any further bytes. Closing at once could lose the error."""
        if self._is_answering or self.transport.is_closing():
            self.transport.abort()
            return
        self._is_refused = True
        reply = error_response(error, "")
        headers = [
            *self.server_state.default_headers,
            *reply.raw_headers,
            (b"connection", b"close"),
        ]
        head = STATUS_LINE[error.status] + b"".join(b"%b: %b\r\n" % pair for pair in headers)
        self.transport.write(head + b"\r\n" + reply.body)
        if self.transport.can_write_eof():
            self.transport.write_eof()
