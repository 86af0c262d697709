import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import load_workbook
from statsmodels.stats import proportion

from churn import InputError
from churn.campaign.comparison import Assignments, compare
from churn.campaign.from_files import measure_campaign
from churn.campaign.plan import make_plan
from churn.campaign.plan_file import read_plan
from churn.campaign.selection import (
    Terms,
    control_needed,
    group_sizes,
    held_back,
    smallest_save_rate,
)
from churn.formats.opening import open_sheets, open_table
from tests.support import SAMPLE, assert_fails, run
from training import synthetic

CUSTOMERS = synthetic.customers(1500, seed=4).with_columns(
    CustomerId=pl.format("00{}", "RowNumber")
)
TERMS = {"budget": 900, "cost": 10, "value": 500, "save_rate": 0.3}
OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in TERMS.items()]


def plan(model, customers=CUSTOMERS, skip=None, ignore_drift=False, **terms):
    with open_table(customers) as table, open_sheets(pl.DataFrame({"customer_id": skip})) as sheets:
        skips = [] if skip is None else [sheets]
        return make_plan(model, table, Terms(**TERMS | terms), skips, ignore_drift=ignore_drift)


def result(planned, outcomes, **options):
    with open_table(planned) as first, open_table(outcomes, name="outcomes") as later:
        return measure_campaign(read_plan([first], "plan"), later, **options)


def test_takes_the_best_who_are_still_here_and_holds_a_tenth_back_for_free(demo):
    made = plan(demo)
    rows = made.rows(reasons=2)
    best = demo.score(CUSTOMERS.filter(Exited=0)).top_k(100, by="churn_probability")
    assert set(rows["customer_id"]) == set(best["customer_id"])
    assert dict(rows["group"].value_counts().rows()) == {"contact": 90, "control": 10}
    gains = rows["churn_probability"] * 0.3 * 500 - 10
    assert rows["expected_gain"].to_list() == pytest.approx(gains.to_list(), abs=0.0051)
    assert made.summary.expected_gain == pytest.approx(
        gains.filter(rows["group"] == "contact").sum()
    )
    assert (made.summary.cost, made.summary.already_gone) == (900, CUSTOMERS["Exited"].sum())
    assert rows["reasons"].list.len().max() == 2


@given(st.integers(0, 2**32), st.integers(0, 99))
def test_another_campaign_holds_back_other_ranks_and_the_same_one_the_same(seed, draw):
    ids, scores = [f"C{n}" for n in range(200)], np.random.default_rng(draw).random(200)
    held = held_back(ids, scores, 20, seed)
    assert held.sum() == 20
    assert (held_back(ids[::-1], scores[::-1], 20, seed)[::-1] == held).all()
    for other in ((["D0", *ids[1:]], scores, 20, seed), (ids, scores * 0.9, 20, seed)):
        assert (held_back(*other) & held).sum() < 10


def test_a_plan_is_reproduced_from_its_seed_in_any_order_of_rows(demo):
    first, reordered, other = plan(demo), plan(demo, CUSTOMERS.reverse()), plan(demo, seed=1)
    assert (
        first.rows(0)
        .select("customer_id", "group")
        .equals(reordered.rows(0).select("customer_id", "group"))
    )
    assert not first.rows(0)["group"].equals(other.rows(0)["group"])


def test_a_large_budget_buys_no_call_at_a_loss(demo):
    rows = plan(demo, budget=1e6).rows(0)
    scores = demo.score(CUSTOMERS.filter(Exited=0))["churn_probability"]
    assert len(rows) == (scores * 150 >= 10).sum() < len(scores)


def test_value_may_be_a_column_and_refused_rows_are_listed(demo):
    row = pl.col("RowNumber")
    customers = CUSTOMERS.drop("Exited").with_columns(
        Worth=pl.when(row == 9).then(1e6).when(row != 2).then(100),
        Age=pl.when(row != 5).then("Age"),
    )
    made = plan(demo, customers, value="worth")
    assert made.rows(0)["customer_id"][0] == "009"
    assert [refusal[:12] for refusal in made.summary.refusals] == ["row 2: worth", "row 5: Age i"]


