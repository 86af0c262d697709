"""How much of a reply still waits, in the kernel and under TLS, where asyncio does not look."""

import asyncio
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# tcpi_bytes_acked and tcpi_notsent_bytes, in Linux's `struct tcp_info`.
_TCP_INFO = struct.Struct("=120xQ16xI")
_PIECE = 65_536


def kernel_counts(transport: asyncio.Transport) -> tuple[int, int]:
    """Bytes that the client has taken, and that the kernel has yet to send. Only Linux tells."""
    if sys.platform == "linux" and (connection := transport.get_extra_info("socket")):
        with suppress(OSError, struct.error):  # The socket may have closed.
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
            taken, waiting = _TCP_INFO.unpack(info)
            return taken, waiting
    return 0, 0


class TlsTransport:
    """Makes a TLS transport treat a large reply as a plain one does.

    TLS passes one write, of any size, to a buffer that it does not count; in pieces, all but the
    first few stay in its own. It also drops what is unsent 30 s after `close`, so closing waits.
    """

    def __init__(self, transport: asyncio.Transport, wrote: Callable[[], None]) -> None:
        self._transport, self._wrote, self._must_close = transport, wrote, False
        transport.set_write_buffer_limits(high=_PIECE)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), _PIECE):
            self._transport.write(data[start : start + _PIECE])
        self._wrote()

    def is_closing(self) -> bool:
        return self._must_close or self._transport.is_closing()

    def close(self) -> None:
        self._must_close = True
        self.close_if_sent()

    def close_if_sent(self) -> None:
        if self._must_close and not self._transport.is_closing():
            unsent = self._transport.get_write_buffer_size() + kernel_counts(self._transport)[1]
            if unsent <= _PIECE:
                self._transport.close()
