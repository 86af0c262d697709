import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import polars as pl
import pytest

from churn.tables.options import MB
from tests.support import RECORD, serving
from training import synthetic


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
@pytest.mark.process
def test_a_large_body_is_refused_before_it_ends(small, path):
    chunks = (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 33
    for header, body in (
        (f"Content-Length: {10**10}", b""),
        ("Transfer-Encoding: chunked", chunks),
    ):
        with started(small, path, header, body) as connection:
            assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.process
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


@pytest.mark.process
def test_heavy_work_past_the_queue_is_told_to_retry_and_light_work_goes_on(small):
    def explained(_):
        return small.post("/predict/batch?reasons=1", json={"customers": [RECORD] * 100})

    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(explained, range(16))
        assert small.post("/predict", json=RECORD).is_success
        busy = [reply for reply in replies if not reply.is_success]
    assert busy
    for reply in busy:
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
        assert reply.json()["error"]["retry_after"] == 2
    assert explained(0).is_success


@pytest.mark.process
def test_bodies_that_are_still_arriving_take_no_place_for_work(small):
    table = synthetic.customers(5).write_csv()
    with ExitStack() as stack:
        for path in ("/predict/batch", "/predict/file", "/predict?reasons=1") * 4:
            stack.enter_context(started(small, path, f"Content-Length: {MB // 2}", b" "))
        assert small.post("/predict?reasons=1&what_if=true", json=RECORD).is_success
        assert small.post("/predict/file", content=table).is_success


@pytest.mark.parametrize("path", ["/predict", "/predict/batch"])
@pytest.mark.process
def test_a_body_may_be_packed_or_in_the_charset_that_it_declares(small, path):
    record = RECORD | {"CustomerId": "Müller"}
    text = json.dumps(record if path == "/predict" else {"customers": [record]}, ensure_ascii=False)
    packed, expected = gzip.compress(text.encode()), small.post(path, content=text).json()
    for content, header, value, status in (
        (packed, "Content-Encoding", "gzip", 200),
        (text.encode("cp1252"), "Content-Type", "application/json; charset=ISO-8859-1", 200),
        (text.encode("utf-16"), "Content-Type", 'application/json;charset="UTF-16"', 200),
        (packed[:-9], "Content-Encoding", "gzip", 400),
        (gzip.compress(b" " * 3 * MB), "Content-Encoding", "gzip", 413),
        (packed, "Content-Encoding", "br", 415),
        (text.encode(), "Content-Type", "application/json; charset=punycode", 415),
    ):
        reply = small.post(path, content=content, headers={header: value})
        assert (reply.status_code, reply.json() == expected) == (status, status == 200)


@pytest.mark.process
def test_an_uploads_declared_charset_is_honoured(small):
    table = synthetic.customers(1).with_columns(CustomerId=pl.lit("Łódź")).write_csv()
    content, kind = table.encode("iso8859_2"), "text/csv; charset=iso-8859-2"
    assert (
        "Łódź" in small.post("/predict/file", content=content, headers={"Content-Type": kind}).text
    )
    assert "Łódź" in small.post("/predict/file", files={"file": ("t", content, kind)}).text


def test_a_small_batch_of_costly_records_leaves_the_probes_answered(server):
    body = json.dumps({"customers": [{f"k{number}": 1} for number in range(10_000)]})
    with ThreadPoolExecutor() as pool:
        batch, answered = pool.submit(server.post, "/predict/batch", content=body), 0
        while not batch.done():
            answered += server.get("/health").is_success
    assert len(batch.result().json()["predictions"]) == 10_000
    assert answered > 10


def test_health_answers_during_a_long_batch_with_reasons(server):
    body = json.dumps({"customers": [RECORD] * 10_000})
    with ThreadPoolExecutor() as pool:
        batch, answered = pool.submit(server.post, "/predict/batch?reasons=3", content=body), 0
        while not batch.done():
            answered += server.get("/health").is_success
    assert len(batch.result().json()["predictions"]) == 10_000
    assert answered > 20


def test_the_default_batch_holds_ten_thousand(client):
    reply = client.post("/predict/batch", json={"customers": [RECORD] * 10_000})
    assert len(reply.json()["predictions"]) == 10_000
