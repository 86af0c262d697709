"""A history through every command, from exports to a plan."""

import json
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import training
from tests.histories import BY_ACCOUNT, PLAIN, by_account, tables_of, write_history
from tests.support import SAMPLE, asgi_client, assert_fails, run
from training import synthetic


@pytest.fixture
def churn(history, history_model):
    return lambda *arguments: run(*arguments, cwd=history.parent)


def test_the_backtests_model_knew_only_its_past(history_model):
    manifest = history_model.manifest
    *each, overall = manifest.cut_offs
    assert (each[0].day - manifest.backtest.last).days >= 90
    assert each[-1].day == manifest.period.last == date(2025, 10, 3)
    assert manifest.period.unseen_from == date(2026, 1, 1)
    assert manifest.provenance.training_rows > manifest.backtest.rows + overall.rows
    assert overall.rows == sum(one.rows for one in each) > 2 * manifest.metrics.customers
    assert overall.rankings["model"].auc == manifest.metrics.auc > 0.7
    assert [*overall.rankings] == ["model", "logistic regression", "longest since last seen"]
    assert len(history_model.schema.fields) <= 33
    report = history_model.report.decode()
    assert "These figures are a backtest" in report
    assert all(sentence in report for sentence in history_model.schema.sentences.values())
    assert "/tmp" not in (history_model.folder / "manifest.json").read_text()


@pytest.mark.training
def test_no_later_outcome_has_a_say_in_the_backtest(tmp_path):
    bank = synthetic.bank(600, seed=3, cards=1)

    def backtest(customers):
        path = write_history(tmp_path, tables_of(bank) | {"customers": customers})
        trained = training.train(path, training.Options(recipe="logistic"), models=tmp_path / "m")
        return trained.split.filter(side="test")

    first = backtest(bank.customers)
    day = first["cut_off"].min()
    closing = pl.col("closed").is_null() & (pl.col("opened") < day) & (pl.col("cif") % 9 == 0)
    later = pl.lit(day) + pl.duration(days=pl.col("cif") % 200)
    second = backtest(
        bank.customers.with_columns(closed=pl.when(closing).then(later).otherwise("closed"))
    )
    first, second = (each.filter(cut_off=day) for each in (first, second))
    assert second["label"].sum() > first["label"].sum()
    assert_frame_equal(first.select("customer_id", "score"), second.select("customer_id", "score"))


def test_the_service_gives_the_scores_that_the_command_gives(
    churn, history, history_model, tmp_path
):
    scored = churn("score", history, "--reasons", 1, "-o", tmp_path / "scores.parquet")
    assert "As of 2026-07-01, the day after the data end" in scored.stderr
    scores = pl.read_parquet(tmp_path / "scores.parquet")
    assert_frame_equal(history_model.score(history, 1), scores)
    for name in ("table.jsonl", "table.csv"):
        assert churn("history", "table", history, "-o", tmp_path / name).returncode == 0
    assert_frame_equal(history_model.score(tmp_path / "table.csv", 1), scores)
    records = pl.read_ndjson(tmp_path / "table.jsonl", infer_schema_length=None).to_dicts()
    with asgi_client(CHURN_MODELS=history.parent / "models") as server:
        replies = server.post("/predict/batch", json={"customers": records}).json()["predictions"]
        one = server.post("/predict?reasons=1", json=records[0]).json()
    assert [r["churn_probability"] for r in replies] == scores["churn_probability"].to_list()
    assert one["reasons"] == scores["reasons"][0].to_list()
    assert (
        one["reasons"][0]["sentence"] == history_model.schema.sentences[one["reasons"][0]["field"]]
    )


def test_new_and_older_customers_earn_no_warning(bank, history_model, tmp_path):
    tables = by_account(bank)
    older = pl.col("birth_date", "opened").dt.offset_by("-3y")
    tables["customers"] = tables["customers"].with_columns(older)
    tables["balances"] = tables["balances"].filter(pl.col("cif") % 10 > 0)
    scores = history_model.score(write_history(tmp_path, tables, BY_ACCOUNT), as_of="2025-06-20")
    assert scores["error"].count() == 0
    assert scores["warnings"].count() < 0.02 * len(scores)
    assert not scores["warnings"].str.contains("blank|^age|tenure").any()


