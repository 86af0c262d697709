"""Outcomes, accuracy in use, shadow scoring and retraining."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import churn
from churn.database.inserting import insert_rows
from churn.days import Duration
from churn.history.tables import past_of
from churn.journal import monthly, schema
from churn.journal.calls import Calls
from churn.journal.departures import recorded_departures
from churn.journal.outcomes import record_outcomes
from churn.journal.recording import rows_of
from churn.outcomes import departures
from churn.tables.options import quietly
from tests.churn.history.test_point_in_time import TEXT, random_tables
from tests.histories import PLAIN, tables_of, write_history
from tests.journals import Office, execute
from tests.support import ROOT, assert_fails, bank_table, run, says
from training import synthetic

START = date(2022, 1, 1)
CUSTOMERS = bank_table(3000, seed=9).with_columns(pl.col("CustomerId").cast(pl.String))


def with_dates(left):
    """Each leaver goes on some day of the two years that the model's horizon covers."""
    days = [START + timedelta(int(n)) for n in np.random.default_rng(0).integers(0, 730, 3000)]
    return CUSTOMERS.select("CustomerId", closed=pl.when(left == 1).then(pl.Series(days)))


def scored(office):
    office("score", office.write("c.csv", CUSTOMERS), f"--as-of={START}")
    return office


def test_accuracy_in_use_is_that_of_each_first_score_of_a_month(office, model):
    scored(office)(
        "score", office.write("d.csv", CUSTOMERS.with_columns(Age=20)), "--as-of=2022-01-02"
    )
    office("score", "c.csv", "--as-of=2022-03-01")
    office.write("left.csv", with_dates(CUSTOMERS["Exited"]).drop_nulls())
    office("journal", "outcomes", "left.csv", "--as-of=2024-01-02")
    [version] = office.json("evaluate", "--check")["versions"]
    [month], scores = version["months"], model.score(CUSTOMERS)["churn_probability"]
    assert month["auc"] == pytest.approx(roc_auc_score(CUSTOMERS["Exited"], scores))
    assert (month["customers"], month["actual"]) == (3000, CUSTOMERS["Exited"].mean())
    assert (version["decayed"], version["left_out"]) == (False, {"outcomes not yet known": 3000})
    with office.client() as server:
        metrics = server.get("/metrics").text
    assert says(
        metrics, f'churn_in_use_auc{{model_version="first",month="2022-01"}} {month["auc"]}'
    )
    assert says(metrics, 'churn_in_use_decayed{model_version="first"} 0.0')
    watched = re.findall(r"churn_\w+", (ROOT / "deploy/prometheus/alerts.yml").read_text())
    assert {name for name in watched if name not in metrics} == {"churn_drift_detected"}  # No rows.


