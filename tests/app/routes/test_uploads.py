"""Small files that stand for a great deal take bounded memory and disk."""

import io
import shutil
import subprocess
import threading
from contextlib import contextmanager

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet
import pytest

from churn.tables.options import MB
from tests.files import workbook
from tests.support import BIN, asgi_client, assert_fails, environment, run, serving
from training import synthetic

NOTE = "x" * 32_000
ONE = synthetic.customers(1).drop("RowNumber", "Surname", "Exited")


@contextmanager
def capped(server, megabytes):
    """Kills the server if it and its children pass this much memory."""
    process, done, peak = psutil.Process(server.process.pid), threading.Event(), [0]

    def watch():
        while not done.wait(0.01) and peak[0] < megabytes * MB:
            try:
                family = [process, *process.children()]
                peak[0] = max(peak[0], sum(each.memory_info().rss for each in family))
            except psutil.NoSuchProcess:
                continue
        if not done.is_set():
            process.kill()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        assert peak[0] < megabytes * MB


def parquet_with(column, cells):
    table = ONE[np.zeros(len(cells), int)].drop(column, strict=False).to_arrow()
    pyarrow.parquet.write_table(
        table.append_column(column, cells), data := io.BytesIO(), store_schema=False
    )
    return data.getvalue()


def repeated(rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [NOTE])


@pytest.mark.parametrize("column", ["CustomerId", "Geography", "Balance", "Note"])
@pytest.mark.process
def test_a_long_dictionary_value_in_parquet_takes_flat_memory(column):
    """The column stands for 3 GB of text, and the limit on that is 800 MB."""
    with serving(CHURN_MAX_UPLOAD_MB=400) as server, capped(server, 600):
        reply = server.post("/predict/file", content=parquet_with(column, repeated(100_000)))
    assert reply.status_code == (200 if column == "Note" else 413)


@pytest.mark.process
def test_a_long_note_that_a_workbook_shares_is_refused(tmp_path):
    content = workbook(Data=[[*ONE.columns, "Note"], *[[*ONE.row(0), NOTE]] * 60_000])
    with serving() as server, capped(server, 800):
        assert server.post("/predict/file", content=content).status_code == 413
    (tmp_path / "t.xlsx").write_bytes(content)
    assert_fails(run("score", tmp_path / "t.xlsx", "--demo"), "MB of memory")


def failed_join(rows):
    ids = pl.DataFrame({"CustomerId": np.arange(rows) + 10_000_000})
    return ids.join(ONE, on="CustomerId", how="left").write_csv().encode()


@pytest.mark.process
def test_a_file_of_blanks_takes_little_memory_and_gets_short_errors():
    content = failed_join(550_000)
    with serving() as server, capped(server, 450):
        reply = server.post("/predict/file", content=content)
    assert reply.text.splitlines()[1] == "10000000,,,demo,,line 2: every field is blank"
    assert len(reply.content) < 3 * len(content)


def test_an_upload_keeps_to_its_room_on_disk():
    with asgi_client(CHURN_MAX_UPLOAD_MB=1) as server:
        content = failed_join(50_000)
        for _ in range(4):  # What each took is given back.
            assert server.post("/predict/file", content=content).is_success
            reply = server.post("/predict/file?format=jsonl", content=content)
            assert (reply.status_code, "5 MB on disk" in reply.text) == (413, True)


@pytest.mark.skipif(not shutil.which("prlimit"), reason="limits the size of files with prlimit")
@pytest.mark.parametrize("form", ["xlsx", "csv", "jsonl"])
@pytest.mark.process
def test_no_room_to_write_is_503_or_status_2_and_leaves_nothing(tmp_path, form):
    (tmp_path / "in").write_bytes(content := parquet_with("Note", repeated(20_000)))
    (temporary := tmp_path / "temporary").mkdir()
    limited = "prlimit", "--fsize=200000", BIN / "churn"
    with serving(command=(*limited, "serve"), TMPDIR=temporary) as server:
        reply = server.post(f"/predict/file?format={form}", content=content)
        assert (reply.status_code, reply.json()["error"]["retry_after"]) == (503, 30)
        assert not list(temporary.iterdir())
    command = [*limited, "score", "in", "--demo", "-o", f"out.{form}"]
    options = {"cwd": tmp_path, "env": environment(TMPDIR=temporary), "text": True}
    assert_fails(subprocess.run(command, capture_output=True, **options), "cannot write")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in", "temporary"]


def test_only_a_version_that_has_been_in_service_may_be_asked_for(own_store):
    table = ONE.with_columns(Branch=pl.lit("B1")).write_csv()
    with asgi_client(CHURN_MODELS=own_store) as client:
        replies = [
            client.post("/predict/file", params={"model_version": name}, content=table)
            for name in ("first", "demo", "second")
        ]
    assert [reply.status_code for reply in replies] == [200, 200, 422]


def test_a_form_that_is_cut_inside_its_file_is_refused(server):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n'
    table = ONE.with_columns(Branch=pl.lit("B1")).write_csv().encode()
    how = {"headers": {"Content-Type": "multipart/form-data; boundary=x"}}
    assert server.post("/predict/file", content=head + table + b"\r\n--x--\r\n", **how).is_success
    assert server.post("/predict/file", content=head + table, **how).status_code == 400
