"""Scores together the records of the small requests that have already arrived."""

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

Shape = Callable[[ModelVersion, list[Prediction], int], Response]

_ENOUGH = 512


class Ask(NamedTuple):
    """What a request's query asks for. Scores that are not `real` are not counted or recorded."""

    reasons: int = 0
    real: bool = True


@dataclass(slots=True)
class _Queue:
    most: int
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
        """`deliver` is called once, with the reply that `shape` makes or with what went wrong."""
        if not (queue := self._queues.get(ask)):
            most = self.served.most_explained if ask.reasons else _ENOUGH
            queue = self._queues[ask] = _Queue(most)
        queue.records += records
        queue.callers.append((len(queue.records), shape, deliver))
        self._arrivals += 1
        if len(queue.records) >= queue.most:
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
        served, records, reasons, start = self.served, queue.records, ask.reasons, 0
        outcomes: list[Response | Exception] = []
        receipts: Receipts = []
        try:
            observers = served.observers(receipts) if ask.real else ()
            predictions = predictions_for(served, records, observers, reasons) if records else []
            for end, shape, _ in queue.callers:
                outcomes.append(shape(served.model, predictions[start:end], reasons))
                start = end
        except Exception as error:
            outcomes = [error] * len(queue.callers)
        deliver_when_recorded(receipts, [deliver for _, _, deliver in queue.callers], outcomes)

    def _gather(self, loop: asyncio.AbstractEventLoop, before: int) -> None:
        if self._arrivals > before:
            loop.call_soon(self._gather, loop, self._arrivals)
        else:
            self._gathering = False
            self.flush()
