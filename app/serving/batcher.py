"""Scores together the records of the small requests that have already arrived."""

import asyncio
from collections.abc import Callable

from starlette.responses import Response

from app.http.replies import Prediction
from app.serving.monitored_model import MonitoredModel
from app.serving.predictions import predictions_for
from app.serving.receipts import Deliver, Receipts, deliver_when_recorded
from churn.models.version import ModelVersion

Shape = Callable[[ModelVersion, list[Prediction]], Response]

_ENOUGH = 512


class Batcher:
    """Batches the requests that have already arrived, and adds no delay.

    Scoring starts after the first turn of the event loop that brings no new request. For a lone
    request that is a few microseconds.
    """

    def __init__(self, served: MonitoredModel) -> None:
        self.served = served
        self._records: list[object] = []
        self._callers: list[tuple[int, Shape, Deliver]] = []
        self._gathering = False

    def put(self, records: list[object], shape: Shape, deliver: Deliver) -> None:
        """`deliver` is called once, with the reply that `shape` makes or with what went wrong."""
        self._records += records
        self._callers.append((len(self._records), shape, deliver))
        if len(self._records) >= _ENOUGH:
            self.flush()
        elif not self._gathering:
            self._gathering = True
            self._gather(asyncio.get_running_loop(), -1)

    def flush(self) -> None:
        """Scores every request that is waiting. With a journal, the replies follow its commit."""
        records, callers, start = self._records, self._callers, 0
        self._records, self._callers = [], []
        outcomes: list[Response | Exception] = []
        receipts: Receipts = []
        try:
            observers = self.served.observers(receipts)
            predictions = predictions_for(self.served, records, observers) if records else []
            for end, shape, _ in callers:
                outcomes.append(shape(self.served.model, predictions[start:end]))
                start = end
        except Exception as error:
            outcomes = [error] * len(callers)
        deliver_when_recorded(receipts, [deliver for _, _, deliver in callers], outcomes)

    def _gather(self, loop: asyncio.AbstractEventLoop, before: int) -> None:
        if len(self._callers) > before:
            loop.call_soon(self._gather, loop, len(self._callers))
        else:
            self._gathering = False
            self.flush()
