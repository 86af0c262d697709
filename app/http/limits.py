"""Bounds on what requests may take: bytes as they stream in, and turns at heavy work."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive

from app.http.errors import HttpError
from app.settings import Settings
from churn.errors import TooLargeError
from churn.records.json_parser import containers_in
from churn.tables.options import MB

_Result = TypeVar("_Result")

# A body up to this size is scored in a few milliseconds, on the event loop itself.
LIGHT_BODY = MB // 2
MOST_CONTAINERS = 500_000
_MOST_SLOW_BODIES = 512
_IDLE_SECONDS = 30


class WorkQueue:
    """Lets a few requests work and a few more wait, with their bodies unread. The rest get 503."""

    def __init__(self, working: int, waiting: int) -> None:
        self._turns, self._room = asyncio.Semaphore(working), working + waiting

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if not self._room:
            raise HttpError(503, "too much heavy work is waiting; retry soon", {"Retry-After": "2"})
        self._room -= 1
        try:
            async with self._turns:
                yield
        finally:
            self._room += 1

    async def run(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        async with self.turn():
            return await asyncio.to_thread(work, *arguments)


def declared_size(request: Request) -> int | None:
    length = request.headers.get("content-length")
    return None if length is None else int(length)


def refuse_size(size: int | None, limit: int) -> None:
    if size and size > limit:
        raise TooLargeError(f"the body is over this route's limit of {limit / MB:g} MB")


def bounded(request: Request, limit: int) -> Receive:
    """The request's stream, which raises once it passes `limit` bytes or falls silent."""
    refuse_size(declared_size(request), limit)
    size = 0

    async def receive() -> Message:
        nonlocal size
        try:
            async with asyncio.timeout(_IDLE_SECONDS):
                message = await request.receive()
        except TimeoutError:
            raise HttpError(408, f"nothing arrived for {_IDLE_SECONDS} seconds") from None
        size += len(message.get("body", b""))
        refuse_size(size, limit)
        _refuse_dropped(request, message, size)
        return message

    return receive


def _refuse_dropped(request: Request, message: Message, size: int) -> None:
    if not size and not message.get("more_body") and "upgrade" in request.headers:
        cause = "plain uvicorn drops the body of a request that offers HTTP/2"
        raise HttpError(400, f"no body arrived: {cause}; send HTTP/1.1, or run `churn serve`")


class Limits:
    def __init__(self, settings: Settings) -> None:
        self.batches = WorkQueue(settings.max_heavy, settings.max_waiting)
        self.uploads = WorkQueue(settings.max_heavy, settings.max_waiting)
        self._slow_bodies = WorkQueue(_MOST_SLOW_BODIES, 0)
        self._largest = settings.max_body_mb * MB

    async def light_body(self, request: Request) -> bytes:
        """Most bodies come in one piece. One that comes slowly holds memory, so it is counted."""
        refuse_size(declared_size(request), LIGHT_BODY)
        message = await request.receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        body: bytes = message.get("body", b"")
        _refuse_dropped(request, message, len(body))
        if message.get("more_body"):
            async with self._slow_bodies.turn():
                body += await _rest(request, LIGHT_BODY)
        refuse_size(len(body), LIGHT_BODY)
        return body

    async def work_on_body(
        self, request: Request, work: Callable[[bytes], _Result], *, heavy: bool = False
    ) -> _Result:
        """Light work is done on the spot. Heavy work waits its turn and goes to a thread."""
        size = declared_size(request)
        if size is not None and size <= LIGHT_BODY and not heavy:
            return work(await self.light_body(request))
        refuse_size(size, self._largest)
        async with self.batches.turn():
            return await asyncio.to_thread(work, await _rest(request, self._largest))


async def _rest(request: Request, limit: int) -> bytes:
    return await Request(request.scope, bounded(request, limit)).body()


def refuse_length(customers: int, limit: int) -> None:
    if customers > limit:
        raise TooLargeError(
            f"a batch holds up to {limit:,} customers; split it, or use /predict/file"
        )


def refuse_containers(body: bytes) -> None:
    """An empty object is two bytes in a body, and thirty times that in memory."""
    if len(body) > 2 * MOST_CONTAINERS and containers_in(body) > MOST_CONTAINERS:
        raise TooLargeError(f"the body has more than {MOST_CONTAINERS:,} objects and lists")
