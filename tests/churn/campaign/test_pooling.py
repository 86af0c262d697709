import numpy as np
import polars as pl
import pytest

from churn import InputError
from churn.campaign.comparison import Assignments, compare
from churn.campaign.result import result_of
from tests.churn.campaign.test_campaign import CUSTOMERS, plan, result
from tests.support import bank_table

# Each stratum's calls, controls and churn.
STRATA = np.array([(450, 50, 0.45), (400, 400, 0.03), (270, 30, 0.2)])


def simulate(random, save_rate):
    strata = np.arange(3).repeat(STRATA[:, :2].sum(axis=1).astype(int))
    called = np.concatenate([np.arange(calls + held) < calls for calls, held, _ in STRATA])
    left = random.random(len(strata)) < STRATA[strata, 2] * (1 - save_rate * called)
    ones = np.ones(len(strata))
    return Assignments(called, left, ones, ones, strata, np.arange(len(strata)))


def test_pooled_intervals_hold_where_strata_differ_in_churn_and_in_the_chance_of_a_call():
    random = np.random.default_rng(0)
    found = [compare(simulate(random, 0.3)) for _ in range(1500)]
    for name, truth in {
        "customers_kept": 0.3 * STRATA[:, 0] @ STRATA[:, 2],
        "save_rate": 0.3,
    }.items():
        figures = [getattr(each, name) for each in found]
        assert np.mean([one.value for one in figures]) == pytest.approx(truth, rel=0.04)
        covered = np.mean([one.low <= truth <= one.high for one in figures])
        assert covered == pytest.approx(0.95, abs=0.025)


def test_a_customer_who_is_seen_twice_counts_once():
    once = simulate(np.random.default_rng(0), 0.3)
    twice = Assignments(*(np.tile(column, 2) for column in vars(once).values()))
    widths = [
        compare(each).difference.high - compare(each).difference.low for each in (once, twice)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.02)


def test_many_groups_find_no_effect_by_chance_and_do_find_a_real_one():
    random, helped, differs = np.random.default_rng(0), [], []
    branch = pl.Series("branch", random.integers(10, size=1600)).cast(pl.String)
    for _ in range(200):
        split = result_of(simulate(random, 0), [], [branch], "branch").split
        helped.append(any(not p.found.difference.holds_zero for p in split.parts if p.found))
        differs.append(split.differs)
    assert max(np.mean(helped), np.mean(differs)) < 0.09
    places = simulate(random, 0)
    places.left[places.called & (branch < "5").to_numpy()] = False
    assert result_of(places, [], [(branch < "5").cast(pl.String)], "branch").split.differs


def test_exploring_takes_its_share_of_the_budget_and_says_what_that_costs(demo):
    plain, made = plan(demo), plan(demo, explore=0.3)
    rows = made.rows(0)
    sizes = rows.group_by("stratum", "group", "chance").len().sort("stratum", "group").rows()
    assert sizes == [
        ("best", "contact", 0.9, 63),
        ("best", "control", 0.9, 7),
        ("explore", "contact", 0.5, 27),
        ("explore", "control", 0.5, 27),
    ]
    beyond = rows.filter(stratum="explore")["churn_probability"]
    assert beyond.max() <= rows.filter(stratum="best")["churn_probability"].min()
    assert beyond.median() < 0.2
    lost = plain.summary.expected_gain - made.summary.expected_gain
    assert (made.summary.cost, made.summary.explored.gain_forgone) == (
        900,
        pytest.approx(lost, rel=0.2),
    )


def test_a_call_list_saved_alone_is_still_compared_within_its_strata(demo):
    rows = plan(demo, explore=0.5).rows(0)
    call_list = rows[:, : rows.columns.index("chance")]
    outcomes = rows.select("customer_id", Exited=pl.col("stratum") == "best")
    assert result(call_list, outcomes).difference.value == pytest.approx(0)


def test_a_split_is_by_what_was_known_before_the_calls(demo):
    rows = plan(demo, budget=5000, control=0.4).rows(0)
    outcomes = rows.select("customer_id", Exited=pl.int_range(pl.len()) % 2, Complained=1)
    parts = result(rows, outcomes, by="geography").split.parts
    known = CUSTOMERS.join(rows, left_on="CustomerId", right_on="customer_id")["Geography"]
    assert [(part.name, part.customers) for part in parts] == known.value_counts().sort(
        "Geography"
    ).rows()
    with pytest.raises(InputError, match="known before the calls"):
        result(rows, outcomes, by="Complained")


def test_a_result_says_if_the_plan_was_edited_or_its_horizon_has_not_passed(model):
    rows = plan(model, bank_table(1500, seed=4)).rows(0)
    outcomes = rows.select("customer_id", Exited=pl.int_range(pl.len()) % 2)
    [early] = result(rows, outcomes).remarks
    assert "horizon passes only on" in early
    assert "has been changed" in result(rows[3:], outcomes).remarks[1]
