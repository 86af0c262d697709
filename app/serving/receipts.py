"""Holds replies back until their scores are in the journal, while the event loop goes on."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from starlette.responses import Response

# Sends one caller its reply, or the reply for an error.
Deliver = Callable[[Response | Exception], None]
# The commit that a batch's scores wait for. The list is empty if there is no journal to write.
Receipts = list[Future[None]]


def deliver_when_recorded(
    receipts: Receipts, callers: Sequence[Deliver], outcomes: Sequence[Response | Exception]
) -> None:
    """Gives each caller its outcome once the commit is done, or the error if the commit fails."""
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
