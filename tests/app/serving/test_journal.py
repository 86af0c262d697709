"""The service with a journal: nothing answered is lost, and only its keys reach it."""

import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from urllib.parse import quote

import httpx
import polars as pl
import psutil
import pytest

from tests import postgresql
from tests.journals import READ, WRITE, Office
from tests.support import (
    BIN,
    RECORD,
    asgi_client,
    bank_table,
    environment,
    eventually,
    free_port,
    says,
)


def score(server, customer, path="/predict"):
    return server.post(path, json=RECORD | {"CustomerId": customer})


def tensors(*records):
    cells = {key: [str(record[key]) for record in records] for key in records[0]}
    shape = {"shape": [len(records)], "datatype": "BYTES"}
    return {"inputs": [{"name": key, "data": data, **shape} for key, data in cells.items()]}


def test_every_way_of_scoring_is_recorded_but_what_ifs_and_refusals(office):
    def named(name, **changes):
        return RECORD | {"CustomerId": name} | changes

    nameless = {key: value for key, value in RECORD.items() if key != "CustomerId"}
    with office.client() as server:
        for customer, path in {"one": "", "why": "?reasons=2", "if": "?whatIf=1"}.items():
            score(server, customer, f"/predict{path}").raise_for_status()
        batch = [named("twice"), named("twice"), named("bad", Age=-1), nameless, named("nul\0")]
        server.post("/predict/batch", json={"customers": batch}).raise_for_status()
        server.post("/predict/batch?what_if=1", json={"customers": batch}).raise_for_status()
        server.post("/v2/models/churn/infer", json=tensors(named("v2"))).raise_for_status()
        server.post("/v2/models/churn/infer", json=tensors(named("lost"), named("bad", Age=-1)))
        for path in ("file", "summary", "file?what_if=1"):
            body = pl.DataFrame([named(path[-4:])]).write_csv()
            server.post(f"/predict/{path}", content=body).raise_for_status()
        assert office.ids() == ["file", "mary", "nul\ufffd", "one", "twice", "twice", "v2", "why"]


@pytest.mark.process
def test_a_lookup_needs_a_journal_key_is_logged_by_name_and_keeps_ids_out_of_logs(office):
    customer = "DE/4711 ü?"
    path = f"/customers/{quote(customer, safe='')}"
    with office.serving(CHURN_API_KEYS="plain") as server:
        plain = {"X-API-Key": "plain"}
        body = RECORD | {"CustomerId": customer}
        given = server.post("/predict?reasons=3", json=body, headers=READ).json()
        statuses = [server.get(path, headers=key).status_code for key in ({}, plain, READ, WRITE)]
        assert statuses == [401, 403, 200, 200]
        latest = server.get(path, headers=READ).json()["latest"]
        assert all(reason.pop("words") for reason in latest["reasons"])
        for key in ("churn_probability", "churn", "model_version", "reasons", "warnings"):
            assert latest[key] == given[key]
        assert server.get(f"{path}?on=2020-01-01", headers=READ).status_code == 404
        assert server.get(f"{path}?on=March", headers=READ).status_code == 422
        assert re.search(r"crm +DE/4711 ü\? +read a customer", office("journal", "log"))

        assert [server.delete(path, headers=key).status_code for key in (plain, READ)] == [403] * 2
        assert server.delete(path, headers=WRITE).json()["scores"] == 1
        assert server.post("/predict", json=body, headers=plain).is_success
        assert server.get(path, headers=READ).status_code == 404
        assert re.search("privacy +erased a customer", office("journal", "log"))
        eventually(lambda: "DELETE" in server.output.read_text())
        seen = server.output.read_text() + server.get("/metrics", headers=plain).text
    assert "/customers/{id}" in seen
    assert not re.search(f"4711|-key|{postgresql.PASSWORD}", seen)


@pytest.mark.process
def test_with_no_key_the_routes_are_closed_but_to_someone_at_a_terminal(small_office, page):
    with small_office.serving(CHURN_JOURNAL_KEYS="") as server:
        score(server, "A-1").raise_for_status()
        assert server.get("/customers/A-1").status_code == 401
        assert "key" not in server.output.read_text()
    ours, theirs = pty.openpty()
    variables = environment(CHURN_PORT=free_port(), **small_office.variables)
    how = {"cwd": small_office.folder, "env": variables, "stdout": subprocess.PIPE}
    with subprocess.Popen([BIN / "churn", "serve", "--workers=2"], stderr=theirs, **how) as process:
        try:
            with os.fdopen(ours) as terminal:
                link = next(line for line in terminal if "#key=" in line).split()[-1]
                page.goto(link)
                page.get_by_text("at the terminal, may write").wait_for()
                assert "key=" not in page.url
                page.get_by_role("link", name="API").click()
                page.get_by_text("Look a customer up").click()
                page.get_by_role("button", name="Try it out").click()
                page.get_by_placeholder("id", exact=True).fill("A-1")
                with page.expect_response(re.compile("customers/A-1")) as answer:
                    page.get_by_role("button", name="Execute").click()
                assert (answer.value.status, "key=" in page.url) == (200, False)
        finally:
            process.terminate()
            os.close(theirs)
        assert link.partition("key=")[2].encode() not in process.stdout.read()


