import asyncio
from collections.abc import Callable

from fastapi import APIRouter, Request, Response

from app import openapi
from app.access import Headers
from app.limits import LIGHT_BODY, declared_size, refuse_containers, refuse_length
from app.predictions import batch_reply, predictions_for, single_reply
from app.queue import Deliver
from app.runtime import Runtime, runtime_of
from app.served import Served
from churn.errors import InputError
from churn.reasons import MOST_REASONS
from churn.spelling import FLAG_WORDS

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
async def predict(request: Request) -> Response:
    """Gives the probability that the customer leaves, or refuses the record and says why."""
    runtime, reasons = runtime_of(request), reasons_asked(request)
    real = not _is_what_if(request)
    if real and not reasons:
        return await _awaited(answer_one, request)
    body, served = await runtime.limits.light_body(request), runtime.served
    records = [served.reader.record(body)]
    predictions = await runtime.limits.batches.run(predictions_for, served, records, reasons, real)
    return single_reply(served.model, predictions, reasons)


def answer_one(runtime: Runtime, headers: Headers, body: bytes, deliver: Deliver) -> None:
    """The body is JSON whatever its content type says: plain `curl -d` calls its JSON a form."""
    queue = runtime.queue
    queue.put([queue.served.reader.record(body)], single_reply, deliver)


@router.post(
    "/predict/batch",
    summary="Score many customers",
    responses={200: openapi.json_of("BatchReply")},
    openapi_extra=openapi.body("Batch") | {"parameters": [openapi.REASONS]},
)
async def predict_batch(request: Request) -> Response:
    """Gives a score or an error for each record, in order. A bad record costs only itself."""
    runtime, reasons, size = runtime_of(request), reasons_asked(request), declared_size(request)
    if size is not None and size <= LIGHT_BODY and not reasons:
        return await _awaited(answer_many, request)

    def work(body: bytes) -> Response:
        served = runtime.served
        records = _records(served, body, runtime.settings.max_batch)
        return batch_reply(served.model, predictions_for(served, records, reasons), reasons)

    return await runtime.limits.work_on_body(request, work, heavy=True)


def answer_many(runtime: Runtime, headers: Headers, body: bytes, deliver: Deliver) -> None:
    queue = runtime.queue
    queue.put(_records(queue.served, body, runtime.settings.max_batch), batch_reply, deliver)


def _records(served: Served, body: bytes, most: int) -> list[object]:
    refuse_containers(body)
    records = served.reader.batch(body)
    if records is None:
        raise InputError('the body must be {"customers": [record, ...]}')
    refuse_length(len(records), most)
    return records


async def _awaited(
    answer: Callable[[Runtime, Headers, bytes, Deliver], None], request: Request
) -> Response:
    runtime = runtime_of(request)
    body = await runtime.limits.light_body(request)
    future: asyncio.Future[Response | Exception] = asyncio.Future()

    def deliver(outcome: Response | Exception) -> None:
        if not future.cancelled():
            future.set_result(outcome)

    answer(runtime, request.scope["churn.headers"], body, deliver)
    if isinstance(outcome := await future, Exception):
        raise outcome
    return outcome


def reasons_asked(request: Request) -> int:
    if not request.scope["query_string"]:
        return 0
    asked = request.query_params.get("reasons", "0")
    if not (asked.isascii() and asked.isdigit() and len(asked) < 9 and int(asked) <= MOST_REASONS):
        raise InputError(f"reasons must be a whole number from 0 to {MOST_REASONS}")
    return int(asked)


def _is_what_if(request: Request) -> bool:
    asked = request.scope["query_string"] and request.query_params.get("what_if")
    if (meaning := FLAG_WORDS.get((asked or "false").casefold())) is None:
        raise InputError("what_if must be true or false")
    return bool(meaning)
