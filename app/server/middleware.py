"""Checks each request's key, and gives it an id, a count and a line in the log."""

import sys
from collections.abc import Awaitable
from itertools import chain

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.errors import head_too_long
from app.http.limits import LONGEST_HEAD
from app.server.request_context import RequestContext
from app.serving.runtime import Runtime
from app.telemetry.traffic import OTHER
from churn.errors import ChurnError


class RequestMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._request(scope, receive, send)
        elif scope["type"] == "lifespan":
            await self._app(scope, receive, lambda message: send(_without_traceback(message)))
        else:
            await self._app(scope, receive, send)

    async def _request(self, scope: Scope, receive: Receive, send: Send) -> None:
        runtime: Runtime = scope["app"].state.runtime
        path, method, status, headers = path_of(scope), scope["method"], 0, dict(scope["headers"])
        context = RequestContext(runtime, path, headers)

        def reply(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", context.id.encode())]
            return send(message)

        try:
            target = len(scope["path"]) + len(scope["query_string"])
            if target + sum(map(len, chain(*scope["headers"]))) > LONGEST_HEAD:
                raise head_too_long()
            runtime.access.check(scope, path, headers)
            await self._app(scope, receive, reply)
        except Exception as error:
            response = context.failure(error)
            if not status:
                await response(scope, receive, reply)
        route = getattr(scope.get("route"), "path_format", path)
        route = route if route in runtime.traffic.routes else OTHER
        context.end(method if method.isalpha() else OTHER, route, status)


def path_of(scope: Scope) -> str:
    """Without the prefix under which a proxy may have mounted the service."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def _without_traceback(message: Message) -> Message:
    """A bad store or setting stops the server with one line."""
    if message["type"] == "lifespan.startup.failed" and isinstance(sys.exception(), ChurnError):
        return {**message, "message": f"churn: {sys.exception()}"}
    return message
