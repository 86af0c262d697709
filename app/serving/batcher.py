"""Gathers the records of small requests, and scores them together."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from starlette.responses import Response

from app.http.replies import Prediction
from app.serving.monitored_model import MonitoredModel
from app.serving.predictions import predictions_for
from app.serving.receipts import Deliver, Receipts, deliver_when_recorded
from churn.models.version import ModelVersion

# Makes one request's reply from the model, its predictions and the number of reasons asked for.
Shape = Callable[[ModelVersion, list[Prediction], int], Response]

# A batch of this many records is scored at once, to bound its first caller's wait.
_FULL_BATCH = 512


class Ask(NamedTuple):
    """What a request's query asks for. Scores that are not `real` are not counted or recorded."""

    reasons: int = 0
    real: bool = True


@dataclass(slots=True)
class _Queue:
    """The waiting records of requests that ask for the same.

    Each caller is the index at which its records end, and how to shape and deliver its reply.
    """

    capacity: int
    records: list[object] = field(default_factory=list)
    callers: list[tuple[int, Shape, Deliver]] = field(default_factory=list)


class Batcher:
    """Batches the requests that have already arrived and ask for the same, and adds no delay.

    Scoring starts after the first turn of the event loop that brings no new request. For a lone
    request that is a few microseconds.
    """

    def __init__(self, served: MonitoredModel) -> None:
        self.served = served
        self._queues: dict[Ask, _Queue] = {}
        self._arrivals = 0
        self._gathering = False

    def put(self, records: list[object], ask: Ask, shape: Shape, deliver: Deliver) -> None:
        """Queues a request. `deliver` is called once, with `shape`'s reply or with an error."""
        if not (queue := self._queues.get(ask)):
            capacity = self.served.most_explained if ask.reasons else _FULL_BATCH
            queue = self._queues[ask] = _Queue(capacity)
        queue.records += records
        queue.callers.append((len(queue.records), shape, deliver))
        self._arrivals += 1
        if len(queue.records) >= queue.capacity:
            self.flush()
        elif not self._gathering:
            self._gathering = True
            self._gather(asyncio.get_running_loop(), -1)

    def flush(self) -> None:
        """Scores every request that is waiting. With a journal, the replies follow its commit."""
        queues, self._queues = self._queues, {}
        for ask, queue in queues.items():
            self._answer(ask, queue)

    def _answer(self, ask: Ask, queue: _Queue) -> None:
        served, records, reasons = self.served, queue.records, ask.reasons
        outcomes: list[Response | Exception] = []
        receipts: Receipts = []
        try:
            observers = served.observers(receipts) if ask.real else ()
            predictions = predictions_for(served, records, observers, reasons) if records else []
            start = 0
            for end, shape, _ in queue.callers:
                outcomes.append(shape(served.model, predictions[start:end], reasons))
                start = end
        except Exception as error:
            outcomes = [error] * len(queue.callers)
        deliver_when_recorded(receipts, [deliver for _, _, deliver in queue.callers], outcomes)

    def _gather(self, loop: asyncio.AbstractEventLoop, earlier_arrivals: int) -> None:
        """Waits one more turn of the loop if the last turn brought a request, and else scores."""
        if self._arrivals > earlier_arrivals:
            loop.call_soon(self._gather, loop, self._arrivals)
        else:
            self._gathering = False
            self.flush()
