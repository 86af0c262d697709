"""The Open Inference Protocol (KServe v2) over REST."""

from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request, Response
from msgspec import UNSET, Raw

from app.http.access import Headers
from app.http.errors import HttpError, error_response
from app.http.replies import JsonReply, Prediction
from app.kserve.inference import OUTPUTS, checked_request, lone_record, reply_to, run_inference
from app.kserve.tensors import InferRequest
from app.openapi import document as openapi
from app.routes.answering import answer_by_cost
from app.routes.dependencies import CurrentRuntime
from app.serving.batcher import Ask
from app.serving.monitored_model import MonitoredModel
from app.serving.receipts import Deliver, Receipts, deliver_when_recorded
from app.serving.runtime import Runtime
from churn.models.version import ModelVersion
from churn.records.schema import Category, Field

_MODEL = "/v2/models/churn"
_VERSIONED = _MODEL + "/versions/{version}"
INFER = _MODEL + "/infer"
_JSON_LENGTH = "Inference-Header-Content-Length"


router = APIRouter(tags=["Open Inference Protocol"])
_GUARDED = openapi.errors(401, shape="InferenceErrorReply")
_OPEN: dict[int | str, Any] = {403: _GUARDED[403]}
_UNREADY = {503: openapi.errors(shape="InferenceErrorReply")[503]}


@router.get("/v2", responses=_GUARDED)
async def server_metadata() -> dict[str, Any]:
    return {"name": "churn", "version": version("churn"), "extensions": ["binary_tensor_data"]}


@router.get("/v2/health/live", responses=_OPEN)
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/v2/health/ready", responses=_OPEN | _UNREADY)
async def server_ready(runtime: CurrentRuntime) -> dict[str, bool]:
    runtime.refuse_unless_ready()
    return {"ready": True}


@router.get(_MODEL + "/ready", responses=_GUARDED | _UNREADY)
@router.get(_VERSIONED + "/ready", include_in_schema=False)
async def model_ready(request: Request, runtime: CurrentRuntime) -> dict[str, Any]:
    runtime.refuse_unless_ready()
    return {"name": "churn", "ready": bool(_served(request, runtime))}


@router.get(_MODEL, responses=_GUARDED)
@router.get(_VERSIONED, include_in_schema=False)
async def model_metadata(request: Request, runtime: CurrentRuntime) -> dict[str, Any]:
    model = _served(request, runtime).model
    inputs = {field.name: _datatype(field) for field in model.schema.fields}
    ends: dict[str, Any] = {"inputs": inputs, "outputs": OUTPUTS}
    return {"name": "churn", "versions": [model.version], "platform": model.engine_name} | {
        end: [{"name": name, "datatype": kind, "shape": [-1]} for name, kind in tensors.items()]
        for end, tensors in ends.items()
    }


@router.post(
    INFER,
    responses=openapi.errors(shape="InferenceErrorReply")
    | {200: {"content": {"application/octet-stream": {}}}},
)
@router.post(_VERSIONED + "/infer", include_in_schema=False)
async def infer(request: Request, runtime: CurrentRuntime) -> Response:
    """Each field is an input tensor. One refused customer refuses the request, and is named."""
    headers = dict(request.headers.raw)
    served, most = _served(request, runtime), runtime.settings.max_batch

    def heavy(body: bytes) -> Response:
        return _reply(*run_inference(served, *_read(headers, body, most), served.observers()))

    # A request that names its version must not be answered by the next one.
    light = None if request.path_params else answer_plain
    return await answer_by_cost(request, runtime, runtime.limits.largest_body, light, heavy, Ask())


def answer_plain(runtime: Runtime, headers: Headers, body: bytes, _: Ask, deliver: Deliver) -> None:
    served, (request, binary) = runtime.served, _read(headers, body, runtime.settings.max_batch)
    keys = [tensor.name for tensor in request.inputs]
    served.gauge.refuse_heavy(request.inputs[0].shape[0], [keys])
    if record := lone_record(request, binary):
        runtime.batcher.put([record], Ask(), partial(_lone_reply, served, request), deliver)
        return
    receipts: Receipts = []
    reply = _reply(*run_inference(served, request, binary, served.observers(receipts)))
    deliver_when_recorded(receipts, [deliver], [reply])


def _lone_reply(
    served: MonitoredModel,
    request: InferRequest,
    model: ModelVersion,
    found: list[Prediction],
    _: int,
) -> Response:
    [scored] = found
    if scored.error is UNSET and not scored.warnings:
        return _reply(*reply_to(request, model, [scored.churn_probability], [scored.churn], {}))
    try:  # Notes are worded by the general path. The record has been counted already.
        return _reply(*run_inference(served, request, b"", ()))
    except HttpError as error:
        return error_response(error, INFER)


def _read(headers: Headers, body: bytes, most: int) -> tuple[InferRequest, bytes]:
    length = headers.get(_JSON_LENGTH.lower().encode())
    if length is not None and not (length.isdigit() and len(length) < 12):
        raise HttpError(400, f"{_JSON_LENGTH} must be a number of bytes")
    split = len(body) if length is None else int(length)
    return checked_request(body[:split], most), body[split:]


def _reply(header: bytes, binary: bytes) -> Response:
    if not binary:
        return JsonReply(Raw(header))
    return Response(
        header + binary, 200, {_JSON_LENGTH: str(len(header))}, "application/octet-stream"
    )


def _served(request: Request, runtime: Runtime) -> MonitoredModel:
    served = runtime.served
    if request.path_params.get("version") not in (None, served.model.version):
        raise HttpError(404, f"the version in service is {served.model.version}")
    return served


def _datatype(field: Field) -> str:
    if field.kind == "number":
        return "FP64"
    return "BYTES" if isinstance(field, Category) and isinstance(field.values[0], str) else "INT64"
