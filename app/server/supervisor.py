"""Runs several workers, and replaces one that dies."""

from uvicorn.supervisors import Multiprocess


class Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        # Uvicorn keeps the worker's end of its health check's pipe open in this process too. So if
        # a worker died between a ping and its answer, the check would wait out its whole timeout.
        for worker in self.processes:
            if workers_end := getattr(worker, "child_conn", None):
                workers_end.close()
        super().keep_subprocess_alive()
