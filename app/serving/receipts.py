"""Holds replies back until their scores are in the journal, while the event loop goes on."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from starlette.responses import Response

Deliver = Callable[[Response | Exception], None]
# Empty, or the one commit that some scores wait for.
Receipts = list[Future[None]]


def deliver_when_recorded(
    receipts: Receipts, callers: Sequence[Deliver], outcomes: Sequence[Response | Exception]
) -> None:
    """If the commit fails, each caller gets that failure in place of its scores."""
    if not receipts:
        _deliver(callers, outcomes, None)
        return
    later = asyncio.get_running_loop().call_soon_threadsafe
    receipts[0].add_done_callback(lambda done: later(_deliver, callers, outcomes, done.exception()))


def _deliver(
    callers: Sequence[Deliver],
    outcomes: Sequence[Response | Exception],
    failure: BaseException | None,
) -> None:
    for deliver, outcome in zip(callers, outcomes, strict=True):
        deliver(failure if isinstance(failure, Exception) else outcome)