@pytest.mark.process
def test_kill_9_under_load_beside_a_nightly_job_loses_nothing_that_was_answered(office):
    numbers, answered = count(), []

    def call(port):
        with (
            httpx.Client(base_url=f"http://127.0.0.1:{port}") as client,
            suppress(httpx.TransportError),
        ):
            for number in numbers:
                answered.append(
                    score(client, f"c{number}").raise_for_status().json()["customer_id"]
                )

    office.write("night.csv", bank_table(50_000))
    with office.serving() as server, ThreadPoolExecutor(8) as pool:
        callers = [pool.submit(call, server.port) for _ in range(8)]
        try:
            assert "Recorded 50,000 scores" in office("score", "night.csv", "-o", "out.parquet")
        finally:
            server.process.kill()
        assert [each.result() for each in callers] == [None] * 8
    assert len(answered) > 50
    assert {*answered} <= {*office.ids()}


@pytest.mark.process
def test_pipelined_requests_are_answered_in_order(small_office):
    bodies = [json.dumps(RECORD | {"CustomerId": f"p{n}"}) for n in range(30)]
    with (
        small_office.serving() as server,
        socket.create_connection(("127.0.0.1", server.port)) as line,
    ):
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with small_office.journal() as journal, journal.writing():
            for body in bodies:
                head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
                line.sendall(f"{head}\r\n\r\n{body}".encode())
                assert server.get("/health").is_success
        replies = b""
        while b'"p29"' not in replies:
            replies += line.recv(65_536)
    assert re.findall(rb'"p(\d+)"', replies) == [b"%d" % n for n in range(30)]


def refuses_and_recovers(office, server, fail, mend):
    answered, numbers = [], count()

    def is_refused():
        reply = score(server, f"c{next(numbers)}")
        answered.extend([reply.json()["customer_id"]] if reply.is_success else [])
        return reply.status_code == 503 and "journal" in reply.json()["error"]["message"]

    assert not is_refused()
    fail()
    try:
        eventually(is_refused, 40)
        statuses = [
            server.get(path).status_code for path in ("/ready", "/v2/health/ready", "/health")
        ]
        assert statuses == [503, 503, 200]
        assert says(server.get("/metrics").text, "churn_journal_up 0.0")
    finally:
        mend()
    eventually(server.is_up)
    assert not is_refused()
    assert {*answered} <= {*office.ids()}
    assert postgresql.PASSWORD not in server.output.read_text()


@pytest.mark.process
def test_scoring_stops_while_postgresql_does(own_store, postgres):
    office = Office(own_store.parent, postgres.new_database())
    with office.serving() as server:
        refuses_and_recovers(office, server, postgres.stop, postgres.start)

        # A server that hangs closes no connection.
        ports = {c.laddr.port for c in psutil.Process(server.process.pid).net_connections()}
        backends = [
            c.pid
            for c in psutil.net_connections()
            if c.raddr and c.laddr.port == postgres.port and c.raddr.port in ports
        ]
        assert backends

        def send(number):
            return lambda: [os.kill(pid, number) for pid in backends]

        refuses_and_recovers(office, server, send(signal.SIGSTOP), send(signal.SIGCONT))


@pytest.mark.process
def test_scoring_stops_while_the_disk_is_full(store, tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")

    def fill():
        with suppress(OSError):
            (tmp_path / "filler").write_bytes(bytes(2**23))

    try:
        shutil.copytree(store, tmp_path / "models")
        office = Office(tmp_path, f"sqlite:///{tmp_path}/journal.db")
        with office.serving() as server:
            refuses_and_recovers(office, server, fill, (tmp_path / "filler").unlink)
    finally:
        subprocess.run(["umount", "-l", tmp_path], check=True)


def test_a_journal_that_appears_is_used_and_one_that_is_deleted_is_missed(own_store):
    with asgi_client(own_store.parent) as server:
        assert "journal init" in server.get("/customers/1").json()["error"]["message"]
        office = Office(own_store.parent, f"sqlite:///{own_store.parent}/journal.db")
        eventually(lambda: score(server, "A-1").is_success and office.ids())
        (office.folder / "journal.db").unlink()
        assert score(server, "A-2").status_code == 503
