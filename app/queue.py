"""Scores together the records of the small requests that have already arrived."""

import asyncio
from collections.abc import Callable

from starlette.responses import Response

from app.predictions import predictions_for
from app.replies import Prediction
from app.served import Served
from churn.model import Model

Deliver = Callable[[Response | Exception], None]
Shape = Callable[[Model, list[Prediction]], Response]

_ENOUGH = 512


class Queue:
    """No one waits for company.

    Scoring starts after the first turn of the event loop that brings no one new, which for a lone
    request is a few microseconds.
    """

    def __init__(self, served: Served) -> None:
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
        """Answers everyone who is waiting."""
        records, callers, start = self._records, self._callers, 0
        self._records, self._callers = [], []
        outcomes: list[Response | Exception] = []
        try:
            predictions = predictions_for(self.served, records) if records else []
            for end, shape, _ in callers:
                outcomes.append(shape(self.served.model, predictions[start:end]))
                start = end
        except Exception as error:
            outcomes = [error] * len(callers)
        for (_, _, deliver), outcome in zip(callers, outcomes, strict=True):
            deliver(outcome)

    def _gather(self, loop: asyncio.AbstractEventLoop, before: int) -> None:
        if len(self._callers) > before:
            loop.call_soon(self._gather, loop, len(self._callers))
        else:
            self._gathering = False
            self.flush()
