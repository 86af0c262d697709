"""Reads a scoring request's body, and answers it at once if it is light, or else on a thread."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from fastapi import Request, Response

from app.http.access import Headers
from app.http.bodies import body_of
from app.http.limits import LIGHT_BODY
from app.serving.batcher import Ask
from app.serving.cost import HeavyWorkError
from app.serving.receipts import Deliver
from app.serving.runtime import Runtime

# Answers on the event loop, or raises `HeavyWorkError`. The fast protocol calls these too.
LightAnswer = Callable[[Runtime, Headers, bytes, Ask, Deliver], None]


async def answer_by_cost(
    request: Request,
    runtime: Runtime,
    limit: int,
    light: LightAnswer | None,
    heavy: Callable[[bytes], Response],
    ask: Ask,
) -> Response:
    """A place for heavy work is taken only once the body has arrived."""
    async with body_of(request, runtime.limits, limit) as body:
        if light and len(body) <= LIGHT_BODY:
            with suppress(HeavyWorkError):
                return await _awaited(light, runtime, dict(request.headers.raw), body, ask)
        return await runtime.limits.batches.run(heavy, body)


async def _awaited(
    answer: LightAnswer, runtime: Runtime, headers: Headers, body: bytes, ask: Ask
) -> Response:
    future: asyncio.Future[Response | Exception] = asyncio.Future()

    def deliver(outcome: Response | Exception) -> None:
        if not future.cancelled():
            future.set_result(outcome)

    answer(runtime, headers, body, ask, deliver)
    if isinstance(outcome := await future, Exception):
        raise outcome
    return outcome
