"""Starts a server on one core, and loads it from another with wrk. All traffic is on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

HERE = Path(__file__).parent
BIN = Path(sys.executable).parent
KEY = "a-key-for-benchmarks"
SERVER_CORE, LOAD_CORE = (str(core) for core in sorted(os.sched_getaffinity(0))[:2])


def _peer(name, *arguments):
    return [Path(sys.prefix, "peers", name, "bin", "python"), *(arguments or [f"on_{name}.py"])]


COMMANDS = {
    "churn": [BIN / "churn", "serve", "--demo"],
    "churn, plain uvicorn": [BIN / "uvicorn", "app.main:app"],
    "mosec": _peer("mosec"),
    "FastAPI + ONNX Runtime": _peer("fastapi"),
    "MLServer": _peer("mlserver"),
    "BentoML": _peer("bentoml", "-m", "bentoml", "serve", "on_bentoml:Churn", "--host=127.0.0.1"),
    "LitServe": _peer("litserve"),
    "FastAPI + Keras": [sys.executable, "on_keras.py"],
}


@dataclass
class Server:
    process: psutil.Popen
    url: str
    seconds_to_start: float

    def post(self, work, body):
        return httpx.post(self.url + work.path, content=body, headers=headers(work), timeout=60)

    def megabytes(self):
        family = [self.process, *self.process.children(recursive=True)]
        return sum(member.memory_info().rss for member in family) / 2**20

    def load(self, work, seconds, rate=0):
        with tempfile.TemporaryDirectory() as folder:
            for number, body in enumerate(work.bodies, 1):
                Path(folder, str(number)).write_bytes(body)
            command = [
                "taskset",
                "-c",
                LOAD_CORE,
                "wrk",
                "-t1",
                f"-c{work.connections}",
                f"-d{seconds}",
            ]
            command += [f"-H{name}: {value}" for name, value in headers(work).items()]
            command += ["--timeout=60", "-s", HERE / "load.lua", self.url + work.path]
            command += [folder, str(len(work.bodies)), str(rate)]
            printed = subprocess.check_output(command, text=True)
        self.post(work, work.bodies[0])  # Waits out the requests that wrk left in the queue.
        return json.loads(printed.splitlines()[-1])


def headers(work):
    return {"Content-Type": "application/json", "X-API-Key": KEY} | work.headers


@contextmanager
def started(command, first, cores=SERVER_CORE):
    """Start-up is timed until the server has scored the first body of the work `first`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    variables = dict.fromkeys(("PORT", "CHURN_PORT", "UVICORN_PORT", "BENTOML_PORT"), port)
    variables |= {"CHURN_API_KEYS": KEY, "BENTOML_DO_NOT_TRACK": "True"}
    with (
        tempfile.TemporaryFile() as log,
        tempfile.TemporaryDirectory() as home,
        httpx.Client() as client,
    ):
        began = time.perf_counter()
        process = psutil.Popen(
            ["taskset", "-c", cores, *command],
            cwd=HERE / "peers",
            env=os.environ | variables | {"HOME": home},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            url = f"http://127.0.0.1:{port}"
            while not _answers(client, url, first):
                if process.poll() is not None or time.perf_counter() > began + 120:
                    log.seek(0)
                    raise SystemExit(log.read()[-3000:].decode())
                time.sleep(0.02)
            yield Server(process, url, time.perf_counter() - began)
        finally:
            process.terminate()
            with suppress(psutil.TimeoutExpired):
                process.wait(5)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _answers(client, url, work):
    try:
        return client.post(
            url + work.path, content=work.bodies[0], headers=headers(work)
        ).is_success
    except httpx.TransportError:
        return False
