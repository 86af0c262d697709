"""What a release stored must open in every later one.

Each folder in `released/` was written, from synthetic customers, by the first release of its
format. Add one for each new format, and never rewrite one.
"""

import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import churn
from churn.models.manifest import FORMAT_VERSION
from churn.models.store import Store
from tests.support import ROOT, run


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    return shutil.copytree(ROOT / f"tests/released/format-{request.param}", tmp_path / "stored")


@pytest.mark.parametrize("engine", ["onnx", "keras"])
def test_a_version_gives_the_scores_and_reasons_that_it_gave(stored, engine):
    scored = churn.load(stored / "store", engine).score(stored / "synthetic_customers.csv", 2)
    expected = pl.read_ndjson(stored / "scores.jsonl", schema=scored.schema)
    assert_frame_equal(scored, expected, abs_tol=1e-5)


def test_a_store_keeps_its_history_through_an_activation(stored):
    store = Store(stored / "store")
    [first] = store.activations()
    store.activate("first")
    assert store.activations()[:-1] == (first,)


def test_a_plan_gives_the_result_that_it_gave(stored):
    files = stored / "plan.xlsx", stored / "synthetic_outcomes.csv"
    found = json.loads(run("campaign", "result", *files, "--json").stdout)
    for name, figures in json.loads((stored / "result.json").read_text()).items():
        assert found[name] == pytest.approx(figures)
