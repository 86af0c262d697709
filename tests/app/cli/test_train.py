import re

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import churn
from churn.models.store import Store
from tests.files import workbook
from tests.support import SAMPLE, assert_fails, bank_table, run, says
from training import synthetic


@pytest.mark.training
def test_trains_explains_itself_and_activates_the_first_version(tmp_path):
    options = "--limit=Age=0:120", "--threshold=0.3", "--split-out=split.csv"
    result = run("train", SAMPLE, *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    for line in (
        r"Geography +category",
        r"Surname +it holds names",
        "everyone stays",
        "logistic reg",
    ):
        assert re.search(line, result.stdout)
    assert "Fitting the network" in result.stderr

    model = churn.load(tmp_path / "models")
    assert model.version in result.stderr
    scored, split = model.score(SAMPLE), pl.read_csv(tmp_path / "split.csv")
    assert scored["churn"].to_list() == (scored["churn_probability"] > 0.3).to_list()
    assert split["score"].to_list() == pytest.approx(
        scored["churn_probability"].to_list(), abs=1e-5
    )
    assert split["row"].to_list() == list(range(1, 2001))
    test = split.filter(side="test")
    assert roc_auc_score(test["label"], test["score"]) == pytest.approx(model.manifest.metrics.auc)


def test_a_later_version_waits_to_be_activated_and_may_not_need_new_fields(own_store, tmp_path):
    bank_table(400).with_columns(Visits=pl.col("Age") % 7).write_csv(tmp_path / "wider.csv")
    command = "train", tmp_path / "wider.csv", "--recipe=logistic", "--models", own_store
    assert says(run(*command, "--name=a").stderr, f"churn models use a --models {own_store}")
    assert_fails(run(*command, "--name=b", "--activate"), "Visits", "--force")
    assert churn.load(own_store).version == "first"
    assert run(*command, "--name=c", "--activate", "--force").returncode == 0
    assert churn.load(own_store).version == "c"


@pytest.mark.training
def test_a_model_no_better_than_chance_is_saved_but_activated_only_if_asked(tmp_path):
    noise = synthetic.customers(600).with_columns(pl.col("Exited").shuffle(seed=0))
    noise.write_csv(tmp_path / "noise.csv")
    command = "train", "noise.csv", "--recipe=logistic"
    assert "not shown to be better than chance" in run(*command, cwd=tmp_path).stderr
    store = Store(tmp_path / "models")
    assert (len(store.versions()), store.active()) == (1, None)
    run(*command, "--activate", "--name=asked", cwd=tmp_path)
    assert store.active() == "asked"


@pytest.mark.training
def test_each_file_has_its_own_options_for_reading(tmp_path):
    first, second = ([t.columns, *t.rows()] for t in (TABLE, synthetic.customers(300, seed=1)))
    (tmp_path / "a.xlsx").write_bytes(workbook(May=first, June=first[:9]))
    (tmp_path / "b.xlsx").write_bytes(workbook(May=second[:9], June=second))
    command = "train", "a.xlsx", "--sheet=May", "--test=b.xlsx", "--recipe=logistic"
    assert_fails(run(*command, cwd=tmp_path), "b.xlsx has several sheets", "--test-sheet")
    assert "on 300 rows" in run(*command, "--test-sheet=June", cwd=tmp_path).stdout


TABLE = synthetic.customers(300)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, [], "No such file"),
        ("", [], "is empty"),
        (TABLE.write_csv(), ["--target=Left"], "no column Left"),
        (TABLE.filter(Exited=0).write_csv(), [], "one class only"),
        (TABLE.head(40).write_csv(), [], "too few"),
        (TABLE.write_csv(), ["--limit=Age=old"], "COL=MIN:MAX"),
        (TABLE.write_csv(), ["--threshold=50"], "between 0 and 1"),
        (TABLE.write_csv(), ["--split-out=table.csv"], "is an input"),
        (TABLE.write_csv(), ["--models=table.csv"], "cannot write to the store"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_input_is_one_line_and_touches_nothing(tmp_path, content, options, cause):
    if content is not None:
        (tmp_path / "table.csv").write_text(content)
    result = run("train", "table.csv", *options, cwd=tmp_path)
    assert_fails(result, cause)
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "models").exists()
