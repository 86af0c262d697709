"""Runs several workers on one socket, and replaces any that dies."""

import multiprocessing
import socket
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from app.telemetry.logs import log
from churn.errors import ChurnError

# What uvicorn exits with if the app cannot start. Another worker would fare no better.
FAILED_TO_START = 3
_PAUSE_SECONDS = 0.2


def supervise(work: Callable[[socket.socket], None], listener: socket.socket, count: int) -> None:
    """Runs until an exception, such as a signal handler's, and then lets the workers finish.

    Uvicorn's own supervisor cannot run another kind of server, and waits out its whole timeout for
    a worker that dies during a health check.
    """

    def start() -> BaseProcess:
        # A forked process would inherit the locks of this one's threads.
        worker = multiprocessing.get_context("spawn").Process(target=work, args=(listener,))
        worker.start()
        return worker

    workers: list[BaseProcess] = []
    try:
        while True:
            while len(workers) < count:
                workers.append(start())
            ended = wait([worker.sentinel for worker in workers])
            for worker in [each for each in workers if each.sentinel in ended]:
                worker.join()
                workers.remove(worker)
                if worker.exitcode == FAILED_TO_START:
                    raise ChurnError("a worker could not start; the log says why")
                log("error", f"Worker {worker.pid} ended with {worker.exitcode}, and is replaced")
            time.sleep(_PAUSE_SECONDS)
    finally:
        listener.close()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()
