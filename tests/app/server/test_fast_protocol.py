"""`churn serve` answers some requests below ASGI. No caller may be able to tell."""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import BIN, RECORD, eventually, serving

pytestmark = pytest.mark.process

BODY = json.dumps(RECORD).encode()
BATCH = b'{"customers": [%b, 7]}' % BODY
UVICORN = BIN / "uvicorn", "app.main:app"


def request(path="/predict", body=BODY, *headers, method="POST"):
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost", *headers]
    if "Transfer-Encoding: chunked" in headers:
        body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    else:
        lines.append(f"Content-Length: {len(body)}")
    return "\r\n".join([*lines, "", ""]).encode() + body


@contextmanager
def connected(server):
    with (
        socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection,
        connection.makefile("rb") as replies,
    ):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield connection.sendall, replies


def read(replies):
    status, headers = replies.readline(), http.client.parse_headers(replies)
    return status, sorted(headers), replies.read(int(headers["Content-Length"]))


REQUESTS = [
    request(),
    request("/predict", BODY.replace(b"42", b"43"), "X-Request-ID: mine"),
    request("/predict", BODY.replace(b"42", b"-1")),
    request("/predict", BODY, "Transfer-Encoding: chunked"),
    request("/predict", BODY, "Origin: http://elsewhere.example"),
    request("/predict", b"{"),
    request("/predict", b""),
    request("/predict?reasons=1"),
    request("/predict/batch", BATCH),
    request("/predict/batch", b'{"customers": []}'),
    request("/predict/batch", BATCH + b" " * 600_000),
    request("/predict/batch", b'{"customers": [%b]}' % b",".join([b"{}"] * 3000)),
    request("/predict", BODY.decode().encode("utf-16"), "Content-Type: text/plain; charset=utf-16"),
    request("/predict/file", request()),
    request("/v2/models/churn/infer", b"{}"),
    request("/health", b"", method="GET"),
]


@pytest.fixture(scope="module")
def plain_replies(store):
    with (
        serving(command=UVICORN, CHURN_MODELS=store) as plain,
        connected(plain) as (send, replies),
    ):
        found = [send(each) or read(replies) for each in REQUESTS]
    return [(status, sorted({*names} - {"server"}), body) for status, names, body in found]


@settings(max_examples=150)
@given(st.lists(st.integers(0, len(REQUESTS) - 1), min_size=1, max_size=5), st.data())
def test_pipelined_requests_cut_anywhere_get_plain_uvicorns_replies(
    server, plain_replies, chosen, data
):
    sent = b"".join(REQUESTS[place] for place in chosen)
    ends = [sum(len(REQUESTS[place]) for place in chosen[:n]) for n in range(len(chosen))]
    cuts = data.draw(st.lists(st.sampled_from(ends) | st.integers(0, len(sent)), max_size=5))
    with connected(server) as (send, replies):
        for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
            send(sent[start:end])
            time.sleep(0.001)
        assert [read(replies) for _ in chosen] == [plain_replies[place] for place in chosen]


WITHOUT_HTTPTOOLS = "import sys, app.cli; sys.modules['httptools'] = None; app.cli.main()"


@pytest.mark.parametrize(
    ("command", "taken", "said"),
    [
        ((BIN / "churn", "serve"), True, False),
        ((BIN / "churn", "serve", "--workers=2"), True, False),
        ((BIN / "churn", "serve", "--no-fast-protocol"), False, False),
        ((sys.executable, "-c", WITHOUT_HTTPTOOLS, "serve"), False, True),
    ],
    ids=["by default", "by workers", "switched off", "where it does not fit"],
)
def test_the_log_shows_whether_it_is_taken(command, taken, said):
    def scored():
        return [entry for entry in server.log() if entry.get("route") == "/predict"]

    with serving(command=command) as server:
        assert server.post("/predict", json=RECORD).is_success
        assert [entry["fast_protocol"] for entry in eventually(scored)] == [taken]
        assert ("Serving without the fast protocol" in server.output.read_text()) == said


def test_a_slow_body_is_answered_and_its_connection_goes_on(server, plain_replies):
    with connected(server) as (send, replies):
        send(request()[:-20])
        time.sleep(0.3)
        send(request()[-20:])
        assert read(replies) == plain_replies[0]
        send(request())
        assert read(replies) == plain_replies[0]


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (request("/predict", BODY, "Connection: Close"), b"200"),
        (request().replace(b"HTTP/1.1", b"HTTP/1.0"), b"200"),
        (request("/predict", BODY, "Content-Length: 1"), b"400"),
    ],
)
def test_a_connection_that_must_close_does(server, sent, status):
    with connected(server) as (send, replies):
        send(sent)
        assert replies.read().split()[1] == status


def test_an_idle_connection_is_closed():
    options = (
        "--http=app.server.fast_protocol:FastProtocol",
        "--no-proxy-headers",
        "--timeout-keep-alive=1",
    )
    with serving(*options, command=UVICORN) as server, connected(server) as (send, replies):
        send(request())
        assert b"200" in read(replies)[0]
        assert replies.read() == b""


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize("path", ["/predict", "/predict?reasons=1", "/predict/file"])
def test_a_caller_that_offers_http2_as_javas_client_does_is_scored(server, path):
    command = ["curl", "-sS", "--http2", f"{server.base_url}{path}", "-d", BODY.decode()]
    assert "churn_probability" in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("path", ["/predict", "/predict/file"])
def test_plain_uvicorn_says_why_it_cannot_score_such_a_caller(path):
    with serving(command=UVICORN) as plain, connected(plain) as (send, replies):
        send(request(path, b"", "Connection: Upgrade", "Upgrade: h2c"))
        assert b"offers HTTP/2" in read(replies)[2]
