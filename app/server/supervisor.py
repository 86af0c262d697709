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

# Runs a worker. It sends its connection what it serves once it has loaded, or else its error.
Work = Callable[[socket.socket, Connection], None]

# What uvicorn exits with if the app cannot start. Another worker would fare no better.
_FAILED_TO_START = 3
_PAUSE_SECONDS = 0.2
_NO_START = "a worker could not start; the log says why"


def supervise(
    work: Work, listener: socket.socket, count: int, greet: Callable[[Any], None]
) -> None:
    """Runs until an exception, such as a signal handler's, and then lets the workers finish.

    `greet` is given what the first worker to load has sent.

    Uvicorn's own supervisor cannot run another kind of server, and waits out its whole timeout for
    a worker that dies during a health check.
    """

    workers: dict[BaseProcess, Connection] = {}

    def start() -> None:
        # A forked process would inherit the locks of this one's threads.
        spawning = multiprocessing.get_context("spawn")
        ours, theirs = spawning.Pipe(duplex=False)
        with theirs:
            worker = spawning.Process(target=work, args=(listener, theirs))
            worker.start()
        workers[worker] = ours

    try:
        for _ in range(count):
            start()
        first: Any = wait([*workers.values()])[0]
        if (loaded := _report(first)) is None:
            raise ChurnError(_NO_START)
        greet(loaded)
        while True:
            ended = wait([worker.sentinel for worker in workers])
            time.sleep(_PAUSE_SECONDS)
            for worker in [each for each in workers if each.sentinel in ended]:
                worker.join()
                with workers.pop(worker) as connection:
                    _report(connection)
                if worker.exitcode == _FAILED_TO_START:
                    raise ChurnError(_NO_START)
                log("error", f"Worker {worker.pid} ended with {worker.exitcode}, and is replaced")
                start()
    finally:
        listener.close()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _report(connection: Connection) -> object:
    """What a worker sent, or None if it has ended with nothing more. Raises its error."""
    try:
        sent = connection.recv()
    except EOFError:
        return None
    if isinstance(sent, ChurnError):
        raise sent
    return sent