def test_skips_opt_outs_and_stops_if_their_ids_are_damaged(demo):
    chosen = plan(demo).rows(0)["customer_id"]
    again = plan(demo, skip=chosen)
    assert again.summary.skipped == 100
    assert not set(chosen) & set(again.rows(0)["customer_id"])
    with pytest.raises(InputError, match="leading zeros"):
        plan(demo, skip=chosen.cast(int))


@pytest.mark.parametrize(
    ("customers", "message"),
    [
        (CUSTOMERS.drop("CustomerId"), "needs ids"),
        (pl.concat([CUSTOMERS, CUSTOMERS[3]]), "same id as another: row 4, 1501"),
        (CUSTOMERS.with_columns(pl.col("CustomerId").replace("007", " ")), "no id: row 7"),
        (CUSTOMERS.with_columns(pl.col("CustomerId").replace("007", "1.2E+17")), "rounded"),
        (CUSTOMERS.with_columns(pl.col("Balance") * 100), "looks broken: Balance"),
    ],
)
def test_stops_on_a_table_that_cannot_be_trusted(demo, customers, message):
    with pytest.raises(InputError, match=message):
        plan(demo, customers)


def test_a_broken_column_can_be_overruled(demo):
    made = plan(demo, CUSTOMERS.with_columns(pl.col("Balance") * 100), ignore_drift=True)
    assert "Balance" in made.summary.drifted


def simulate(random, calls, control, churn, save_rate, values):
    called = np.arange(calls + control) < calls
    left = random.random(calls + control) < churn * (1 - save_rate * called)
    everyone = np.arange(calls + control)
    return compare(Assignments(called, left, values, values, 0 * everyone, everyone))


@pytest.mark.parametrize(("calls", "control", "churn"), [(900, 100, 0.5), (180, 20, 0.3)])
def test_the_intervals_cover_a_known_effect_19_times_in_20(calls, control, churn):
    random = np.random.default_rng(0)
    values = random.uniform(100, 900, calls + control)
    found = [simulate(random, calls, control, churn, 0.3, values) for _ in range(2000)]
    truths = {
        "difference": churn * 0.3,
        "save_rate": 0.3,
        "money_kept": churn * 0.3 * values[:calls].sum(),
    }
    for name, truth in truths.items():
        intervals = filter(None, (getattr(each, name) for each in found))
        assert np.mean([one.low <= truth <= one.high for one in intervals]) == pytest.approx(
            0.95, abs=0.025
        )


