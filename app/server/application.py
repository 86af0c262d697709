"""Builds the FastAPI application."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response

from app.http.errors import EXPECTED, error_response
from app.openapi.document import DESCRIPTION
from app.routes import assets
from app.routes.routers import ROUTE_PATHS, ROUTERS
from app.server.middleware import RequestMiddleware, path_of
from app.serving.runtime import Runtime
from app.settings import Settings
from app.telemetry import logs


def create_app(settings: Settings | None = None) -> FastAPI:
    """With `settings` the model is loaded now; otherwise at start-up, from the environment."""
    app = FastAPI(
        title="churn",
        version=version("churn"),
        description=DESCRIPTION,
        openapi_url=None,  # A route serves it, since it depends on the model and the caller's key.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(EXPECTED, _error_reply),
        # OpenTelemetry would record paths and error messages, which may hold customers' data.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    # A lifespan on the app itself would make FastAPI ignore start-up handlers that are added later.
    for router in (APIRouter(lifespan=_lifespan), *ROUTERS):
        app.include_router(router)
    assets.mount(app)
    app.add_middleware(RequestMiddleware)
    if settings:
        app.state.runtime = Runtime(settings, ROUTE_PATHS)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    if not hasattr(app.state, "runtime"):
        app.state.runtime = Runtime(Settings.read(), ROUTE_PATHS)
    runtime: Runtime = app.state.runtime
    logs.start()
    gc.freeze()  # What start-up made stays, so no collection need pause requests to look at it.
    maintenance = asyncio.create_task(runtime.maintain())
    yield
    maintenance.cancel()
    runtime.stop()
    await asyncio.to_thread(logs.flush)


async def _error_reply(request: Request, error: Exception) -> Response:
    return error_response(error, path_of(request.scope))
