from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from app import openapi
from app.replies import JsonReply
from app.runtime import runtime_of
from churn.drift import Drift

router = APIRouter(tags=["Operate"], responses=openapi.errors(401))


@router.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Requests, latency, refusals, scores and drift, summed across workers."""
    from app.exposition import CONTENT_TYPE, expose

    runtime = runtime_of(request)
    return Response(expose(runtime.traffic, runtime.served), media_type=CONTENT_TYPE)


@router.get("/drift", summary="Compare recent traffic with training", response_model=Drift)
async def drift(request: Request) -> Response:
    """Judges the last 24 hours of this version's traffic, as `churn drift` judges a file."""
    return JsonReply(runtime_of(request).served.drift())
