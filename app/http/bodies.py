"""Reads a request's body within limits on size and time, decompresses it, and makes it UTF-8."""

import asyncio
import re
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.requests import Request
from starlette.types import Message

from app.http.errors import HttpError
from app.http.limits import LEAST_RATE, Limits, refuse_size
from churn.tables.options import encoding_named

# A body this small is not counted, so single records are scored even when the budget is spent.
_UNCOUNTED_BYTES = 32_768
_CHARSET = re.compile(r';\s*charset\s*=\s*"?([^";\s]+)', re.IGNORECASE)
_COMPRESSIONS = ("gzip", "x-gzip", "deflate")


def bounded(request: Request, limit: int, timeout: float, take: Callable[[int], None]) -> Request:
    """Wraps a request so that reading its body raises past `limit` bytes, or if it is too slow.

    `take` is called with the size of each piece, to count it against a budget.
    """
    refuse_size(int(request.headers.get("content-length", 0)), limit)
    # Each time that a timeout's worth of bytes has come at the least rate, the wait starts afresh.
    size, progress, seconds_left = 0, 0, timeout

    async def receive() -> Message:
        nonlocal size, progress, seconds_left
        clock = asyncio.get_running_loop().time
        began = clock()
        try:
            async with asyncio.timeout(seconds_left):
                message = await request.receive()
        except TimeoutError:
            cause = f"the body stopped arriving, or came at under {LEAST_RATE // 1024} KB a second"
            raise HttpError(408, cause, {"Connection": "close"}) from None
        piece_size = len(message.get("body", b""))
        size += piece_size
        progress += piece_size
        seconds_left -= clock() - began
        if progress >= LEAST_RATE * timeout:
            progress, seconds_left = 0, timeout
        refuse_size(size, limit)
        if not (size or message.get("more_body")) and "upgrade" in request.headers:
            cause = "plain uvicorn drops the body of a request that offers HTTP/2"
            raise HttpError(400, f"no body arrived: {cause}; send HTTP/1.1, or run `churn serve`")
        if size > _UNCOUNTED_BYTES:
            take(piece_size)
        return message

    return Request(request.scope, receive)


@asynccontextmanager
async def body_of(request: Request, limits: Limits, limit: int) -> AsyncIterator[bytes]:
    """Yields the whole body, which counts against the worker's memory until the block ends."""
    compression = request.headers.get("content-encoding", "identity").strip().lower()
    if compression not in ("identity", "", *_COMPRESSIONS):
        raise HttpError(415, "Content-Encoding may be gzip or deflate")
    charset = declared_charset(request.headers.get("content-type", ""))
    with limits.memory.claim() as take:
        body = await bounded(request, limit, limits.timeout, take).body()
        if compression in _COMPRESSIONS:
            body = await asyncio.to_thread(_decompressed, body, limit)
        if charset and "inference-header-content-length" not in request.headers:
            body = _in_utf8(body, charset)
        if (compression in _COMPRESSIONS or charset) and len(body) > _UNCOUNTED_BYTES:
            take(len(body))
        yield body


def declared_charset(content_type: str) -> str | None:
    """The encoding that a content type names, or None if the body can be read as UTF-8."""
    if not (declared := _CHARSET.search(content_type)):
        return None
    if not (encoding := encoding_named(declared[1])):
        raise HttpError(415, "the charset in Content-Type is not a known text encoding")
    return None if encoding in ("utf-8", "ascii") else encoding


def _decompressed(body: bytes, limit: int) -> bytes:
    decompressor = zlib.decompressobj(zlib.MAX_WBITS + 32)  # The 32 means either gzip or deflate.
    try:
        body = decompressor.decompress(body, limit + 1)
    except zlib.error:
        body = b""
    refuse_size(len(body), limit)
    if not decompressor.eof or decompressor.unused_data:
        raise HttpError(400, "the body is not one whole stream, packed as Content-Encoding says")
    return body


def _in_utf8(body: bytes, charset: str) -> bytes:
    try:
        return body.decode(charset).encode()
    except UnicodeError:
        raise HttpError(400, f"the body is not {charset}, as Content-Type says it is") from None
