import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from churn.tables.options import MB
from tests.support import RECORD, eventually, serving


@pytest.fixture(scope="module")
def small():
    limits = {
        "MAX_BODY_MB": 2,
        "MAX_BATCH": 100,
        "MAX_UPLOAD_MB": 1,
        "MAX_HEAVY": 1,
        "MAX_WAITING": 1,
    }
    with serving(**{f"CHURN_{name}": value for name, value in limits.items()}) as server:
        yield server


def started(server, path, header, body=b""):
    """A connection whose request has not ended."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    connection.sendall(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n".encode() + body
    )
    return connection


@pytest.mark.parametrize(
    "path", ["/predict", "/predict/batch", "/predict/file", "/v2/models/churn/infer"]
)
def test_a_large_body_is_refused_before_it_ends(small, path):
    chunks = (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 33
    for header, body in (
        (f"Content-Length: {10**10}", b""),
        ("Transfer-Encoding: chunked", chunks),
    ):
        with started(small, path, header, body) as connection:
            assert connection.recv(12) == b"HTTP/1.1 413"


def test_bodies_that_would_swell_in_memory_are_refused(small):
    replies = [
        small.post("/predict/batch", json={"customers": [RECORD] * 101}),
        small.post("/predict/batch", content=b'{"customers": [[' + b"{}," * 600_000 + b"{}]]}"),
        small.post("/predict/file", content=gzip.compress(b"a\n" * 2 * MB)),
        small.post(
            "/v2/models/churn/infer",
            content=gzip.compress(bytes(9 * MB)),
            headers={"Content-Encoding": "gzip"},
        ),
    ]
    assert [reply.status_code for reply in replies] == [413] * 4
    assert small.post("/predict/batch", json={"customers": [RECORD] * 100}).is_success


def test_heavy_work_past_the_queue_is_told_to_retry_and_light_work_goes_on(small):
    def explained():
        return small.post("/predict?reasons=1", json=RECORD)

    stalled = "/predict/batch", f"Content-Length: {MB}"
    with started(small, *stalled), started(small, *stalled):
        # Connections are accepted in order, so once a later one is answered, both have a place.
        with started(small, "/predict?reasons=0", "Content-Length: 0") as later:
            assert later.recv(12) == b"HTTP/1.1 400"
        assert small.post("/predict", json=RECORD).is_success
        reply = explained()
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
    eventually(lambda: explained().is_success)


def test_health_answers_during_a_long_batch_with_reasons(server):
    body = json.dumps({"customers": [RECORD] * 2000})
    with ThreadPoolExecutor() as pool:
        batch, answered = pool.submit(server.post, "/predict/batch?reasons=3", content=body), 0
        while not batch.done():
            answered += server.get("/health").is_success
    assert len(batch.result().json()["predictions"]) == 2000
    assert answered > 50


def test_the_default_batch_holds_ten_thousand(server):
    reply = server.post("/predict/batch", json={"customers": [RECORD] * 10_000})
    assert len(reply.json()["predictions"]) == 10_000
