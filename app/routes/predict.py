import asyncio
from collections.abc import Callable

from fastapi import APIRouter, Request, Response

from app.http.access import Headers
from app.http.limits import LIGHT_BODY, declared_size, refuse_containers, refuse_length
from app.openapi import document as openapi
from app.routes.dependencies import CurrentRuntime, Reasons
from app.serving.batcher import Deliver
from app.serving.monitored_model import MonitoredModel
from app.serving.predictions import batch_reply, predictions_for, single_reply
from app.serving.runtime import Runtime
from churn.errors import InputError
from churn.records.spelling import FLAG_WORDS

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
    responses={200: openapi.json_of("PredictReply")},
    openapi_extra=openapi.body("Customer") | {"parameters": [openapi.REASONS, _WHAT_IF]},
)
async def predict(request: Request, runtime: CurrentRuntime, reasons: Reasons) -> Response:
    """Gives the probability that the customer leaves, or refuses the record and says why."""
    real = not _is_what_if(request)
    if real and not reasons:
        return await _awaited(answer_one, request, runtime)
    body, served = await runtime.limits.light_body(request), runtime.served
    records = [served.decoder.record(body)]
    predictions = await runtime.limits.batches.run(predictions_for, served, records, reasons, real)
    return single_reply(served.model, predictions, reasons)


def answer_one(runtime: Runtime, headers: Headers, body: bytes, deliver: Deliver) -> None:
    """The body is JSON whatever its content type says: plain `curl -d` calls its JSON a form."""
    batcher = runtime.batcher
    batcher.put([batcher.served.decoder.record(body)], single_reply, deliver)


@router.post(
    "/predict/batch",
    summary="Score many customers",
    responses={200: openapi.json_of("BatchReply")},
    openapi_extra=openapi.body("Batch") | {"parameters": [openapi.REASONS]},
)
async def predict_batch(request: Request, runtime: CurrentRuntime, reasons: Reasons) -> Response:
    """Gives a score or an error for each record, in order. A bad record costs only itself."""
    size = declared_size(request)
    if size is not None and size <= LIGHT_BODY and not reasons:
        return await _awaited(answer_many, request, runtime)

    def work(body: bytes) -> Response:
        served = runtime.served
        records = _records(served, body, runtime.settings.max_batch)
        return batch_reply(served.model, predictions_for(served, records, reasons), reasons)

    return await runtime.limits.work_on_body(request, work, heavy=True)


def answer_many(runtime: Runtime, headers: Headers, body: bytes, deliver: Deliver) -> None:
    batcher = runtime.batcher
    batcher.put(_records(batcher.served, body, runtime.settings.max_batch), batch_reply, deliver)


def _records(served: MonitoredModel, body: bytes, most: int) -> list[object]:
    refuse_containers(body)
    records = served.decoder.batch(body)
    if records is None:
        raise InputError('the body must be {"customers": [record, ...]}')
    refuse_length(len(records), most)
    return records


async def _awaited(
    answer: Callable[[Runtime, Headers, bytes, Deliver], None], request: Request, runtime: Runtime
) -> Response:
    body = await runtime.limits.light_body(request)
    future: asyncio.Future[Response | Exception] = asyncio.Future()

    def deliver(outcome: Response | Exception) -> None:
        if not future.cancelled():
            future.set_result(outcome)

    answer(runtime, dict(request.headers.raw), body, deliver)
    if isinstance(outcome := await future, Exception):
        raise outcome
    return outcome


def _is_what_if(request: Request) -> bool:
    asked = request.scope["query_string"] and request.query_params.get("what_if")
    if (meaning := FLAG_WORDS.get((asked or "false").casefold())) is None:
        raise InputError("what_if must be true or false")
    return bool(meaning)
