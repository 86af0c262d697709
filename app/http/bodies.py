"""Reads a request's body: within a size and a deadline, unpacked, and in UTF-8."""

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
_UNCOUNTED = 32_768
_CHARSET = re.compile(r';\s*charset\s*=\s*"?([^";\s]+)', re.IGNORECASE)
_PACKINGS = ("gzip", "x-gzip", "deflate")


def bounded(request: Request, limit: int, timeout: float, take: Callable[[int], None]) -> Request:
    """The request with a stream that raises past `limit` bytes, or if they come too slowly.

    `take` is told the size of each piece.
    """
    refuse_size(int(request.headers.get("content-length", 0)), limit)
    size, due, patience = 0, 0, timeout

    async def receive() -> Message:
        nonlocal size, due, patience
        clock = asyncio.get_running_loop().time
        began = clock()
        try:
            async with asyncio.timeout(patience):
                message = await request.receive()
        except TimeoutError:
            slowly = f"the body stopped arriving, or came at under {LEAST_RATE // 1024} KB a second"
            raise HttpError(408, slowly, {"Connection": "close"}) from None
        piece = len(message.get("body", b""))
        size, due, patience = size + piece, due + piece, patience - (clock() - began)
        if due >= LEAST_RATE * timeout:
            due, patience = 0, timeout
        refuse_size(size, limit)
        if not (size or message.get("more_body")) and "upgrade" in request.headers:
            cause = "plain uvicorn drops the body of a request that offers HTTP/2"
            raise HttpError(400, f"no body arrived: {cause}; send HTTP/1.1, or run `churn serve`")
        if size > _UNCOUNTED:
            take(piece)
        return message

    return Request(request.scope, receive)


@asynccontextmanager
async def body_of(request: Request, limits: Limits, limit: int) -> AsyncIterator[bytes]:
    """The whole body, which counts against the worker's memory until the block ends."""
    packing = request.headers.get("content-encoding", "identity").strip().lower()
    if packing not in ("identity", "", *_PACKINGS):
        raise HttpError(415, "Content-Encoding may be gzip or deflate")
    charset = declared_charset(request.headers.get("content-type", ""))
    with limits.memory.claim() as take:
        body = await bounded(request, limit, limits.timeout, take).body()
        if packing in _PACKINGS:
            body = await asyncio.to_thread(_unpacked, body, limit)
        if charset and "inference-header-content-length" not in request.headers:
            body = _in_utf8(body, charset)
        if (packing in _PACKINGS or charset) and len(body) > _UNCOUNTED:
            take(len(body))
        yield body


def declared_charset(content_type: str) -> str | None:
    """The encoding that a content type names, unless that is UTF-8."""
    if not (declared := _CHARSET.search(content_type)):
        return None
    if not (encoding := encoding_named(declared[1])):
        raise HttpError(415, "the charset in Content-Type is not a known text encoding")
    return None if encoding in ("utf-8", "ascii") else encoding


def _unpacked(body: bytes, limit: int) -> bytes:
    unpacker = zlib.decompressobj(zlib.MAX_WBITS + 32)  # The 32 means either gzip or deflate.
    try:
        body = unpacker.decompress(body, limit + 1)
    except zlib.error:
        body = b""
    refuse_size(len(body), limit)
    if not unpacker.eof or unpacker.unused_data:
        raise HttpError(400, "the body is not one whole stream, packed as Content-Encoding says")
    return body


def _in_utf8(body: bytes, charset: str) -> bytes:
    try:
        return body.decode(charset).encode()
    except UnicodeError:
        raise HttpError(400, f"the body is not {charset}, as Content-Type says it is") from None
