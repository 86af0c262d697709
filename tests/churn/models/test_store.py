import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import churn
from churn import ModelError
from churn.models import version as loading
from churn.models.manifest import FORMAT_VERSION, HASHED
from churn.models.store import Store
from churn.records.compatibility import breaking_changes
from churn.records.schema import Schema
from tests.support import RECORD, assert_fails, refused, run


@pytest.mark.parametrize("name", [*HASHED, "manifest.json"])
@pytest.mark.parametrize("damage", [lambda path: os.truncate(path, 100), os.remove])
def test_a_half_copied_version_is_refused(own_store, name, damage):
    damage(own_store / "first" / name)
    with refused("damaged_model") as caught:
        churn.load(own_store)
    assert f"damaged: {name}" in str(caught.value)


def test_a_network_that_is_replaced_after_its_hash_was_checked_is_never_run(own_store, monkeypatch):
    folder = own_store / "first"
    expected = churn.load(folder).score([RECORD], reasons=3)
    read_sealed = loading.read_sealed

    def read_then_replace(*arguments):
        sealed = read_sealed(*arguments)
        for name in ("model.onnx", "manifest.json", "report.html"):
            (folder / name).write_bytes(b"replaced")
        return sealed

    monkeypatch.setattr(loading, "read_sealed", read_then_replace)
    assert churn.load(folder).score([RECORD], reasons=3).equals(expected)
    assert expected["reasons"].list.len().to_list() == [3]


@pytest.mark.parametrize(
    ("edit", "code", "message"),
    [
        (
            lambda stored: stored["inputs"][0].update(center=0),
            "damaged_model",
            "does not reproduce",
        ),
        (
            lambda stored: stored["record_schema"]["fields"][1]["values"].reverse(),
            "damaged_model",
            "does not reproduce",
        ),
        (lambda stored: stored["inputs"].pop(), "damaged_model", "does not fit"),
        (
            lambda stored: stored.update(format_version=FORMAT_VERSION + 1),
            "newer_format",
            "upgrade churn",
        ),
    ],
)
def test_a_manifest_that_would_change_the_scores_is_refused(own_store, edit, code, message):
    path = own_store / "first" / "manifest.json"
    edit(stored := json.loads(path.read_text()))
    path.write_text(json.dumps(stored))
    with refused(code) as caught:
        churn.load(own_store)
    assert message in str(caught.value)


def test_use_and_list(own_store):
    assert run("models", "use", "second", "--models", own_store).returncode == 0
    os.truncate(own_store / "first" / "model.onnx", 9)
    first, second, wider = run("models", "list", CHURN_MODELS=own_store).stdout.splitlines()[1:4]
    assert first.split()[:2] == ["first", "damaged"]
    assert second.split()[:3] == ["*", "second", "logistic"]
    assert second.endswith(f"{Store(own_store).activations()[-1].at:%F %T}")
    assert wider.endswith("never")


def test_use_refuses_what_would_break_callers(own_store):
    os.truncate(own_store / "second" / "model.onnx", 9)
    for version, cause, code in [
        ("second", "damaged", "damaged_model"),
        ("wider", "Visits", "breaking_change"),
        ("../models/first", "no version", "unknown_version"),
    ]:
        assert_fails(run("models", "use", version, "--models", own_store), cause, code=code)
    assert Store(own_store).active() == "first"
    assert run("models", "use", "wider", "--force", "--models", own_store).returncode == 0
    assert Store(own_store).active() == "wider"


def schema(id_column="CLIENTNUM", **field):
    return Schema(fields=({"name": "Plan", "kind": "category"} | field,), id_column=id_column)


@pytest.mark.parametrize(
    ("new", "changes"),
    [
        (schema(values=("A", "b", "c")), []),
        (schema(values=("a",), pooled=True), []),
        (schema(values=("a", "c")), ["its Plan no longer takes b"]),
        (schema(kind="number", low=0, high=1), ["its Plan no longer takes a, b"]),
        (schema("Kunde", values=("a", "b")), ["it no longer takes the id as CLIENTNUM"]),
    ],
)
def test_a_lost_category_or_a_renamed_id_would_break_callers(new, changes):
    assert breaking_changes(new, schema(values=("a", "b"))) == changes


def test_a_limit_that_cuts_into_the_known_range_would_break_callers():
    old = schema(kind="number", low=18, high=90)
    assert not breaking_changes(schema(kind="number", low=18, high=80, maximum=120), old)
    assert breaking_changes(schema(kind="number", low=18, high=60, maximum=60), old)


def test_a_full_disk_leaves_the_store_as_it_was(own_store, demo, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = sorted(own_store.rglob("*"))
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(ModelError, match="No space"):
        Store(own_store).add(demo.folder)
    with pytest.raises(ModelError, match="No space"):
        Store(own_store).activate("second")
    assert sorted(own_store.rglob("*")) == before
    assert churn.load(own_store).version == "first"


KILLED_AT_A_STEP = """
import os, sys, itertools, pathlib, churn, churn.models.store
store, steps = churn.models.store.Store(pathlib.Path(sys.argv[1])), itertools.count(1)
def audit(event, arguments):
    if event in ("os.chmod", "os.rename") and next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), 9)
sys.addaudithook(audit)
store.add(churn.demo_folder())
store.activate("demo", force=True)
"""


@pytest.mark.process
def test_a_writer_killed_at_any_step_leaves_the_store_whole(own_store):
    store = Store(own_store)
    for step in range(1, 30):
        shutil.rmtree(own_store / "demo", ignore_errors=True)
        status = subprocess.run(
            [sys.executable, "-c", KILLED_AT_A_STEP, own_store, str(step)]
        ).returncode
        assert all(store.load(version) for version in store.versions())
        if status != -signal.SIGKILL:
            break
        assert store.load().version == "first"
    assert (status, store.load().version) == (0, "demo")
    assert step > 8
    assert not list(own_store.glob(".churn-*/contents"))


def test_of_two_first_trainings_one_is_activated(own_store, tmp_path):
    store = Store(tmp_path / "new")

    def finish(version):
        store.add(own_store / version)
        return store.activate(version, only_if=lambda active: active is None)

    with ThreadPoolExecutor() as pool:
        activated = list(pool.map(finish, ["first", "second"]))
    assert sorted(activated) == [False, True]
    assert store.versions() == ["first", "second"]
    assert store.active() == store.versions()[activated.index(True)]


def test_another_user_can_read_the_store(demo, tmp_path):
    store, umask = Store(tmp_path / "new"), os.umask(0o077)
    try:
        store.add(demo.folder)
        store.activate("demo")
    finally:
        os.umask(umask)
    paths = [store.root, *store.root.rglob("[!.]*")]
    assert {path.stat().st_mode & 0o777 for path in paths} == {0o755, 0o644}
