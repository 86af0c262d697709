"""Scores JSON records into replies."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from msgspec import UNSET
from starlette.responses import Response

from app.http.errors import refusal
from app.http.replies import BatchReply, ErrorReply, JsonReply, Prediction, PredictReply
from app.serving.monitored_model import MonitoredModel
from churn.models.version import ModelVersion
from churn.scoring.entry import Observer, score

_MOST_WARNINGS = 20


def predictions_for(
    served: MonitoredModel, records: list[object], observers: Sequence[Observer], reasons: int = 0
) -> list[Prediction]:
    """Takes what `served.decoder` gave."""
    checked, ids = served.decoder.check(records)
    scores = score(served.model, checked, ids, reasons, observers)
    verdicts = (scores.probabilities > served.model.threshold).tolist()
    known: Sequence[Any] = ids if all(ids) else [customer or UNSET for customer in ids]
    predictions = list(map(Prediction, known, scores.probabilities.tolist(), verdicts, repeat(())))
    for row, notes in checked.warnings.items():
        predictions[row].warnings = list(map(str, notes[:_MOST_WARNINGS]))
    for row, found in enumerate(scores.reasons or ()):
        predictions[row].reasons = found
    for row, notes in checked.problems.items():
        predictions[row] = Prediction(known[row], error=refusal(notes, checked.values.shape[1]))
    return predictions


def single_reply(model: ModelVersion, predictions: list[Prediction], reasons: int) -> Response:
    [scored] = predictions
    if scored.error is not UNSET:
        return JsonReply(ErrorReply(scored.error), 422)
    reply = PredictReply(
        customer_id=scored.customer_id,
        churn_probability=scored.churn_probability,
        churn=scored.churn,
        threshold=model.threshold,
        model_version=model.version,
        warnings=scored.warnings,
        reasons=scored.reasons,
        base_probability=model.explainer.base if reasons else UNSET,
    )
    return JsonReply(reply)


def batch_reply(model: ModelVersion, predictions: list[Prediction], reasons: int) -> Response:
    reply = BatchReply(
        model_version=model.version,
        threshold=model.threshold,
        base_probability=model.explainer.base if reasons else UNSET,
        predictions=predictions,
    )
    return JsonReply(reply)
