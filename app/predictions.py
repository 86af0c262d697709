"""Scores JSON records into replies."""

import asyncio
from itertools import repeat

from msgspec import UNSET

from app.problems import refusal
from app.replies import Prediction
from app.served import Served
from churn.records import Checked, Ids

_ENOUGH = 1_024


def predictions_for(
    served: Served, checked: Checked, ids: Ids, reasons: int = 0, real: bool = True
) -> list[Prediction]:
    """Only `real` customers are counted for drift."""
    scores = (served.score if real else served.model.score_checked)(checked, reasons)
    verdicts = (scores.probabilities > served.model.threshold).tolist()
    known = [customer or UNSET for customer in ids]
    predictions = list(map(Prediction, known, scores.probabilities.tolist(), verdicts, repeat(())))
    for row, notes in checked.warnings.items():
        predictions[row].warnings = list(map(str, notes))
    for row, found in enumerate(scores.reasons or ()):
        predictions[row].reasons = found
    for row, notes in checked.problems.items():
        predictions[row] = Prediction(known[row], error=refusal(notes))
    return predictions


class Queue:
    """Scores together the records of the small requests that have already arrived.

    No one waits for company: scoring starts after the first turn of the event loop that brings no
    one new, which for a lone request is a few microseconds.
    """

    def __init__(self, served: Served) -> None:
        self.served = served
        self._records: list[object] = []
        self._callers: list[tuple[asyncio.Future[list[Prediction]], slice]] = []

    def predict(self, records: list[object]) -> asyncio.Future[list[Prediction]]:
        if self._callers:
            loop = self._callers[0][0].get_loop()
        else:
            loop = asyncio.get_running_loop()
            loop.call_soon(self._gather, loop, 0)
        future, start = loop.create_future(), len(self._records)
        self._records += records
        self._callers.append((future, slice(start, len(self._records))))
        return future

    def _gather(self, loop: asyncio.AbstractEventLoop, before: int) -> None:
        if before < len(self._records) < _ENOUGH:
            loop.call_soon(self._gather, loop, len(self._records))
            return
        records, callers = self._records, self._callers
        self._records, self._callers = [], []
        try:
            predictions = predictions_for(self.served, *self.served.model.validator.check(records))
        except Exception as error:
            for future, _ in callers:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for future, theirs in callers:
                if not future.cancelled():
                    future.set_result(predictions[theirs])
