"""Real processes and synthetic tables for the tests."""

import gc
import io
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import httpx
import numpy as np
import polars as pl
import pytest
from starlette.testclient import TestClient

from app import cli
from app.server.application import create_app
from app.telemetry import logs
from churn import ChurnError
from training import synthetic

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SAMPLE = ROOT / "data" / "synthetic_customers.csv"

RECORD = {
    "CustomerId": "00123",
    "CreditScore": 600,
    "Geography": "Germany",
    "Gender": "Female",
    "Age": 42,
    "Tenure": 3,
    "Balance": 60000.5,
    "NumOfProducts": 1,
    "HasCrCard": 1,
    "IsActiveMember": 0,
    "EstimatedSalary": 50000,
    "Branch": "B1",
}


def bank_table(rows, seed=0):
    """The synthetic customers, with blanks in Tenure and a Branch that has many rare values."""
    random = np.random.default_rng(seed)
    common = random.random(rows) < 0.9
    branches = np.where(common, random.integers(5, size=rows), random.integers(5, 200, size=rows))
    return synthetic.customers(rows, seed).with_columns(
        Tenure=pl.when(pl.Series(random.random(rows) > 0.1)).then("Tenure"),
        Branch=pl.Series([f"B{number}" for number in branches]),
    )


def public_table(name):
    if "CHURN_PUBLIC_DATA" not in os.environ:
        pytest.skip("CHURN_PUBLIC_DATA does not name the folder of public tables")
    return Path(os.environ["CHURN_PUBLIC_DATA"], name)


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CHURN_")}
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    return inherited | path | {name: str(value) for name, value in variables.items()}


@contextmanager
def as_user(cwd=None, **variables):
    """Gives this process the folder and the environment that a new process would get."""
    with mock.patch.dict(os.environ, environment(**variables), clear=True), chdir(cwd or "."):
        yield


def run(*arguments, cwd=None, **variables):
    """Runs a `churn` command in this process, which takes milliseconds rather than seconds."""
    assert threading.current_thread() is threading.main_thread(), "threads need run_process"
    words = list(map(str, arguments))
    output, errors = (
        io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True)
        for _ in range(2)
    )
    with (
        as_user(cwd, **variables),
        redirect_stdout(output),
        redirect_stderr(errors),
        pytest.raises(SystemExit) as ending,
    ):
        cli.run(words)
    printed = (stream.buffer.getvalue().decode() for stream in (output, errors))
    result = subprocess.CompletedProcess(words, ending.value.code, *printed)
    result.error = ending.value.__context__
    return result


def run_process(*arguments, cwd=None, **variables):
    """Runs the `churn` program, for tests in which the process matters."""
    command = [BIN / "churn", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=200
    )


def says(text, phrase):
    """Whether the text has the phrase in whole words: "14 rows" does not say "4 row"."""
    before = r"(?<![\w-])(?<!\d[.,])" if re.match(r"[\w-]", phrase) else ""
    after = r"(?![\w-])(?![.,]\d)" if re.search(r"\w$", phrase) else ""
    return re.search(before + re.escape(phrase) + after, text) is not None


@contextmanager
def refused(code):
    """Requires the block to raise one of churn's errors, with this code."""
    with pytest.raises(ChurnError) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def codes(notices):
    return [notice.code for notice in notices]


def assert_fails(result, *phrases, code=None):
    """The last thing said is one plain line that has the phrases. `code` is the error's."""
    assert result.returncode == 2, result.stderr
    assert "Traceback" not in result.stderr
    last = result.stderr.splitlines()[-1]
    assert last.startswith("churn: ")
    assert code is None or result.error.code == code, last
    assert all(says(last, phrase) for phrase in phrases), last


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


@contextmanager
def asgi_client(cwd=None, **variables):
    """A client of the app in this process, for tests of routes in which no socket matters."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        as_user(cwd or scratch, **variables),
        mock.patch.multiple(logs, start=mock.DEFAULT, flush=mock.DEFAULT),  # They write to fd 1.
        TestClient(create_app(), base_url="http://localhost") as client,
    ):
        gc.unfreeze()  # Start-up hides all objects from the collector, and Hypothesis needs them.
        yield client


class Server(httpx.Client):
    """A client of a server process."""

    def __init__(self, process, output, port, **options):
        scheme = "https" if "verify" in options else "http"
        super().__init__(base_url=f"{scheme}://127.0.0.1:{port}", timeout=120, **options)
        self.process, self.output, self.port = process, output, port

    def log(self):
        lines = self.output.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]

    def is_up(self):
        assert self.process.poll() is None, self.output.read_text()
        try:
            return self.fresh("GET", "/ready").is_success
        except httpx.TransportError:
            return False

    def fresh(self, method, path, **options):
        """On a new connection, which any worker may take."""
        return self.request(method, path, headers={"Connection": "close"}, **options)


@contextmanager
def serving(
    *arguments,
    command=(BIN / "churn", "serve"),
    cwd=None,
    client=None,
    wait=90,
    port=None,
    **variables,
):
    port = port or free_port()
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "output").open("wb") as output:
        process = subprocess.Popen(
            [*command, *map(str, arguments)],
            cwd=cwd or scratch,
            env=environment(CHURN_PORT=port, UVICORN_PORT=port, **variables),
            stdout=output,
            stderr=output,
        )
        try:
            with Server(process, Path(output.name), port, **(client or {})) as server:
                eventually(server.is_up, wait)
                yield server
        finally:
            process.terminate()
            process.wait(60)
