"""The FastAPI application."""

import asyncio
import gc
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from app import logs
from app.exchange import Exchange
from app.openapi import DESCRIPTION, describe
from app.problems import EXPECTED, error_response
from app.routes import ROUTERS, assets, inference, predict
from app.runtime import Runtime
from app.settings import Settings
from app.traffic import OTHER
from churn.errors import ChurnError
from churn.model import Model

# These routes take nothing but the request, so they skip FastAPI's layers, which would cost more
# than scoring does.
_DIRECT = {
    "/predict": predict.predict,
    "/predict/batch": predict.predict_batch,
    inference.INFER: inference.infer,
}


class Service(FastAPI):
    runtime: Runtime

    def __init__(self) -> None:
        super().__init__(
            title="churn",
            version=version("churn"),
            description=DESCRIPTION,
            openapi_url=None,
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
            exception_handlers=dict.fromkeys((*EXPECTED, Exception), _answer),
            # OpenTelemetry would record paths and error messages, which may hold customers' data.
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        for router in ROUTERS:
            self.include_router(router)
        assets.mount(self)
        self.paths = [
            r.path for router in ROUTERS for r in router.routes if isinstance(r, APIRoute)
        ]

    def load(self, settings: Settings) -> None:
        """Start-up does this from the environment, unless it has been done."""
        self.runtime = Runtime(settings, self.paths)

    def openapi(self) -> dict[str, Any]:
        return self.document(self.runtime.served.model)

    def document(self, model: Model | None) -> dict[str, Any]:
        return describe(super().openapi(), model)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._serve(scope, receive, send)
        elif scope["type"] == "lifespan":
            await self._live(receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        runtime, path, method, status = self.runtime, _path(scope), scope["method"], 0
        headers = scope["churn.headers"] = dict(scope["headers"])
        scope["churn.runtime"] = runtime
        exchange = Exchange(runtime, path, headers)

        def reply(message: Message) -> Any:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", exchange.id.encode())]
            return send(message)

        try:
            runtime.access.check(scope, path, headers)
            if method == "POST" and path in _DIRECT:
                response = await _DIRECT[path](Request(scope, receive))
                await response(scope, receive, reply)
            else:
                await super().__call__(scope, receive, reply)
        except Exception as error:
            response = exchange.failure(error)
            if not status:
                await response(scope, receive, reply)
        route = getattr(scope.get("route"), "path", path)
        exchange.end(
            method if method.isalpha() else OTHER, route if route in self.paths else OTHER, status
        )

    async def _live(self, receive: Receive, send: Send) -> None:
        """The lifespan protocol, spoken here so that a bad store is one line and no traceback."""
        await receive()
        try:
            if not hasattr(self, "runtime"):
                self.load(Settings.read())
        except ChurnError as error:
            await send({"type": "lifespan.startup.failed", "message": f"churn: {error}"})
            return
        logs.start()
        gc.freeze()  # What start-up made stays, so no collection need look at it.
        keeping_up = asyncio.create_task(self.runtime.keep_up())
        await send({"type": "lifespan.startup.complete"})
        await receive()
        keeping_up.cancel()
        self.runtime.served.flush()
        await asyncio.to_thread(logs.flush)
        await send({"type": "lifespan.shutdown.complete"})


async def _answer(request: Request, error: Exception) -> Response:
    return error_response(error, _path(request.scope))


def _path(scope: Scope) -> str:
    """Without the prefix under which a proxy may have mounted the service."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))