@pytest.mark.parametrize("control", [22, 100])
@pytest.mark.parametrize("sigma", [1, 1.5])
def test_the_interval_on_money_holds_for_skewed_values(control, sigma):
    random, calls, covered = np.random.default_rng(0), 9 * control, []
    for _ in range(1500):
        values = random.lognormal(6, sigma, calls + control)
        money = simulate(random, calls, control, 0.3, 0.3, values).money_kept
        covered.append(money.low <= 0.3 * 0.3 * values[:calls].sum() <= money.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_the_interval_on_the_difference_is_that_of_statsmodels():
    found = simulate(np.random.default_rng(0), 180, 20, 0.3, 0.3, np.ones(200))
    counts = found.control.left, 20, found.contact.left, 180
    expected = proportion.confint_proportions_2indep(*counts, method="newcomb")
    assert (found.difference.low, found.difference.high) == pytest.approx(expected)


def test_the_smallest_effect_is_found_four_times_in_five():
    random, chances = np.random.default_rng(0), np.full(5000, 0.4)
    rate = smallest_save_rate(chances, 900, 100)
    found = [
        simulate(random, 900, 100, 0.4, rate, np.ones(1000)).difference.low > 0 for _ in range(1000)
    ]
    assert np.mean(found) == pytest.approx(0.8, abs=0.05)
    share = control_needed(chances, 900, 0.3)
    enough, short = (
        smallest_save_rate(chances, *group_sizes(5000, 900, s)) for s in (share, share - 0.01)
    )
    assert enough <= 0.3 < short


@pytest.mark.parametrize(("churn", "calls", "rate"), [(0.925, 170, 0.36), (0.05, 3000, 0.6)])
def test_the_advised_control_share_shows_the_effect_at_any_churn(churn, calls, rate):
    random, chances = np.random.default_rng(0), np.full(20_000, churn)
    sizes = group_sizes(20_000, calls, control_needed(chances, calls, rate))
    results = (simulate(random, *sizes, churn, rate, np.ones(sum(sizes))) for _ in range(600))
    assert 0.76 < np.mean([found.difference.low > 0 for found in results]) < 0.9


def test_missing_or_damaged_outcomes_stop_the_estimate(demo):
    rows = plan(demo).rows(0)
    outcomes = rows.select(
        CustomerId="customer_id", Exited=pl.int_range(pl.len()).over("group") % 2
    )
    whole = result(rows, outcomes)
    assert "holds zero" in " ".join(whole.sentences)
    stayers = outcomes.filter(Exited=0)
    assert result(rows, stayers.drop("Exited"), absent_means_left=True) == whole
    with pytest.raises(InputError, match="lacks 50 of the 100"):
        result(rows, stayers)
    with pytest.raises(InputError, match="leading zeros"):
        result(rows, stayers.cast({"CustomerId": int}), absent_means_left=True)
    with pytest.raises(InputError, match="no outcome for 50"):
        result(rows, outcomes.with_columns(pl.col("Exited").replace(1, None)))


@pytest.mark.parametrize("name", ["plan.xlsx", "plan.csv"])
def test_from_plan_to_result(tmp_path, name):
    odd_ids = pl.format("={}", "RowNumber")
    synthetic.customers(8000).with_columns(CustomerId=odd_ids).write_csv(tmp_path / "now.csv")
    terms = [*OPTIONS, "--budget=10000", "--control=0.4", "--reasons=0"]
    planned = run("campaign", "plan", "now.csv", *terms, "--demo", "-o", name, cwd=tmp_path)
    assert "your assumption" in planned.stdout
    outcomes = synthetic.outcomes(tmp_path / name, save_rate=0.5)
    outcomes.with_columns(pl.col("CustomerId").str.strip_prefix("'")).write_csv(
        tmp_path / "later.csv"
    )
    found = json.loads(run("campaign", "result", name, "later.csv", "--json", cwd=tmp_path).stdout)
    assert (found["contact"]["customers"], found["cost"]) == (1000, 10000)
    assert 0 < found["save_rate"]["low"] < 0.5 < found["save_rate"]["high"]
    assert found["money_kept"]["value"] == pytest.approx(500 * found["customers_kept"]["value"])


def test_a_plan_is_a_workbook_with_text_ids_and_is_not_overwritten(tmp_path):
    command = "campaign", "plan", SAMPLE, *OPTIONS, "--demo"
    assert run(*command, cwd=tmp_path).returncode == 0
    with load_workbook(tmp_path / "plan.xlsx") as book:
        header, first, *_ = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert header[:6] == [
        "customer_id",
        "group",
        "churn_probability",
        "expected_gain",
        "reasons",
        "model_version",
    ]
    assert isinstance(first[0], str)
    before = (tmp_path / "plan.xlsx").read_bytes()
    assert_fails(run(*command, "--seed=1", cwd=tmp_path), "--force")
    assert (tmp_path / "plan.xlsx").read_bytes() == before
    assert run(*command, "--seed=1", "--force", cwd=tmp_path).returncode == 0
    assert (tmp_path / "plan.xlsx").read_bytes() != before
