"""Checks that the installed uvicorn has the private parts that churn's server builds on."""

import asyncio
from contextlib import closing

import uvicorn

# Churn's protocols and server read or override each of these attributes of uvicorn's protocol.
_NEEDED = (
    "app",
    "client",
    "cycle",
    "deadline",
    "flow",
    "loop",
    "server",
    "server_state",
    "transport",
    "on_message_begin",
    "on_headers_complete",
    "on_body",
    "retire",
    "on_message_complete",
    "shutdown",
    "_unset_keepalive_if_required",
    "timeout_keep_alive",
)


def misfit() -> str | None:
    """Why the installed uvicorn does not fit, or None if it does."""
    try:
        from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
        from uvicorn.server import ServerState

        import app.server.fast_protocol  # noqa: F401

        config = uvicorn.Config(_no_app, ws="none", lifespan="off", log_config=None)
        with closing(asyncio.new_event_loop()) as loop:
            protocol = HttpToolsProtocol(config, ServerState(), {}, loop)
    except (ImportError, TypeError, AttributeError) as error:
        return str(error)
    missing = [name for name in _NEEDED if not hasattr(protocol, name)]
    return f"its protocol has no {', '.join(missing)}" if missing else None


async def _no_app(scope: object, receive: object, send: object) -> None:
    """Uvicorn's settings need an app, which is never called."""
