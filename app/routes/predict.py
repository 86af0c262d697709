"""Routes that score customers sent as JSON, one or many."""

from typing import Any

from fastapi import APIRouter, Request, Response

from app.http.access import Headers
from app.http.limits import LIGHT_BODY, refuse_containers, refuse_length
from app.openapi import document as openapi
from app.routes.answering import answer_by_cost
from app.routes.dependencies import CurrentRuntime, ask_of
from app.serving.batcher import Ask
from app.serving.cost import HeavyWorkError
from app.serving.monitored_model import MonitoredModel
from app.serving.predictions import batch_reply, predictions_for, single_reply
from app.serving.receipts import Deliver
from app.serving.runtime import Runtime
from churn.errors import InputError
from churn.records.json_decoder import CompiledRecord
from churn.records.validator import is_record, shared_keys

router = APIRouter(tags=["Score"], responses=openapi.errors())


@router.post(
    "/predict",
    summary="Score one customer",
    responses={200: openapi.json_of("PredictReply")},
)
async def predict(request: Request, runtime: CurrentRuntime) -> Response:
    """Gives the probability that the customer leaves, or refuses the record and says why."""
    reasons, real = ask = ask_of(request.query_params)

    def work(body: bytes) -> Response:
        served = runtime.served
        observers = served.observers() if real else ()
        predictions = predictions_for(served, [served.decoder.record(body)], observers, reasons)
        return single_reply(served.model, predictions, reasons)

    return await answer_by_cost(request, runtime, LIGHT_BODY, answer_one, work, ask)


def answer_one(runtime: Runtime, headers: Headers, body: bytes, ask: Ask, deliver: Deliver) -> None:
    """The body is JSON whatever its content type says: plain `curl -d` calls its JSON a form."""
    batcher = runtime.batcher
    records = [batcher.served.decoder.record(body)]
    batcher.put(_if_light(batcher.served, records, ask), ask, single_reply, deliver)


@router.post(
    "/predict/batch",
    summary="Score many customers",
    responses={200: openapi.json_of("BatchReply")},
)
async def predict_batch(request: Request, runtime: CurrentRuntime) -> Response:
    """Gives a score or an error for each record, in order. A bad record costs only itself."""
    reasons, real = ask = ask_of(request.query_params)

    def work(body: bytes) -> Response:
        served = runtime.served
        records = _records(served, body, runtime.settings.max_batch)
        predictions = predictions_for(served, records, served.observers() if real else (), reasons)
        return batch_reply(served.model, predictions, reasons)

    return await answer_by_cost(
        request, runtime, runtime.limits.largest_body, answer_many, work, ask
    )


def answer_many(
    runtime: Runtime, headers: Headers, body: bytes, ask: Ask, deliver: Deliver
) -> None:
    batcher = runtime.batcher
    runtime.limits.memory.refuse_if_spent()
    records = _records(batcher.served, body, runtime.settings.max_batch)
    batcher.put(_if_light(batcher.served, records, ask), ask, batch_reply, deliver)


def _if_light(served: MonitoredModel, records: list[Any], ask: Ask) -> list[object]:
    """The size of the body bounds the cost of records that the compiled decoder has read."""
    if ask.reasons and len(records) > served.most_explained:
        raise HeavyWorkError
    if records and not isinstance(records[0], CompiledRecord):
        keys = shared_keys(records)
        layouts = {keys} if keys else {tuple(one) for one in records if is_record(one)}
        served.gauge.refuse_heavy(len(records), layouts)
    return records


def _records(served: MonitoredModel, body: bytes, most: int) -> list[object]:
    refuse_containers(body)
    records = served.decoder.batch(body)
    if records is None:
        raise InputError('the body must be {"customers": [record, ...]}', code="not_a_batch")
    refuse_length(len(records), most)
    return records
