"""Scores JSON records into replies."""

import asyncio
from collections.abc import Sequence
from itertools import repeat

from app.problems import refusal
from app.replies import Prediction
from app.served import Served


def predict_records(
    served: Served, records: Sequence[object], reasons: int = 0, real: bool = True
) -> list[Prediction]:
    checked, ids = served.model.validator.check(records)
    scores = (served.score if real else served.model.score_checked)(checked, reasons)
    verdicts = (scores.probabilities > served.model.threshold).tolist()
    predictions: list[Prediction] = [
        {"churn_probability": probability, "churn": churn, "warnings": no_warnings}
        if customer is None
        else {
            "customer_id": customer,
            "churn_probability": probability,
            "churn": churn,
            "warnings": no_warnings,
        }
        for customer, probability, churn, no_warnings in zip(
            ids, scores.probabilities.tolist(), verdicts, repeat(list[str]()), strict=False
        )
    ]
    for row, notes in checked.warnings.items():
        predictions[row]["warnings"] = list(map(str, notes))
    for row, found in enumerate(scores.reasons or ()):
        predictions[row]["reasons"] = found
    for row, notes in checked.problems.items():
        customer = ids[row]
        predictions[row] = {} if customer is None else {"customer_id": customer}
        predictions[row]["error"] = refusal(notes)
    return predictions


class Queue:
    """Scores together the single records that arrive in one turn of the event loop.

    No one waits for company: a lone record is scored at the end of its own turn.
    """

    def __init__(self, served: Served) -> None:
        self.served = served
        self._records: list[object] = []
        self._futures: list[asyncio.Future[Prediction]] = []

    def predict(self, record: object) -> asyncio.Future[Prediction]:
        loop = self._futures[0].get_loop() if self._futures else asyncio.get_running_loop()
        if not self._futures:
            loop.call_soon(self._score_all)
        self._records.append(record)
        self._futures.append(future := loop.create_future())
        return future

    def _score_all(self) -> None:
        records, futures = self._records, self._futures
        self._records, self._futures = [], []
        try:
            predictions = predict_records(self.served, records)
        except Exception as error:
            for future in futures:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for future, prediction in zip(futures, predictions, strict=True):
                if not future.cancelled():
                    future.set_result(prediction)
