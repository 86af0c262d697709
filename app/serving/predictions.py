"""Scores JSON records, and shapes the replies of the scoring routes."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

from msgspec import UNSET
from starlette.responses import Response

from app.http.errors import refusal
from app.http.replies import BatchReply, ErrorReply, JsonReply, Prediction, PredictReply
from app.serving.monitored_model import MonitoredModel
from churn.models.version import ModelVersion
from churn.scoring.entry import Observer, score

# A record gets at most this many warnings, so that a reply stays small.
_MOST_WARNINGS = 20
# One caller's records tend to share their faults. Caching is safe, as no note holds a sent value.
_refusal = lru_cache(maxsize=64)(refusal)


def predictions_for(
    served: MonitoredModel, records: list[object], observers: Sequence[Observer], reasons: int = 0
) -> list[Prediction]:
    """A prediction or a refusal for each record, as `served.decoder` decoded them."""
    checked, ids = served.decoder.check(records)
    scores = score(served.model, checked, ids, reasons, observers)
    verdicts = (scores.probabilities > served.model.threshold).tolist()
    reply_ids: Sequence[Any] = ids
    if not all(ids):
        reply_ids = [customer or UNSET for customer in ids] if any(ids) else [UNSET] * len(ids)
    predictions = list(
        map(Prediction, reply_ids, scores.probabilities.tolist(), verdicts, repeat(()))
    )
    for row, notes in checked.warnings.items():
        predictions[row].warnings = list(map(str, notes[:_MOST_WARNINGS]))
        predictions[row].warned_fields = [note.field for note in notes[:_MOST_WARNINGS]]
    if scores.reasons:
        listed = served.model.explainer.listed(scores.reasons)
        for row, row_reasons in zip(checked.accepted.tolist(), listed, strict=True):
            predictions[row].reasons = row_reasons
    for row, notes in checked.problems.items():
        error = _refusal(tuple(notes), checked.values.shape[1])
        predictions[row] = Prediction(reply_ids[row], error=error)
    return predictions


def single_reply(model: ModelVersion, predictions: list[Prediction], reasons: int) -> Response:
    """The reply of `/predict`. A refused record gets status 422."""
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
        warned_fields=scored.warned_fields,
        reasons=scored.reasons,
        base_probability=model.explainer.base if reasons else UNSET,
    )
    return JsonReply(reply)


def batch_reply(model: ModelVersion, predictions: list[Prediction], reasons: int) -> Response:
    """The reply of `/predict/batch`, in which refused records stand among the scored ones."""
    reply = BatchReply(
        model_version=model.version,
        threshold=model.threshold,
        base_probability=model.explainer.base if reasons else UNSET,
        predictions=predictions,
    )
    return JsonReply(reply)