def test_evaluate_takes_only_cut_offs_after_training(churn, history, tmp_path):
    result = churn(
        "evaluate", history, "--json", "--against", "history", "--report", tmp_path / "r.html"
    )
    found = json.loads(result.stdout)
    assert min(one["day"] for one in found["cut_offs"][:-1]) >= "2026-01-01"
    assert found["metrics"]["auc"] > 0.7
    assert (found["trained_on"], found["against"]["auc_difference"]) == ([], 0)
    assert "Cut-off by cut-off" in (tmp_path / "r.html").read_text()
    assert_fails(churn("evaluate", history, "--as-of", "2026-03-01"), "is unseen", "2026-04-01")
    churn("history", "table", history, "--past", "-o", tmp_path / "past.parquet")
    flat = json.loads(churn("evaluate", tmp_path / "past.parquet", "--json").stdout)
    assert flat["metrics"] == found["metrics"]
    assert flat["seen_rows"] > found["metrics"]["rows"]


@pytest.mark.parametrize("day", ["2026-01-01", "2026-03-17", "2026-07-01"])
def test_seasons_and_growing_older_are_no_drift(churn, history, day):
    result = churn("drift", history, "--as-of", day)
    assert result.returncode == 0, result.stdout


def test_a_real_change_is_drift(bank, history, history_model, tmp_path):
    tables = by_account(bank)
    lost = (pl.col("posted") > date(2026, 4, 1)) & (pl.int_range(pl.len()) % 3 > 0)
    path = write_history(tmp_path, tables | {"ledger": tables["ledger"].filter(~lost)}, BY_ACCOUNT)
    assert run("drift", path, "--models", history.parent / "models").returncode == 1


def test_a_plan_takes_its_values_from_any_table(churn, bank, history, tmp_path):
    terms = "--budget=200", "--cost=5", "--save-rate=0.3", "--value=balance"
    assert churn("campaign", "plan", history, *terms, "-o", tmp_path / "plan.csv").returncode == 0
    plan = pl.read_csv(tmp_path / "plan.csv")
    latest = bank.balances.filter(month_end=date(2026, 6, 30))
    both = plan.join(latest, left_on="customer_id", right_on="cif")
    assert len(both) > 30
    assert (both["value"] == both["balance"]).all()
    assert plan["reasons"].str.contains("Ledger, ").any()


def test_options_and_outputs_that_do_not_fit_are_refused(churn, history):
    assert_fails(churn("score", history, "-o", "ledger.parquet"), "is an input")
    assert_fails(churn("score", history, "--as-of", "31/01/2026"), "--as-of takes a date")
    assert_fails(churn("score", history, "--demo"), "trained on a flat table")
    assert_fails(churn("score", SAMPLE, "--demo", "--as-of", "2026-01-01"), "is for a history")
    assert_fails(churn("train", history, "--target", "left"), "--target is for a flat table")
    assert_fails(churn("train", history, "--horizon", "1 year"), "another horizon")
    assert_fails(churn("history", "init", "ledger.parquet", "--horizon", "9 days"), "--force")


@pytest.mark.parametrize(
    ("first", "has_backtest"), [(date(2025, 10, 1), True), (date(2025, 12, 1), False)]
)
@pytest.mark.training
def test_a_short_history_trains(bank, tmp_path, first, has_backtest):
    tables = tables_of(bank)
    tables["ledger"] = bank.ledger.filter(pl.col("posted") >= first)
    tables["balances"] = bank.balances.filter(pl.col("month_end") >= first)
    options = training.Options(recipe="logistic", threshold="top:10%")
    path = write_history(tmp_path, tables)
    model = training.train(path, options, models=tmp_path / "models").model
    assert bool(model.manifest.backtest) == has_backtest
    assert any("No backtest fits" in remark for remark in model.manifest.remarks) != has_backtest
    assert 0.05 < model.score(path)["churn"].mean() < 0.18


def test_a_column_of_today_is_caught_even_if_called_fixed(bank, tmp_path):
    text = PLAIN.replace('"sex"', '"status"').replace('inactive = "ledger"', "")
    result = run(
        "train", write_history(tmp_path, tables_of(bank), text), "--recipe=logistic", cwd=tmp_path
    )
    assert_fails(result, "status is closed for 100% of leavers")
