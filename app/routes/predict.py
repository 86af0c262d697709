from fastapi import APIRouter, Request, Response

from app import openapi
from app.limits import LIGHT_BODY, parse_json, read_body, refuse_length
from app.predictions import predict_records
from app.replies import BatchReply, PredictReply, json_response
from app.runtime import runtime_of
from app.served import Served
from churn.errors import InputError
from churn.reasons import MOST_REASONS

router = APIRouter(tags=["Score"], responses=openapi.errors())

_WHAT_IF = {
    "name": "what_if",
    "in": "query",
    "description": "The record is no real customer, so it stays out of the drift and score counts.",
    "schema": {"type": "boolean"},
}


@router.post(
    "/predict",
    summary="Score one customer",
    response_model=PredictReply,
    openapi_extra=openapi.body("Customer") | {"parameters": [openapi.REASONS, _WHAT_IF]},
)
async def predict(request: Request) -> Response:
    """Gives the probability that the customer leaves, or refuses the record and says why."""
    runtime, reasons = runtime_of(request), reasons_asked(request)
    record, queue = parse_json(await read_body(request, LIGHT_BODY)), runtime.queue
    real = b"what_if=true" not in request.scope["query_string"]
    if reasons or not real:
        [prediction] = await runtime.batches.run(
            predict_records, queue.served, [record], reasons, real
        )
    else:
        prediction = await queue.predict(record)
    if "error" in prediction:
        return json_response({"error": prediction["error"]}, 422)
    return json_response({**prediction, **_about(queue.served, reasons)})


@router.post(
    "/predict/batch",
    summary="Score many customers",
    response_model=BatchReply,
    openapi_extra=openapi.body("Batch") | {"parameters": [openapi.REASONS]},
)
async def predict_batch(request: Request) -> Response:
    """Gives a score or an error for each record, in order. A bad record costs only itself."""
    runtime, reasons = runtime_of(request), reasons_asked(request)

    def work(body: bytes) -> Response:
        batch, served = parse_json(body), runtime.served
        records = batch.get("customers") if isinstance(batch, dict) else None
        if not isinstance(records, list):
            raise InputError('the body must be {"customers": [record, ...]}')
        refuse_length(len(records), runtime.settings.max_batch)
        predictions = predict_records(served, records, reasons)
        return json_response({**_about(served, reasons), "predictions": predictions})

    return await runtime.work_on_body(request, work, heavy=bool(reasons))


def reasons_asked(request: Request) -> int:
    if not request.scope["query_string"]:
        return 0
    asked = request.query_params.get("reasons", "0")
    if not (asked.isascii() and asked.isdigit() and len(asked) < 9 and int(asked) <= MOST_REASONS):
        raise InputError(f"reasons must be a whole number from 0 to {MOST_REASONS}")
    return int(asked)


def _about(served: Served, reasons: int) -> dict[str, object]:
    about = {"threshold": served.model.threshold, "model_version": served.model.version}
    return about | {"base_probability": served.model.explainer.base} if reasons else about
