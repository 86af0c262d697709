"""Routes that tell a load balancer whether the service is alive and ready."""

from typing import TypedDict

from fastapi import APIRouter

from app.openapi import document as openapi
from app.routes.dependencies import CurrentRuntime

router = APIRouter(tags=["Operate"], responses={403: openapi.errors()[403]})


class Health(TypedDict):
    status: str


class Readiness(Health):
    model_version: str


@router.get("/health", summary="Alive")
async def health() -> Health:
    """Answers for as long as the worker's event loop turns."""
    return {"status": "ok"}


@router.get("/ready", summary="Able to score", responses={503: openapi.errors()[503]})
async def ready(runtime: CurrentRuntime) -> Readiness:
    """Its model has passed its hashes and probe scores, and any journal can be written."""
    runtime.refuse_unless_ready()
    return {"status": "ready", "model_version": runtime.served.model.version}
