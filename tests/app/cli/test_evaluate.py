import json

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import churn
import training
from churn.statistics.sketch import Sketch
from tests.support import assert_fails, bank_table, run

LATER = bank_table(1500, seed=9)


@pytest.fixture
def later(tmp_path):
    row = pl.col("RowNumber")
    outcome = pl.when(row > 2).then(pl.col("Exited").replace_strict({0: "No", 1: "Yes"}))
    LATER.with_columns(Exited=outcome, Age=pl.when(row != 3).then("Age")).write_csv(
        tmp_path / "later.csv"
    )
    return tmp_path / "later.csv"


def test_compares_two_versions_on_the_same_rows(own_store, later):
    found = json.loads(
        run("evaluate", later, "--models", own_store, "--against=second", "--json").stdout
    )
    ours, theirs = (
        roc_auc_score(
            LATER["Exited"][3:], churn.load(own_store / name).score(LATER[3:])["churn_probability"]
        )
        for name in ("first", "second")
    )
    assert (found["unlabelled_rows"], found["refused_rows"], found["metrics"]["rows"]) == (
        2,
        1,
        1497,
    )
    assert found["metrics"]["auc"] == pytest.approx(ours)
    assert found["against"]["auc_difference"] == pytest.approx(ours - theirs)
    assert 0 < found["against"]["interval"][0] < ours - theirs < found["against"]["interval"][1]


def test_refuses_the_training_table_however_it_is_saved(store, bank_file, tmp_path):
    pl.read_csv(bank_file).reverse().write_parquet(tmp_path / "copy.parquet")
    for path in (bank_file, tmp_path / "copy.parquet"):
        assert_fails(run("evaluate", path, "--models", store), "would flatter")


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_says_how_much_of_a_table_was_trained_on(split, store, bank_file, tmp_path, share):
    seen = pl.read_csv(bank_file).filter(split["side"] == "train").head(round(2000 * share))
    pl.concat([seen, bank_table(2000, seed=9)]).head(2000).write_csv(tmp_path / "mixed.csv")
    found = json.loads(run("evaluate", tmp_path / "mixed.csv", "--models", store, "--json").stdout)
    shares = [(each["rows"], each["ids"]) for each in found["trained_on"]]
    assert shares == [pytest.approx((share, share), abs=0.15)] * bool(share)


def test_the_sketch_cannot_tell_about_one_customer():
    members = [b"%d" % number for number in range(4000)]
    sketch = Sketch.of(members)
    assert sketch.agreement < 0.72  # Against 0.5 for anyone else.
    assert (sketch.share_of(members), sketch.share_of(members[:5])) == (1, 0)


def test_the_report_has_no_rate_over_fewer_than_ten_customers(page, store, tmp_path):
    few = LATER.filter((pl.col("Exited") == 0) | (pl.col("Exited").cum_sum() <= 14))
    pl.concat([few] * 3).write_csv(tmp_path / "few.csv")
    run("evaluate", tmp_path / "few.csv", "--models", store, "--report", tmp_path / "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    assert f"On {len(few):,} customers in few.csv, in {3 * len(few):,} rows" in page.inner_text(
        ".lead"
    )
    by_group = page.locator("table", has_text="Leavers missed")
    for country, leavers in few.group_by("Geography").agg(pl.col("Exited").sum()).rows():
        cells = by_group.locator("tr", has_text=country).locator("td").all_inner_texts()
        assert (leavers < 10, cells[-2], cells[-1][-1]) == (True, "–", "%")


def test_a_report_opens_offline_and_leads_with_the_outcome(page, model, store, later, tmp_path):
    printed = run("evaluate", later, "--models", store, "--report", tmp_path / "later.html").stdout
    for report, auc in (
        (model.folder / "report.html", model.manifest.metrics.auc),
        (tmp_path / "later.html", float(printed.splitlines()[2].split()[1])),
    ):
        page.goto(report.as_uri())
        assert float(page.inner_text(".lead strong")) == pytest.approx(auc, abs=0.0006)
        text = page.inner_text("body")
        for phrase in (
            "riskiest tenth",
            "uses sex and age",
            '--protected "Gender"',
            "within 2 years",
            "60 and over",
        ):
            assert phrase in text
        assert page.locator("figure svg").count() == 6
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.training
def test_a_tables_text_stays_text_in_the_report(page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    table = (
        bank_table(400)
        .with_columns(pl.col("Geography").replace("Spain", markup))
        .rename({"Age": markup})
    )
    model = training.train(table, training.Options(recipe="logistic"), models=tmp_path).model
    page.goto((model.folder / "report.html").as_uri())
    assert markup in page.inner_text("body")
    assert page.locator("img").count() == 0
