import re

import numpy as np
import polars as pl
import pytest
from fairlearn import metrics as fairlearn
from statsmodels.stats.proportion import proportion_confint

import training
from churn import InputError
from churn.history.features import Feature
from churn.models.wording import _amount
from churn.records.sensitive import sensitive_kind
from tests.churn.campaign.test_campaign import CUSTOMERS, plan
from training import synthetic


def with_protected(rows, seed):
    """`Origin` follows the country. Religion decides much, and nothing reveals it."""
    table, random = synthetic.customers(rows, seed), np.random.default_rng(seed + 1)
    is_a = random.random(rows) < 0.15 + 0.6 * table["Exited"].to_numpy()
    return table.with_columns(
        Religion=np.where(is_a, "A", "B"),
        Origin=pl.when(pl.col("Geography") == "Spain")
        .then(pl.lit("south"))
        .otherwise(pl.lit("north")),
        Status=random.choice(["Married", "Single", "Divorced"], rows),
    )


def train(folder, **options):
    how = training.Options(recipe="logistic", **options)
    return training.train(with_protected(4000, 0), how, models=folder)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    return train(tmp_path_factory.mktemp("store"), protected=["origin"])


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        ("RACECD Race ETHNIC_GROUP custEthnicOrigin", "ethnicity or race"),
        ("Marital_Status maritalstatus ismarried MARSTAT Familienstand", "marital status"),
        ("HealthStatus health_condition", "health"),
        ("has_disability card_holder_disabled", "disability"),
        ("sexual_orientation", "sexual orientation"),
        ("religion", "religion"),
        ("Gender SEX", "sex"),
        ("Age SeniorCitizen birth_year CUSTAGE account_holder_age age_at_account_opening", "age"),
        ("account_health health_score card_disabled account_age trace Mortgage Essex", None),
    ],
)
def test_sensitive_columns_are_known_by_name(names, kind):
    assert {sensitive_kind(name) for name in names.split()} == {kind}


@pytest.mark.training
def test_protected_columns_stay_out_with_the_reason_and_are_audited(audited):
    manifest = audited.model.manifest
    assert not {"Religion", "Origin", "Status"} & {*audited.model.schema.names}
    assert "marital status" in manifest.left_out["Status"]
    religion, origin, status = manifest.protected
    assert origin.revealed_auc > 0.99 > 0.6 > status.revealed_auc
    assert religion.auc_lost.low > 0.02
    assert abs(origin.auc_lost.value) < 0.01
    assert "Gender (sex), Age (age)" in audited.notices[0].fact


@pytest.mark.training
def test_keep_overrules_and_cannot_be_combined_with_protected(tmp_path):
    model = train(tmp_path, keep=["Religion"], category=["Status"]).model
    assert ("Religion" in model.schema.names, "Status" in model.schema.names) == (True, False)
    reasons = plan(model, with_protected(1500, 1)).rows(20)["reasons"].explode().struct["field"]
    assert {"Geography"} == {"Geography", "Religion", "Gender", "Age"} & {*reasons}
    with pytest.raises(InputError, match="cannot be protected and also kept"):
        train(tmp_path, keep=["Gender"], protected=["Gender"])


def test_the_reports_figures_by_group_are_fairlearns(audited):
    test = audited.split.hstack(with_protected(4000, 0)).filter(side="test")
    left, scores = test["label"].to_numpy(), test["score"].to_numpy()
    tenth = scores >= np.sort(scores)[-len(scores) // 10]
    page = audited.model.report.decode().partition("errors by group")[2]
    for column in ("Religion", "Gender"):
        rows = page.partition(f">{column}</span>")[2].partition("Widest gap")[0].split("<tr>")[1:]
        rates = [
            fairlearn.MetricFrame(
                metrics=rate,
                y_true=left,
                y_pred=chosen * 1,
                sensitive_features=test[column].to_list(),
            ).by_group
            for rate, chosen in [
                (fairlearn.selection_rate, tenth),
                (fairlearn.true_positive_rate, tenth),
                (fairlearn.selection_rate, scores > 0.5),
                (fairlearn.false_negative_rate, scores > 0.5),
                (fairlearn.false_positive_rate, scores > 0.5),
            ]
        ]
        assert len(rows) == 2
        for name, _, _, _, *shown in (re.findall(r"<td>([^< ]+)", row) for row in rows):
            assert shown == [f"{rate[name]:.1%}" for rate in rates]


def test_a_plans_figures_by_group_are_fairlearns(audited):
    customers = with_protected(3000, 2)
    made = plan(audited.model, customers, budget=3000)
    here = customers.filter(Exited=0)
    chosen = (
        here["CustomerId"].cast(pl.String).is_in(made.chosen["customer_id"].implode()).to_numpy()
    )
    found = {parity.field: parity for parity in made.summary.groups}
    assert list(found) == ["Gender", "Age", "Religion", "Origin", "Status"]
    for column in ("Gender", "Status"):
        given = {"y_true": chosen, "y_pred": chosen, "sensitive_features": here[column].to_list()}
        assert found[column].gap.value == pytest.approx(
            fairlearn.demographic_parity_difference(**given)
        )
        assert found[column].ratio == pytest.approx(fairlearn.demographic_parity_ratio(**given))
    women, is_woman = found["Gender"].shares[0].chosen, (here["Gender"] == "Female").to_numpy()
    expected = proportion_confint(chosen[is_woman].sum(), is_woman.sum(), method="wilson")
    assert (women.low, women.high) == pytest.approx(expected)
    assert (found["Gender"].gap.holds_zero, found["Status"].gap.holds_zero) == (False, True)
    assert (
        "has no column Religion"
        in plan(audited.model, customers.drop("Religion")).summary.remarks[0]
    )


def test_a_call_list_gives_only_what_raises_the_risk_in_words(demo):
    rows = plan(demo, budget=5000).rows()
    reasons = (
        rows.select("customer_id", "reasons").explode("reasons").unnest("reasons").drop_nulls()
    )
    assert reasons["effect"].min() > 0
    assert not {"Age", "Gender"} & {*reasons["field"]}
    three = CUSTOMERS.filter(NumOfProducts=3)["CustomerId"].implode()
    words = reasons.filter(pl.col("customer_id").is_in(three), field="NumOfProducts")["words"]
    assert {*words} == {"Num of products: 3 (usually 1)"}
    assert "Age" in demo.score(CUSTOMERS, reasons=3)["reasons"].explode().struct["field"]


def test_a_historys_trend_is_worded_as_a_change():
    trend = Feature(table="ledger", statistic="count", days=35, against=180)
    found = [_amount(value, trend) for value in (-1, -1 / 3, 0, 0.2)]
    assert found == ["stopped", "down 50%", "level", "up 50%"]
