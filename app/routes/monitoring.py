"""Routes for monitoring: Prometheus metrics, and drift in recent traffic."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CurrentRuntime
from churn.drift.detection import Drift

router = APIRouter(tags=["Operate"], responses=openapi.errors(401))


@router.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
async def metrics(runtime: CurrentRuntime) -> Response:
    """Requests, latency, refusals, scores and drift, summed across workers; accuracy in use."""
    from app.serving.prometheus import CONTENT_TYPE, expose

    writer = runtime.served.writer
    accuracy = await writer.accuracy() if writer else None
    return Response(expose(runtime.traffic, runtime.served, accuracy), media_type=CONTENT_TYPE)


@router.get("/drift", summary="Compare recent traffic with training", response_model=Drift)
async def drift(runtime: CurrentRuntime) -> Response:
    """Judges the last 24 hours of this version's traffic, as `churn drift` judges a file."""
    return JsonReply(runtime.served.drift())
