"""Stops uvicorn's server without losing a request, and within a deadline."""

import asyncio
import os
import socket
import threading
from contextlib import suppress
from functools import partial

import uvicorn

from app.telemetry import logs

# A busy connection sends its next request within this time, and is told to close in the reply.
_NOTICE_SECONDS = 1.0
# How often to look whether all connections have closed: too short for anyone to notice the wait.
_POLL_SECONDS = 0.02


class DrainingServer(uvicorn.Server):
    """A server that answers what has arrived before it stops, for up to `most_seconds`."""

    def __init__(self, config: uvicorn.Config, most_seconds: float) -> None:
        super().__init__(config)
        self._most_seconds = most_seconds

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Work on a thread cannot be cancelled, so the deadline ends the whole process.
        deadline = threading.Timer(self._most_seconds, self._give_up)
        deadline.daemon = True
        deadline.start()
        self.server_state.lame_duck = True
        await self._stop_listening(sockets or [])
        connections = self.server_state.connections
        for connection in list(connections):
            connection.retire(within=_NOTICE_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(_NOTICE_SECONDS):
                while connections:
                    await asyncio.sleep(_POLL_SECONDS)
        await super().shutdown(sockets)

    async def _stop_listening(self, sockets: list[socket.socket]) -> None:
        """Closes the listening sockets, and serves the connections that were waiting on them.

        Closing a socket resets the connections in its backlog, so a duplicate of each stays open
        until those have been accepted.
        """
        spares = [listener.dup() for listener in sockets]
        for listener in (*self.servers, *sockets):
            listener.close()  # type: ignore[attr-defined]
        await asyncio.sleep(0)  # The loop closes its own copies on its next turn.
        waiting = []
        for spare in spares:
            with spare, suppress(OSError):
                spare.setblocking(False)
                while True:  # `accept` raises once the backlog is empty.
                    waiting.append(spare.accept()[0])
        protocol = partial(
            self.config.http_protocol_class,
            config=self.config,  # type: ignore[call-arg]
            server_state=self.server_state,
            app_state=self.lifespan.state,
        )
        adopt = partial(asyncio.get_running_loop().connect_accepted_socket, protocol)
        adoptions = (adopt(connection, ssl=self.config.ssl) for connection in waiting)
        await asyncio.gather(*adoptions, return_exceptions=True)

    def _give_up(self) -> None:
        logs.log(
            "error", f"Stopping with requests unanswered, after {self._most_seconds:g} seconds"
        )
        logs.flush()
        os._exit(0)
