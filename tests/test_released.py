"""What a release stored must open in every later one.

Each folder in `released/` was written, from synthetic customers, by the first release of its
format. Add one for each new format, and never rewrite one.
"""

import json
import shutil
import subprocess

import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal
from sklearn.compose import ColumnTransformer

import churn
from churn.models.manifest import FORMAT_VERSION
from churn.models.store import Store
from tests.journals import SECRET
from tests.postgresql import KINDS, programs
from tests.support import ROOT, run, says


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    return shutil.copytree(ROOT / f"tests/released/format-{request.param}", tmp_path / "stored")


@pytest.mark.parametrize("engine", ["onnx", "keras"])
def test_a_version_gives_the_scores_and_reasons_that_it_gave(stored, engine):
    scored = churn.load(stored / "store", engine).score(stored / "synthetic_customers.csv", 2)
    expected = pl.read_ndjson(stored / "scores.jsonl", schema=scored.schema)
    assert_frame_equal(scored, expected, abs_tol=1e-5)


def test_a_transformer_that_scikit_learn_no_longer_runs_alike_never_scores(stored, monkeypatch):
    """This stands in for a later release, which differs first on one unusual value alone."""
    model, customers = churn.load(stored / "store", "keras"), stored / "synthetic_customers.csv"
    transform, unusual = ColumnTransformer.transform, pl.read_csv(customers)["EstimatedSalary"][7]

    def differs_once(transformer, frame):
        return transform(transformer, frame.replace({"EstimatedSalary": {unusual: 0}}))

    monkeypatch.setattr(ColumnTransformer, "transform", differs_once)
    with pytest.raises(churn.ModelError, match="use the default engine, onnx"):
        model.score(customers)
    for broken in (lambda *given: transform(*given)[:, ::-1], lambda self, _: self.new_attribute):
        monkeypatch.setattr(ColumnTransformer, "transform", broken)
        with pytest.raises(churn.ModelError, match="use the default engine, onnx"):
            churn.load(stored / "store", "keras")
    assert churn.load(stored / "store").score(customers)["churn_probability"].count() > 30


def test_a_store_keeps_its_history_through_an_activation(stored):
    store = Store(stored / "store")
    [first] = store.activations()
    store.activate("first")
    assert store.activations()[:-1] == (first,)


@pytest.fixture
def history(tmp_path):
    return shutil.copytree(ROOT / "tests/released/history-and-journal-1", tmp_path / "stored")


def test_a_history_file_gives_the_scores_that_it_gave(history):
    scored = churn.load(history / "models").score(history / "history.toml", 2)
    expected = pl.read_ndjson(history / "scores.jsonl", schema=scored.schema)
    assert_frame_equal(scored, expected, abs_tol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_journal_tells_what_it_told_and_knows_whom_it_erased(history, kind, request):
    """The secret is that of these synthetic customers alone."""
    where = upgraded(history, kind, request)
    for name, command in {
        "customer": ("customer", "show", 10000001, "--on=2026-04-01"),
        "accuracy": ("evaluate",),
    }.items():
        found = json.loads(run(*command, "--json", **where).stdout)
        assert_holds(found, json.loads((history / f"{name}.json").read_text()))
    assert says(run("score", "history.toml", **where).stderr, "1 of erased customers")


@pytest.mark.parametrize("kind", KINDS)
def test_a_journal_keeps_its_campaigns_and_opt_outs(kind, request, tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/journal-2", tmp_path / "stored")
    where = upgraded(folder, kind, request)
    found = json.loads(run("campaign", "result", "--by=Gender", "--json", **where).stdout)
    assert_holds(found, json.loads((folder / "pooled.json").read_text()))
    assert "Opted out" in run("customer", "show", 77, **where).stdout


def upgraded(folder, kind, request):
    """Where and how to run commands on the folder's journal."""
    journal = folder / "journal.db"
    if kind == "postgresql":
        journal = request.getfixturevalue("postgres").new_database()
        restore = programs() / "psql", "-qf", folder / "journal.sql", journal
        subprocess.run(restore, check=True, capture_output=True)
    where = {"cwd": folder, "CHURN_JOURNAL": journal, "CHURN_JOURNAL_SECRET": SECRET}
    assert run("journal", "upgrade", **where).returncode == 0
    return where


def test_effects_give_what_they_gave():
    stored = ROOT / "tests/released/format-4"
    given = stored / "synthetic_customers.csv", "--models", stored / "store", "--effects=calls"
    found = pl.read_csv(run("score", *given).stdout.encode())["effect"]
    assert_series_equal(found, pl.read_ndjson(stored / "effects.jsonl")["effect"], abs_tol=1e-5)


def assert_holds(found, expected):
    """A later release may add keys."""
    if isinstance(expected, dict):
        for key in expected:
            assert_holds(found[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-5)


def test_a_plan_gives_the_result_that_it_gave(stored):
    files = stored / "plan.xlsx", stored / "synthetic_outcomes.csv"
    found = json.loads(run("campaign", "result", *files, "--json").stdout)
    for name, figures in json.loads((stored / "result.json").read_text()).items():
        assert found[name] == pytest.approx(figures)
