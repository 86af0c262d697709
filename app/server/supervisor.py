"""Runs several workers on one socket, and replaces any that dies."""

import multiprocessing
import socket
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from app.telemetry.logs import log
from churn.errors import ChurnError

# A worker's main function. Over the connection, it sends what it has loaded or else its error.
Work = Callable[[socket.socket, Connection], None]

# What uvicorn exits with if the app cannot start. Another worker would fare no better.
_FAILED_TO_START = 3
# A pause before each replacement keeps a worker that dies at once from using a whole core.
_PAUSE_SECONDS = 0.2


def supervise(
    work: Work, listener: socket.socket, count: int, greet: Callable[[Any], None]
) -> None:
    """Keeps `count` workers running until an exception, such as a signal handler's.

    It then asks the workers to stop, and waits for them. `greet` is called once, with what the
    first worker to load has sent.

    Uvicorn's own supervisor is not used, because it cannot run another kind of server, and it waits
    out its whole timeout for a worker that dies during a health check.
    """
    workers: dict[BaseProcess, Connection] = {}

    def start() -> None:
        # A forked process would inherit the locks of this one's threads.
        spawning = multiprocessing.get_context("spawn")
        receiver, sender = spawning.Pipe(duplex=False)
        with sender:
            worker = spawning.Process(target=work, args=(listener, sender))
            worker.start()
        workers[worker] = receiver

    try:
        for _ in range(count):
            start()
        first: Any = wait([*workers.values()])[0]
        if (loaded := _receive(first)) is None:
            raise _failed_to_start()
        greet(loaded)
        while True:
            ended = wait([worker.sentinel for worker in workers])
            time.sleep(_PAUSE_SECONDS)
            for worker in [worker for worker in workers if worker.sentinel in ended]:
                worker.join()
                with workers.pop(worker) as connection:
                    _receive(connection)
                if worker.exitcode == _FAILED_TO_START:
                    raise _failed_to_start()
                log("error", f"Worker {worker.pid} ended with {worker.exitcode}, and is replaced")
                start()
    finally:
        listener.close()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _failed_to_start() -> ChurnError:
    return ChurnError("a worker could not start; the log says why", code="worker_failed")


def _receive(connection: Connection) -> object:
    """What a worker sent, or None if it ended in silence. An error that it sent is raised."""
    try:
        sent = connection.recv()
    except EOFError:
        return None
    if isinstance(sent, ChurnError):
        raise sent
    return sent
