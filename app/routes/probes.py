from fastapi import APIRouter
from typing_extensions import TypedDict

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


@router.get("/ready", summary="Able to score")
async def ready(runtime: CurrentRuntime) -> Readiness:
    """A worker answers only once its model has passed its hashes and its probe scores."""
    return {"status": "ready", "model_version": runtime.served.model.version}
