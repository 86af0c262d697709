"""Every phase of a connection ends in time, and stopping loses no request."""

import json
import select
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from churn.tables.options import MB
from tests.support import RECORD, eventually, free_port, serving

pytestmark = pytest.mark.process

HEAD = "POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"
STALLS = {
    "nothing": (b"", b""),
    "empty lines": (b"\r\n\r\n", b""),
    "half its headers": (b"POST /predict HTTP/1.1\r\nHo", b"408"),
    "no body": (HEAD.format("/predict", 99).encode(), b"408"),
    "half a batch": (HEAD.format("/predict/batch", MB).encode() + b"{", b"408"),
    "half an upload": (HEAD.format("/predict/file", MB).encode() + b"a,b", b"408"),
    "a body that no route reads": (HEAD.format("/nowhere", MB).encode(), b"404"),
}


@pytest.fixture(scope="module", params=["--fast-protocol", "--no-fast-protocol"])
def impatient(request):
    with serving(request.param, CHURN_TIMEOUT_SECONDS=1) as server:
        yield server


def connect(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    connection.sendall(sent)
    return connection


def until_closed(connection):
    received = b""
    with suppress(ConnectionError):
        while block := connection.recv(MB):
            received += block
    return received


def test_a_caller_that_stalls_at_any_phase_is_closed(impatient):
    with ExitStack() as stack:
        callers = {n: stack.enter_context(connect(impatient, s)) for n, (s, _) in STALLS.items()}
        statuses = {name: until_closed(caller)[9:12] for name, caller in callers.items()}
    assert statuses == {name: status for name, (_, status) in STALLS.items()}


@pytest.mark.parametrize(
    "start", [b"POST /predict HTTP/1.1\r\nX: ", HEAD.format("/predict/batch", MB).encode()]
)
def test_a_caller_that_trickles_is_closed(impatient, start):
    with connect(impatient, start) as connection:
        for _ in range(100):
            if select.select([connection], [], [], 0.2)[0]:
                break
            connection.sendall(b"1")
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_a_slow_body_that_keeps_up_the_least_rate_is_scored(impatient):
    body = json.dumps({"customers": [RECORD] * 1000}).encode()
    with connect(impatient, HEAD.format("/predict/batch", len(body)).encode()) as connection:
        for start in range(0, len(body), 20_000):
            time.sleep(0.2)
            connection.sendall(body[start : start + 20_000])
        assert connection.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("size", [70_000, 80 * MB])
@pytest.mark.parametrize("start", ["GET /health", "POST /predict"])
def test_a_huge_head_gets_431(impatient, start, size):
    with connect(impatient) as connection:
        with suppress(ConnectionError):
            connection.sendall(
                start.encode() + b" HTTP/1.1\r\nHost: localhost\r\nX: " + b"a" * size + b"\r\n\r\n"
            )
        assert connection.recv(12) == b"HTTP/1.1 431"


def test_replies_that_are_never_read_are_counted_and_closed():
    body = json.dumps({"customers": [{}] * 10_000}).encode()
    request = HEAD.format("/predict/batch", len(body)).encode() + body
    with serving(CHURN_TIMEOUT_SECONDS=5, CHURN_MAX_BUFFER_MB=32) as server, ExitStack() as stack:
        process = psutil.Process(server.process.pid)
        before, callers = process.num_fds(), []
        for _ in range(30):
            callers.append(stack.enter_context(connect(server, request)))
        statuses = [caller.recv(12, socket.MSG_PEEK)[9:] for caller in callers]
        assert b"503" in statuses
        assert server.post("/predict", json=RECORD).is_success
        assert process.memory_info().rss < 350 * MB
        eventually(lambda: process.num_fds() <= before + 1 + statuses.count(b"503"), 60)
        assert server.post("/predict/batch", content=body).is_success


@pytest.mark.parametrize("workers", [1, 2])
def test_stopping_has_a_deadline(workers):
    with serving(f"--workers={workers}", CHURN_SHUTDOWN_SECONDS=2) as server, ExitStack() as stack:
        for sent, _ in STALLS.values():
            stack.enter_context(connect(server, sent))
        server.get("/health")
        server.process.terminate()
        assert server.process.wait(20) == 0


NGINX = """
daemon off; pid nginx.pid; error_log error.log; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .;
    fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    upstream churn {{ {servers} keepalive 48; }}
    server {{
        listen 127.0.0.1:{port};
        proxy_http_version 1.1;
        proxy_set_header Connection "";
        location / {{ proxy_pass http://churn; }}
    }}
}}
"""


@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_rolling_restart_behind_nginx_fails_no_request(tmp_path, workers):
    ports, port, done, statuses = [free_port(), free_port()], free_port(), threading.Event(), []
    servers = "".join(f"server 127.0.0.1:{each} max_fails=0;" for each in ports)
    (tmp_path / "nginx.conf").write_text(NGINX.format(servers=servers, port=port))

    def start(backend):
        stack = ExitStack()
        stack.enter_context(serving(f"--workers={workers}", port=backend, CHURN_API_KEYS="k"))
        return everything.enter_context(stack)

    def call():
        with httpx.Client(headers={"X-API-Key": "k"}, timeout=60, verify=False) as client:
            while not done.wait(0.02) and len(statuses) < 200_000:
                statuses.append(
                    client.post(f"http://127.0.0.1:{port}/predict", json=RECORD).status_code
                )

    with ExitStack() as everything, ThreadPoolExecutor(12) as pool:
        running = list(map(start, ports))
        nginx = subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"])
        everything.callback(nginx.wait)
        everything.callback(nginx.terminate)
        eventually((tmp_path / "nginx.pid").exists)
        callers = [pool.submit(call) for _ in range(12)]
        try:
            for old, backend in zip(running, ports, strict=True):
                so_far = len(statuses)
                eventually(lambda so_far=so_far: len(statuses) > so_far + 200)
                old.close()
                start(backend)
        finally:
            done.set()
        assert [caller.result() for caller in callers] == [None] * 12
    assert set(statuses) == {200}
