"""Starting, changing model, losing a worker and stopping."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import churn
import training
from churn.models.store import Store
from tests.support import (
    BIN,
    RECORD,
    asgi_client,
    assert_fails,
    bank_table,
    environment,
    eventually,
    run,
    run_process,
    serving,
)

UVICORN = BIN / "uvicorn", "app.main:app"


def changes_to(server, version):
    """The workers that have logged taking up this version."""
    return {entry["pid"] for entry in server.log() if entry.get("model_version") == version}


def workers(server):
    return changes_to(server, "first")


def has_logged(server, phrase):
    return any(phrase in entry["message"] for entry in server.log())


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.fresh("GET", "/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@pytest.mark.parametrize("command", [(BIN / "churn", "serve"), UVICORN], ids=["churn", "uvicorn"])
@pytest.mark.process
def test_with_no_store_it_serves_the_demo_and_says_so(command):
    with serving(command=command) as server:
        described = server.get("/model").json()
        assert described["demo"]
        assert "Churn Modelling" in described["provenance"]["description"]
        eventually(lambda: has_logged(server, "demo model, trained on the public table"))


def test_the_keras_engine_gives_the_same_score(server, store):
    with serving("--models", store, CHURN_ENGINE="keras") as keras:
        assert keras.get("/model").json()["engine"] == "keras"
        ours, theirs = (
            s.post("/predict", json=RECORD).json()["churn_probability"] for s in (server, keras)
        )
    assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.process
def test_never_starts_without_a_usable_model(own_store, tmp_path):
    (tmp_path / "empty").mkdir()
    os.truncate(own_store / "first" / "model.onnx", 99)
    for name, cause in {
        "missing": "no model store",
        "empty": "no active model",
        "models": "damaged",
    }.items():
        assert_fails(run("serve", "--port=0", "--models", name, cwd=tmp_path), cause)
    assert_fails(run("serve", "--port=0", cwd=tmp_path), "damaged")
    assert_fails(result := run_process("serve", "--workers=2", "--port=0", cwd=tmp_path), "damaged")
    assert result.stderr.count("\n") == 1
    assert_fails(run("serve", "--demo", CHURN_ENGINE="torch"), "CHURN_ENGINE")
    result = subprocess.run(
        UVICORN, cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert result.returncode
    assert "damaged" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--demo", "--port", taken.getsockname()[1])
    assert_fails(result, "already in use")
    assert result.stderr.count("\n") == 1


@pytest.mark.process
def test_workers_change_model_with_no_failed_or_mixed_reply(own_store):
    scores = {
        v: churn.load(own_store / v).score([RECORD])["churn_probability"][0]
        for v in ("first", "second")
    }
    replies, done = [], threading.Event()

    def call(server):
        while not done.is_set() and len(replies) < 50_000:
            replies.append(server.fresh("POST", "/predict", json=RECORD).json())

    with serving("--models", own_store, "--workers=2") as server, ThreadPoolExecutor() as pool:
        eventually(lambda: len(changes_to(server, "first")) == 2)
        callers = [pool.submit(call, server) for _ in range(2)]
        try:
            assert run("models", "use", "second", "--models", own_store).returncode == 0
            eventually(
                lambda: (
                    len(changes_to(server, "second")) == 2
                    and replies[-1]["model_version"] == "second"
                )
            )
        finally:
            done.set()
        assert [caller.result() for caller in callers] == [None, None]
        assert "version second" in server.get("/openapi.json").json()["info"]["description"]
    assert {reply["model_version"] for reply in replies} == scores.keys()
    for reply in replies:
        assert reply["churn_probability"] == pytest.approx(scores[reply["model_version"]], abs=1e-5)


@pytest.mark.process
def test_a_damaged_version_is_refused_even_by_the_worker_that_replaces_a_dead_one(own_store):
    with serving("--models", own_store, "--workers=2") as server:
        eventually(lambda: len(changes_to(server, "first")) == 2)
        shutil.copytree(own_store, elsewhere := own_store.with_name("elsewhere"))
        Store(elsewhere).activate("second")
        os.truncate(own_store / "second" / "model.onnx", 99)
        (elsewhere / "active.json").replace(own_store / "active.json")
        eventually(lambda: has_logged(server, "Still serving first"))
        psutil.Process(max(workers(server))).kill()
        eventually(lambda: len(changes_to(server, "first")) == 3)
        assert {server.fresh("GET", "/ready").json()["model_version"] for _ in range(20)} == {
            "first"
        }
        shutil.copy(elsewhere / "second" / "model.onnx", own_store / "second")
        eventually(lambda: len(changes_to(server, "second")) == 2)


@pytest.mark.process
def test_the_parent_of_workers_loads_no_model(store):
    with serving("--models", store, "--workers=2") as server:
        eventually(lambda: len(workers(server)) == 2)

        def has_the_engine(pid):
            return any("onnxruntime" in one.path for one in psutil.Process(pid).memory_maps())

        assert all(map(has_the_engine, workers(server)))
        assert not has_the_engine(server.process.pid)


@pytest.mark.process
def test_a_worker_that_dies_while_it_is_unresponsive_is_replaced_at_once(store):
    with serving("--models", store, "--workers=2") as server:
        eventually(lambda: len(workers(server)) == 2)
        worker = psutil.Process(max(workers(server)))
        worker.suspend()
        time.sleep(1.5)
        worker.kill()
        eventually(lambda: len(workers(server)) == 3)


@pytest.mark.parametrize("blocked", [False, True], ids=["deleted", "unwritable"])
@pytest.mark.process
def test_workers_need_no_shared_folder_to_serve_and_change_model(own_store, tmp_path, blocked):
    with serving("--models", own_store, "--workers=2", TMPDIR=tmp_path) as server:
        eventually(lambda: len(workers(server)) == 2)
        for _ in range(6):
            server.fresh("POST", "/predict", json=RECORD)
        [folder] = tmp_path.glob("churn-workers-*")
        for worker in map(psutil.Process, workers(server)):
            worker.suspend()
        shutil.rmtree(folder)
        if blocked:
            folder.touch()
        for worker in map(psutil.Process, workers(server)):
            worker.resume()
        assert server.get("/metrics").is_success
        if not blocked:
            eventually(lambda: metric(server, "churn_requests_total", route="/predict") == 6)
        Store(own_store).activate("second")
        eventually(lambda: len(changes_to(server, "second")) == 2)
        assert server.get("/metrics").is_success


@pytest.mark.process
def test_workers_exit_when_their_parent_is_killed(store, tmp_path):
    with serving("--models", store, "--workers=2", TMPDIR=tmp_path) as server:
        eventually(lambda: len(workers(server)) == 2)
        orphans = list(map(psutil.Process, workers(server)))
        server.process.kill()
        eventually(lambda: all(map(has_ended, orphans)))
    assert not list(tmp_path.glob("churn-workers-*"))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.training
def test_a_field_named_other_has_a_series_of_its_own(tmp_path):
    table = bank_table(400).rename({"Age": "other"})
    training.train(table, training.Options(recipe="logistic"), models=tmp_path)
    Store(tmp_path).activate(Store(tmp_path).versions()[0])
    with asgi_client(CHURN_MODELS=tmp_path) as server:
        lines = server.get("/metrics").text.splitlines()
    series = [line.rpartition(" ")[0] for line in lines if not line.startswith("#")]
    assert len(series) == len(set(series))


@pytest.mark.process
def test_the_demo_gives_way_only_to_a_model_that_its_callers_can_use(model, demo, tmp_path):
    store = Store(tmp_path / "models")
    with serving(cwd=tmp_path) as server:
        store.add(model.folder)
        store.activate("first")
        eventually(lambda: has_logged(server, "a restart, since it needs new fields (Branch)"))
        assert server.get("/ready").json()["model_version"] == "demo"
        store.add(shutil.copytree(demo.folder, tmp_path / "alike"))
        store.activate("alike", force=True)
        eventually(lambda: server.get("/ready").json()["model_version"] == "alike")


@pytest.mark.parametrize("command", [(BIN / "churn", "serve"), UVICORN], ids=["churn", "uvicorn"])
@pytest.mark.process
def test_metrics_and_drift_are_summed_across_workers(store, command, tmp_path):
    older = bank_table(300, seed=8).with_columns(pl.col("Age") + 10)
    with serving("--workers=2", command=command, CHURN_MODELS=store, TMPDIR=tmp_path) as server:
        eventually(lambda: len(workers(server)) == 2)
        assert server.fresh("GET", "/drift").json()["status"] == "too few rows"
        # Each worker takes half, while the other is stopped.
        for worker, records in zip(workers(server), older.iter_slices(150), strict=True):
            psutil.Process(worker).suspend()
            server.fresh("POST", "/predict/batch", json={"customers": records.to_dicts()})
            for _ in range(5):
                server.fresh("POST", "/predict", json=RECORD | {"Gender": "?"})
            psutil.Process(worker).resume()
        eventually(lambda: all(metric(server, "churn_drift_rows") == 310 for _ in range(6)))
        assert metric(server, "churn_requests_total", route="/predict/batch", status="200") == 2
        assert metric(server, "churn_request_duration_seconds_count", route="/predict") == 10
        assert metric(server, "churn_refusals_total", field="Gender") == 10
        assert metric(server, "churn_probability_count", model_version="first") == 300
        total = churn.load(store).score(older)["churn_probability"].sum()
        assert metric(server, "churn_probability_sum") == pytest.approx(total, abs=0.01)
        assert metric(server, "churn_drift_detected", field="Age") == 1
        assert metric(server, "churn_drift_detected", field="Balance") == 0
        assert server.get("/drift").json()["status"] == "drift"


@pytest.mark.skipif(sys.platform != "linux", reason="pins the server to one core with taskset")
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.process
def test_on_one_core_sigterm_lets_a_request_in_flight_finish(workers):
    core = str(min(os.sched_getaffinity(0)))
    body = json.dumps({"customers": [RECORD] * 300}).encode()
    head = "POST /predict/batch?reasons=3 HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    with (
        serving(
            f"--workers={workers}", command=("taskset", "-c", core, BIN / "churn", "serve")
        ) as server,
        socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection,
        connection.makefile("rb") as replies,
    ):
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        assert replies.readline().startswith(b"HTTP/1.1 100")
        server.process.terminate()
        eventually(lambda: has_logged(server, "Waiting for connections to close"))
        connection.sendall(body)
        assert len(json.loads(replies.read().rpartition(b"\r\n\r\n")[2])["predictions"]) == 300
        assert server.process.wait(30) == 0


@pytest.mark.process
def test_memory_does_not_grow_with_requests():
    with serving() as server:
        sizes = []
        for _ in range(3):
            for number in range(1500):
                server.post("/predict", json=RECORD | {f"key {len(sizes)} {number}" * 50: 1})
            sizes.append(psutil.Process(server.process.pid).memory_info().rss)
    assert sizes[2] - sizes[1] < 2**20
