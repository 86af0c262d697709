"""Finds how much of a reply is still unsent, in the buffers that asyncio does not count."""

import asyncio
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# tcpi_bytes_acked and tcpi_notsent_bytes, in Linux's `struct tcp_info`.
_TCP_INFO = struct.Struct("=120xQ16xI")
# TLS is given a reply in pieces of this size, which is asyncio's usual limit for a write buffer.
_PIECE_BYTES = 65_536


def kernel_counts(transport: asyncio.Transport) -> tuple[int, int]:
    """The bytes that the client has acknowledged, and those that the kernel has yet to send.

    Both are 0 on systems other than Linux.
    """
    if sys.platform == "linux" and (connection := transport.get_extra_info("socket")):
        with suppress(OSError, struct.error):  # The socket may have closed.
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
            acknowledged, unsent = _TCP_INFO.unpack(info)
            return acknowledged, unsent
    return 0, 0


class TlsTransport:
    """Wraps a TLS transport so that it treats a large reply as a plain transport does.

    TLS passes a single write, of any size, to a buffer that it does not count. If the reply is
    written in pieces, all but the first few stay in the buffer that it does count. TLS also drops
    whatever is unsent 30 s after `close`, so closing is put off until nearly all has been sent.
    """

    def __init__(self, transport: asyncio.Transport, after_write: Callable[[], None]) -> None:
        self._transport, self._after_write = transport, after_write
        self._must_close = False
        transport.set_write_buffer_limits(high=_PIECE_BYTES)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), _PIECE_BYTES):
            self._transport.write(data[start : start + _PIECE_BYTES])
        self._after_write()

    def is_closing(self) -> bool:
        return self._must_close or self._transport.is_closing()

    def close(self) -> None:
        self._must_close = True
        self.close_if_sent()

    def close_if_sent(self) -> None:
        """Carries out a `close` that was put off, if at most one piece is still unsent."""
        if self._must_close and not self._transport.is_closing():
            unsent = self._transport.get_write_buffer_size() + kernel_counts(self._transport)[1]
            if unsent <= _PIECE_BYTES:
                self._transport.close()