@pytest.mark.parametrize("most_named", [5, 20_000])
def test_first_scores_are_found_whoever_comes_and_goes(office, monkeypatch, most_named):
    monkeypatch.setattr(monthly, "_MOST_NAMED", most_named)
    random, expected = np.random.default_rng(0), {}
    with office.journal() as journal:
        for turn in range(24):
            day, version = START + timedelta(turn // 2), (turn + 1) % 3 + 1
            ids = [f"c{n}" for n in random.choice(60, 55 if turn % 4 < 3 else 3, replace=False)]
            scores, at = random.random(len(ids)), datetime(2022, 2, 1, turn)
            with journal.writing() as connection:
                rows = rows_of(ids, scores, np.zeros((len(ids), 1)), version, at, day)
                insert_rows(connection, schema.scores, rows)
            if version == 1 or (version == 2 and day >= START + timedelta(4)):
                for one, score in zip(ids, scores, strict=True):
                    expected.setdefault((one, version), score)
        with journal.reading() as connection:
            found = monthly.first_scores(connection, START, {1: START, 2: START + timedelta(4)})
    assert len(found) == len(expected)
    assert {(c, v): p for c, v, p, _ in found.rows()} == expected


@pytest.mark.parametrize(
    ("left", "phrase"),
    [
        (CUSTOMERS["Exited"].shuffle(1), "its AUC was 0."),
        (CUSTOMERS["Exited"] * (np.arange(3000) % 3 == 0), "where it predicted"),
    ],
    ids=["ranking", "rate"],
)
def test_decay_is_an_exit_status(small_office, left, phrase):
    office = scored(small_office)
    assert_fails(office.attempt("evaluate", "--check"), code="no_outcomes")
    office("journal", "outcomes", office.write("left.csv", with_dates(left)), "--as-of=2024-01-01")
    assert phrase in office("evaluate", "--check", status=1)
    assert "has decayed" in office("evaluate")


def test_those_called_are_dropped_and_controls_stand_for_them(small_office, model):
    office, scores = scored(small_office), model.score(CUSTOMERS)["churn_probability"].to_numpy()
    chosen = np.flatnonzero(scores > 0.3)
    groups = np.where(np.arange(len(chosen)) % 4, "contact", "control")
    places = zip(CUSTOMERS["CustomerId"].gather(chosen), groups, strict=True)
    execute(
        office.url,
        "INSERT INTO journal_campaigns (id, name, started, ends)"
        " VALUES (1, 'spring', '2022-03-01', '2024-03-01')",
        'INSERT INTO journal_assignments (campaign, customer_id, chance, "group") VALUES '
        + ", ".join(f"(1, '{one}', 0.75, '{group}')" for one, group in places),
    )
    office.write("left.csv", with_dates(CUSTOMERS["Exited"]))
    office("journal", "outcomes", "left.csv", "--as-of=2024-01-01")
    weights = np.ones(3000)
    weights[chosen] = 4 * (groups == "control")
    [month] = office.json("evaluate")["versions"][0]["months"]
    expected = roc_auc_score(CUSTOMERS["Exited"], scores, sample_weight=weights)
    assert (month["auc"], month["customers"]) == (pytest.approx(expected), (weights > 0).sum())
    assert month["actual"] == pytest.approx(np.average(CUSTOMERS["Exited"], weights=weights))


def test_missing_outcomes_never_read_as_staying(small_office):
    office, everyone = scored(small_office), with_dates(CUSTOMERS["Exited"])
    closed = pl.col("closed")

    def attempt(rows, *options):
        return office.attempt("journal", "outcomes", office.write("left.csv", rows), *options)

    assert_fails(attempt(everyone, "--as-of=2024-06-01"), code="table_ends_early")
    assert_fails(attempt(everyone.head(2000)), "lacks 1,000 of the 3,000", code="missing_customers")
    assert_fails(
        attempt(everyone.with_columns(CustomerId="0" + pl.col("CustomerId"))), "leading zeros"
    )
    assert_fails(attempt(CUSTOMERS), "--as-of", code="undated_outcomes")
    assert (
        attempt(everyone.filter(closed >= date(2023, 1, 1)), "--as-of=2024-01-01").returncode == 0
    )
    assert_fails(office.attempt("evaluate", "--check"), "has a whole horizon of outcomes")
    assert attempt(everyone.filter(closed < date(2023, 1, 1))).returncode == 0
    [month] = office.json("evaluate")["versions"][0]["months"]
    assert month["leavers"] == CUSTOMERS["Exited"].sum()


def load(office, rows, *options):
    return office("journal", "outcomes", office.write("left.csv", rows), *options)


def counted(office):
    [month] = office.json("evaluate")["versions"][0]["months"]
    return month["customers"], month["leavers"]


def test_parts_add_up_and_a_correction_changes_only_its_own_rows(office):
    everyone, options = (
        with_dates(CUSTOMERS["Exited"]),
        ("--as-of=2024-01-01", "--absent-means=unknown"),
    )
    load(scored(office), everyone.head(1000), *options)
    assert counted(office) == (1000, CUSTOMERS["Exited"].head(1000).sum())
    load(office, everyone.tail(2000), *options)
    assert counted(office) == (3000, leavers := CUSTOMERS["Exited"].sum())
    first, second = everyone.drop_nulls()["CustomerId"].head(2)
    load(office, pl.DataFrame({"CustomerId": [first, "9"], "closed": [None, date(2023, 12, 31)]}))
    said = load(office, pl.DataFrame({"CustomerId": [second], "closed": [date(2024, 7, 20)]}))
    assert "have another date now" in said
    assert counted(office) == (3000, leavers - 2)
    assert office.json("evaluate")["outcomes_known_before"] == "2024-01-01"


def test_a_correction_reaches_an_outcome_that_is_held_under_another_spelling(office):
    customer, everyone = CUSTOMERS["CustomerId"][0], with_dates(CUSTOMERS["Exited"])
    execute(
        scored(office).url,
        "INSERT INTO journal_outcomes (customer_id, day, state)"
        f" VALUES ('{customer}.0', '2022-05-05', 'left on')",
        "INSERT INTO journal_unknown VALUES ('7', '2021-01-01'), ('7.0', '2021-01-01')",
    )
    stayed = pl.when(pl.col("CustomerId") != customer).then("closed")
    load(office, everyone.with_columns(closed=stayed), "--as-of=2024-01-01")
    assert office.json("customer", "show", customer)["outcomes"] == []


def test_a_date_beside_a_stayer_makes_no_leaver(small_office):
    office, everyone = scored(small_office), with_dates(CUSTOMERS["Exited"])
    for day in (date(1970, 1, 1), date(2023, 12, 31)):
        filled = everyone.with_columns(pl.col("closed").fill_null(day))
        assert_fails(
            office.attempt("journal", "outcomes", office.write("f.csv", filled)),
            code="placeholder_date",
        )
    load(office, filled.with_columns(churned=CUSTOMERS["Exited"]), "--as-of=2024-01-01")
    assert counted(office) == (3000, CUSTOMERS["Exited"].sum())
    office.write("f.csv", CUSTOMERS.filter(Exited=1))
    assert_fails(
        office.attempt("journal", "outcomes", "f.csv", "--as-of=2024-01-01"), code="only_leavers"
    )


@pytest.mark.parametrize("form", ["%Y-%m", "%Y-%m-01"])
def test_months_of_leaving_judge_a_horizon_that_ends_near_a_months_end(small_office, form):
    small_office("score", small_office.write("c.csv", CUSTOMERS), "--as-of=2021-12-30")
    months = with_dates(CUSTOMERS["Exited"]).with_columns(pl.col("closed").dt.strftime(form))
    load(small_office, months)
    assert counted(small_office) == (3000, CUSTOMERS["Exited"].sum())


def test_flags_judge_only_a_horizon_that_ends_at_their_export(small_office):
    office = scored(small_office)
    office("score", "c.csv", "--as-of=2021-01-01")
    stayers = office.write("stayers.csv", CUSTOMERS.filter(Exited=0))
    office("journal", "outcomes", stayers, "--as-of=2024-01-05", "--absent-means=left")
    [month] = office.json("evaluate")["versions"][0]["months"]
    assert (month["month"], month["leavers"]) == ("2022-01", CUSTOMERS["Exited"].sum())


def test_a_version_with_no_horizon_is_asked_for_one(small_office):
    small_office("models", "use", "second", "--force")
    office = scored(small_office)
    office.write("left.csv", with_dates(CUSTOMERS["Exited"]))
    office("journal", "outcomes", "left.csv", "--as-of=2024-01-01")
    assert_fails(office.attempt("evaluate"), "second has no horizon", "--horizon")
    assert office.json("evaluate", "--horizon=2 years") == office.json("evaluate")


@pytest.mark.parametrize("seed", range(2))
def test_a_historys_outcomes_are_the_labels_that_training_has(small_office, seed, tmp_path):
    """Its customers close, reopen, fall silent and come back."""
    path = write_history(tmp_path, random_tables(seed), TEXT)
    rows = past_of(path).rows.select(
        "customer_id", as_of=pl.col("cut_off").cast(pl.Int64), label="left"
    )
    with small_office.journal() as journal:
        for _ in range(2):
            record_outcomes(journal, departures.of_history(path, None, quietly), None, "test")
        with journal.reading() as connection:
            recorded, calls = recorded_departures(connection), Calls(connection)
    judged, left_out = monthly.with_outcomes(rows, recorded, calls, Duration(days=45))
    assert (left_out, judged["left"].to_list()) == ({}, (judged["label"] == 1).to_list())
    assert judged["left"].any()


def test_a_challenger_is_replayed_and_a_field_that_the_journal_lacks_is_named(office, model):
    found = scored(office).json("models", "compare", "second")
    now, then = (
        each.score(CUSTOMERS)["churn_probability"].to_numpy()
        for each in (model, churn.load(office.folder / "models/second"))
    )
    both = ~np.isnan(then)
    assert found["shift"]["customers"] == both.sum()
    assert found["shift"]["mean_change"] == pytest.approx(np.abs(then - now)[both].mean(), 0.02)
    assert "no outcomes" in found["remarks"][-1]
    assert_fails(
        office.attempt("models", "compare", "wider"), "lack Visits", code="no_replayable_records"
    )


def test_a_shift_is_of_the_current_customers_alone(small_office):
    office = scored(small_office)
    office("score", office.write("later.csv", CUSTOMERS.head(2000)), "--as-of=2022-03-01")
    left = CUSTOMERS.head(100).select("CustomerId", closed=date(2022, 3, 5))
    office("journal", "outcomes", office.write("left.csv", left))
    scores = churn.load(office.folder / "models/second").score(CUSTOMERS[100:2000])
    shift = office.json("models", "compare", "second")["shift"]
    assert shift["customers"] == scores["churn_probability"].count()


def test_later_leavers_are_not_passed_over_in_silence(small_office):
    left = with_dates(CUSTOMERS["Exited"])
    said = scored(small_office)(
        "journal", "outcomes", small_office.write("left.csv", left), "--as-of=2023-01-01"
    )
    assert says(said, f"2023-01-01 or later: {(left['closed'] >= date(2023, 1, 1)).sum()}")


def test_rollbacks_go_further_back_and_each_activation_says_who_and_why(own_store):
    def models(*arguments):
        return run("models", *arguments, "--models", own_store, LOGNAME="ann")

    assert_fails(models("rollback"), "no earlier version")
    for version in ("wider", "second"):
        models("use", version, "--force", "--reason", "a trial")
    assert_fails(models("rollback"), "wider needs Visits", "--force")
    assert "wider is active again" in models("rollback", "--force").stderr
    assert "first is active again" in models("rollback", "--reason=too wide").stderr
    assert_fails(models("rollback"), "no earlier version")
    listed = " ".join(models("list").stdout.split())
    assert "second ann a trial" in listed
    assert listed.endswith("first ann rollback: too wide")


def test_a_flat_table_is_retrained_alike_and_never_activated_unjudged(own_store, model, tmp_path):
    CUSTOMERS.with_columns(Visits=pl.col("Age") % 7).head(600).write_csv(tmp_path / "new.csv")
    run("models", "use", "second", "--force", cwd=tmp_path)
    result = run("retrain", "new.csv", "--name=next", "--activate-if-better", cwd=tmp_path)
    assert "cannot be compared" in result.stderr
    assert "second stays active" in result.stderr
    old, new = (churn.load(own_store / name).manifest for name in ("second", "next"))
    assert new.recipe == "logistic"
    assert [(f.name, f.kind, f.aliases) for f in new.record_schema.fields] == [
        (f.name, f.kind, f.aliases) for f in old.record_schema.fields
    ]
    CUSTOMERS.drop("Age").write_csv(tmp_path / "new.csv")
    assert_fails(run("retrain", "new.csv", cwd=tmp_path), "no column Age")


@pytest.mark.training
def test_a_model_whose_world_has_changed_is_judged_replaced_and_outdone(tmp_path):
    """From 2023 on, the low scorers leave where the high ones did."""
    random, months = (
        np.random.default_rng(0),
        [date(2022 + n // 12, n % 12 + 1, 1) for n in range(24)],
    )
    panel = pl.DataFrame({"CustomerId": np.arange(1500) + 10**7}).join(
        pl.DataFrame({"month": months}), how="cross"
    )
    signs = np.where(panel["month"].dt.year() == 2022, 1, -3)
    panel = panel.with_columns(a=random.normal(size=len(panel)), b=random.normal(size=len(panel)))
    odds = np.exp(-2 + signs * panel["a"].to_numpy() / 2 + panel["b"].to_numpy())
    panel = panel.with_columns(Exited=(random.random(len(panel)) < odds / (1 + odds)).astype(int))
    panel.filter(pl.col("month") < months[9]).write_csv(tmp_path / "2022.csv")
    panel.filter(pl.col("month") < months[12]).write_csv(tmp_path / "same.csv")
    panel.write_csv(tmp_path / "all.csv")
    run("train", "2022.csv", "--recipe=logistic", "--horizon=1 month", "--name=old", cwd=tmp_path)

    def retrain(name):
        return run("retrain", f"{name}.csv", f"--name={name}", "--activate-if-better", cwd=tmp_path)

    assert "Neither is clearly better" in retrain("same").stdout
    assert churn.load(tmp_path / "models").version == "old"
    assert "From 2023-08-01 to 2023-12-01, which neither" in retrain("all").stdout
    assert churn.load(tmp_path / "models").version == "all"
    assert "retrained, with an AUC of" in run("models", "list", cwd=tmp_path).stdout


@pytest.mark.training
def test_a_challenger_that_wins_but_does_not_beat_chance_is_not_activated(tmp_path):
    """First `a` says who leaves, then `b`, and in the months of the contest the opposite of `a`."""
    random, month = np.random.default_rng(0), np.repeat(np.arange(12), 1000)
    a, b = random.normal(size=(2, len(month)))
    odds = np.exp(-2 + np.select([month < 3, month < 9], [2 * a, 2 * b], -a))
    panel = pl.DataFrame({"CustomerId": np.tile(np.arange(1000), 12) + 10**7, "a": a, "b": b})
    panel = panel.with_columns(
        month=pl.date(2022, pl.Series(month + 1), 1),
        Exited=(random.random(len(month)) < odds / (1 + odds)).astype(int),
    )
    panel.head(3000).write_csv(tmp_path / "old.csv")
    panel.write_csv(tmp_path / "all.csv")
    run("train", "old.csv", "--recipe=logistic", "--horizon=1 month", "--name=old", cwd=tmp_path)
    result = run("retrain", "all.csv", "--name=new", "--activate-if-better", cwd=tmp_path)
    assert "new's backtest is better" in result.stdout
    assert "not shown to be better than chance" in result.stderr
    assert churn.load(tmp_path / "models").version == "old"


@pytest.mark.training
def test_a_history_is_scored_judged_retrained_and_compared(tmp_path):
    write_history(tmp_path, tables_of(synthetic.bank(2500, seed=4, cards=2)), PLAIN)
    options = "--recipe=logistic", "--name=old", "--as-of=2025-06-01"
    assert run("train", "history.toml", *options, cwd=tmp_path).returncode == 0
    office = Office(tmp_path, f"sqlite:///{tmp_path}/journal.db")
    for day in ("2025-05-01", "2025-07-01", "2026-02-01", "2026-03-01"):
        office("score", "history.toml", f"--as-of={day}")
    office("journal", "outcomes", "history.toml")
    [version] = office.json("evaluate")["versions"]
    assert [month["month"] for month in version["months"]] == ["2025-07", "2026-02", "2026-03"]
    assert "which neither has learned from" in office(
        "retrain", "history.toml", "--as-of=2026-01-01", "--name=new"
    )
    old, new = (churn.load(tmp_path / "models" / name) for name in ("old", "new"))
    assert new.schema.names == old.schema.names
    contest = office.json("models", "compare", "new")["contest"]
    assert (contest["first"], contest["last"]) == ("2026-02-01", "2026-03-01")
    assert contest["rows"] == sum(month["customers"] for month in version["months"][1:])
