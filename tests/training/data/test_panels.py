"""Flat tables of stacked snapshots."""

import json
from datetime import date

import numpy as np
import polars as pl
import pytest

import training
from churn.errors import InputError
from churn.formats.opening import open_table
from tests.support import assert_fails, refused, run
from training import Options
from training.data.dataset import prepare
from training.data.selection import tells_the_day

MONTH = pl.col("month_end")


@pytest.fixture(scope="module")
def panel(bank):
    """Each month's balances, with whether the customer closed in the three months after."""
    rows = bank.balances.join(bank.customers, "cif").filter(date(2026, 3, 31) >= MONTH)
    left = pl.col("closed") <= MONTH.dt.offset_by("3mo").dt.month_end()
    return rows.sort("month_end", "cif").select(
        *("cif", "month_end", "balance", "products", "region"),
        change=(pl.col("balance") / pl.col("balance").shift().over("cif")).fill_null(1).round(2),
        tenure_days=(MONTH - pl.col("opened")).dt.total_days(),
        Exited=left.fill_null(False).cast(pl.Int8),
    )


def dataset(table, test=None, outcomes=None, **options):
    opened = [
        None if each is None else open_table(each).__enter__() for each in (table, test, outcomes)
    ]
    return prepare(*opened, Options(**options))


def test_a_panel_is_found_and_backtested(panel):
    data = dataset(panel.with_columns(MONTH.dt.strftime("%Y-%m")), horizon="3 months")
    past = data.backtest
    assert past.test.days.min() - past.train.days.max() in range(89, 93)
    assert len({*past.test.customers} & {*past.train.customers}) > 900
    assert len(data.train) == len(panel)
    assert (data.period.last, data.period.unseen_from) == (date(2026, 3, 31), date(2026, 6, 30))
    assert [f.name for f in data.schema.fields if getattr(f, "grows_to", None)] == ["tenure_days"]


@pytest.mark.parametrize("horizon", [None, "a while"])
def test_without_a_horizon_customers_are_held_out(panel, horizon):
    data = dataset(panel, horizon=horizon)
    assert data.backtest is None
    assert not {*data.test.customers} & {*data.train.customers}
    assert any("a backtest needs one" in remark for remark in data.remarks)


def test_accounts_with_their_opening_dates_are_no_panel(panel):
    accounts = panel.sample(4000, seed=0)
    assert dataset(accounts).period is None


def test_unclear_dates_name_their_option(panel):
    firsts = panel.with_columns(MONTH.dt.strftime("01/%m/%Y"))
    with pytest.raises(InputError, match=r"day and month.*`dates`"):
        dataset(firsts)
    assert dataset(firsts, dates="day first").period.last == date(2026, 3, 1)


@pytest.mark.parametrize("first", [date(2024, 1, 1), date(2025, 6, 30)])
def test_a_later_test_keeps_returning_customers(panel, first):
    early, later = (
        panel.filter(MONTH.is_between(first, date(2025, 6, 30))),
        panel.filter(date(2026, 1, 31) == MONTH),
    )
    data = dataset(early, later, horizon="3 months")
    assert len(data.test) == len(later)
    assert not any("flatter" in remark for remark in data.remarks)
    assert any("flatter" in remark for remark in dataset(early, later, horizon="1 year").remarks)


def test_outcomes_join_by_id_and_time_or_from_a_date_of_leaving(bank, panel):
    bare, leavings = panel.drop("Exited"), bank.customers.select("cif", "closed")
    by_time = panel.select("cif", "month_end", "Exited").reverse()
    for outcomes in (by_time, leavings, leavings.drop_nulls()):
        known = {"as_of": "2026-07-01"} if outcomes is not by_time else {}
        data = dataset(bare, outcomes=outcomes, horizon="3 months", **known)
        assert data.train.left.tolist() == (panel["Exited"] == 1).to_list()
    partly = dataset(bare, outcomes=leavings, horizon="3 months", as_of="2026-01-01")
    assert partly.period.last == date(2025, 9, 30)
    with pytest.raises(InputError, match="`horizon`"):
        dataset(bare, outcomes=leavings)
    ever = leavings.select("cif", Exited=pl.col("closed").is_not_null())
    with refused("undated_outcomes"):
        dataset(bare, outcomes=ever, horizon="3 months")


def test_last_months_without_outcomes_are_not_all_stayers(panel):
    unfinished = panel.with_columns(Exited=pl.col("Exited") * (date(2026, 1, 1) > MONTH))
    assert dataset(unfinished, horizon="3 months").period.last == date(2025, 12, 31)


@pytest.mark.training
def test_a_version_knows_its_period(panel, tmp_path):
    options = Options(recipe="logistic", horizon="3 months")
    trained = training.train(
        panel.filter(date(2025, 3, 31) >= MONTH), options, models=tmp_path / "models"
    )
    assert "top:10%" in str(trained.notices[-1])
    for name, rows in {
        "all": panel,
        "early": panel.filter(date(2025, 5, 31) == MONTH),
        "late": panel.filter(date(2026, 3, 31) == MONTH),
    }.items():
        rows.write_csv(tmp_path / f"{name}.csv")
    assert_fails(run("evaluate", "early.csv", cwd=tmp_path), "before 2025-06-30", "no row")
    found = json.loads(run("evaluate", "all.csv", "--json", cwd=tmp_path).stdout)
    assert found["seen_rows"] == len(panel.filter(date(2025, 6, 30) > MONTH))
    assert found["trained_on"] == []
    assert run("drift", "late.csv", cwd=tmp_path).returncode == 0


def test_snapshots_before_a_list_of_leavers_starts_have_no_outcome(panel, bank):
    leavers = bank.customers.filter(pl.col("closed") >= date(2025, 7, 1)).select("cif", "closed")
    data = dataset(panel.drop("Exited"), outcomes=leavers, horizon="3 months")
    assert data.period.first == date(2025, 6, 30)


def test_last_months_whose_outcomes_are_only_partly_in_are_left_out(panel, bank):
    gone = bank.customers.filter(pl.col("closed") <= date(2026, 4, 5))["cif"]
    early = panel.with_columns(pl.col("Exited") * pl.col("cif").is_in(gone.implode()))
    assert dataset(early, horizon="3 months").period.last == date(2025, 12, 31)


def test_a_feature_that_only_tells_the_day_of_the_month_is_known():
    days, random = np.repeat([3, 44, 85, 126], 500), np.random.default_rng(0)
    since_the_fee = np.where(random.random(2000) < 0.97, days % 30, 365)
    since_a_complaint = np.where(random.random(2000) < 0.97, 365, days % 30)
    since_a_payment = random.integers(30, size=2000)
    found = [tells_the_day(v, days) for v in (since_the_fee, since_a_complaint, since_a_payment)]
    assert found == [True, False, False]
