from fastapi import APIRouter, Request, Response
from msgspec import UNSET

from app import openapi
from app.limits import declared_size, parse_json, refuse_containers, refuse_length
from app.predictions import predictions_for
from app.replies import BatchReply, ErrorReply, JsonReply, Prediction, PredictReply
from app.runtime import runtime_of
from churn.errors import InputError
from churn.model import Model
from churn.reasons import MOST_REASONS

router = APIRouter(tags=["Score"], responses=openapi.errors())

# Up to this many bytes, a batch gains more from sharing the queue than from decoding by column.
_SMALL_BATCH = 32_768
_WHAT_IF = {
    "name": "what_if",
    "in": "query",
    "description": "The record is no real customer, so it stays out of the drift and score counts.",
    "schema": {"type": "boolean"},
}


@router.post(
    "/predict",
    summary="Score one customer",
    responses={200: openapi.json_of("PredictReply")},
    openapi_extra=openapi.body("Customer") | {"parameters": [openapi.REASONS, _WHAT_IF]},
)
async def predict(request: Request) -> Response:
    """Gives the probability that the customer leaves, or refuses the record and says why."""
    runtime, reasons = runtime_of(request), reasons_asked(request)
    record, queue = parse_json(await runtime.limits.light_body(request)), runtime.queue
    model, real = queue.served.model, b"what_if=true" not in request.scope["query_string"]
    if reasons or not real:
        checked, ids = model.validator.check([record])
        [scored] = await runtime.limits.batches.run(
            predictions_for, queue.served, checked, ids, reasons, real
        )
    else:
        [scored] = await queue.predict([record])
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


@router.post(
    "/predict/batch",
    summary="Score many customers",
    responses={200: openapi.json_of("BatchReply")},
    openapi_extra=openapi.body("Batch") | {"parameters": [openapi.REASONS]},
)
async def predict_batch(request: Request) -> Response:
    """Gives a score or an error for each record, in order. A bad record costs only itself."""
    runtime, reasons = runtime_of(request), reasons_asked(request)

    most, size = runtime.settings.max_batch, declared_size(request)
    if size is not None and size <= _SMALL_BATCH and not reasons:
        records, queue = _records(await runtime.limits.light_body(request), most), runtime.queue
        return _batch_reply(queue.served.model, await queue.predict(records), reasons)

    def work(body: bytes) -> Response:
        served = runtime.served
        refuse_containers(body)
        if uniform := served.uniform.columns(body):
            keys, columns = uniform
            refuse_length(len(columns[0]), most)
            checked, ids = served.model.validator.check_columns(keys, columns, len(columns[0]))
        else:
            checked, ids = served.model.validator.check(_records(body, most))
        return _batch_reply(served.model, predictions_for(served, checked, ids, reasons), reasons)

    return await runtime.limits.work_on_body(request, work, heavy=bool(reasons))


def _records(body: bytes, most: int) -> list[object]:
    batch = parse_json(body)
    records = batch.get("customers") if isinstance(batch, dict) else None
    if not isinstance(records, list):
        raise InputError('the body must be {"customers": [record, ...]}')
    refuse_length(len(records), most)
    return records


def _batch_reply(model: Model, predictions: list[Prediction], reasons: int) -> Response:
    reply = BatchReply(
        model_version=model.version,
        threshold=model.threshold,
        base_probability=model.explainer.base if reasons else UNSET,
        predictions=predictions,
    )
    return JsonReply(reply)


def reasons_asked(request: Request) -> int:
    if not request.scope["query_string"]:
        return 0
    asked = request.query_params.get("reasons", "0")
    if not (asked.isascii() and asked.isdigit() and len(asked) < 9 and int(asked) <= MOST_REASONS):
        raise InputError(f"reasons must be a whole number from 0 to {MOST_REASONS}")
    return int(asked)
