from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from churn.campaign.plan_file import read_plan
from churn.days import Duration, as_day
from churn.formats.opening import open_sheets
from churn.journal.calls import Calls
from tests.journals import execute
from tests.support import ROOT, assert_fails, bank_table, says

CUSTOMERS = bank_table(3000, seed=7).drop("Exited")
TERMS = (
    "--budget=3000",
    "--cost=10",
    "--value=500",
    "--save-rate=0.3",
    "--control=0.4",
    "--reasons=0",
)


def planned(office, name, *options):
    office.write("c.csv", CUSTOMERS)
    said = office("campaign", "plan", "c.csv", *TERMS, "-o", name, *options)
    with open_sheets(office.folder / name) as sheets:
        return read_plan(sheets, name).rows, said


def leavers(rows, day):
    """Every other control leaves, and every fifth of those called."""
    every = pl.when("called").then(5).otherwise(2)
    gone = rows.filter(pl.int_range(pl.len()).over("called") % every == 0)
    return gone.select(CustomerId="customer_id", closed=day)


def test_campaigns_keep_clear_of_each_other_and_are_pooled_once_their_outcomes_are_in(office):
    january, said = planned(office, "jan.xlsx", "--as-of=2022-01-01")
    assert "churn campaign start jan.xlsx" in said
    assert office.json("campaign", "list")["campaigns"] == []
    tried, _ = planned(office, "tried.csv", "--as-of=2022-02-01")
    assert "from data of 2022-01-01, which are" in said
    assert_fails(office.attempt("campaign", "start", "jan.xlsx"), "has passed", "--on")
    start = "campaign", "start", "jan.xlsx", "--on=2022-01-01"
    office(*start, "--name=January")
    assert_fails(office.attempt(*start), "already, as January")
    later = "campaign", "start", "--on=2022-02-01"
    assert_fails(office.attempt(*later, "tried.csv"), "in a running campaign")
    february, said = planned(office, "feb.parquet", "--as-of=2022-02-01", "--explore=0.2")
    assert says(said, "running campaign: 500")
    assert {*tried["customer_id"]} == {*january["customer_id"]}
    assert not {*february["customer_id"]} & {*january["customer_id"]}
    office(*later, "feb.parquet")
    assert_fails(office.attempt("campaign", "result"), "cannot be measured yet")

    left = pl.concat(leavers(rows, date(2022, 6, 1)) for rows in (january, february))
    outcomes = "journal", "outcomes", office.write("left.csv", left), "--since=2022-01-01"
    office(*outcomes, "--as-of=2024-01-15")
    first = office.json("campaign", "result")
    assert (first["contact"], first["control"]["left"]) == ({"customers": 300, "left": 60}, 100)
    assert says(first["remarks"][0], "2022-02-01 cannot be measured yet")
    everyone = january.select(
        "customer_id", Exited=pl.col("customer_id").is_in(left["CustomerId"].implode())
    )
    by_files = office.json("campaign", "result", "jan.xlsx", office.write("all.csv", everyone))
    assert by_files["money_kept"] == pytest.approx(first["money_kept"])

    office(*outcomes, "--as-of=2024-03-01")
    pooled = office.json("campaign", "result", "--by=Geography")
    assert (pooled["strata"], pooled["cost"], len(pooled["campaigns"])) == (3, 6000, 2)
    assert pooled["best"]["contact"]["customers"] == 540
    assert "among the best" in " ".join(pooled["sentences"])
    assert "best" not in first
    assert pooled["difference"]["value"] == pytest.approx(0.3, abs=0.01)
    assert [part["name"] for part in pooled["split"]["parts"]] == ["France", "Germany", "Spain"]
    assert office.json("campaign", "result", "jan.xlsx")["difference"] == first["difference"]
    assert says(office("campaign", "learn", "--name=e"), "600 calls and 420 held back, in 3 strata")

    office(
        "train",
        office.write("t.csv", bank_table(600)),
        "--recipe=logistic",
        "--protected=Gender",
        "--activate",
        "--force",
    )
    assert "Gender" in office.json("campaign", "learn")["left_out"]

    office("customer", "forget", left["CustomerId"][0])
    held = "SELECT probability, value, inputs FROM journal_assignments WHERE customer_id IS NULL"
    assert execute(office.url, held) == [(None, None, None)]
    office("journal", "prune", "--older-than=1 year")
    assert office.json("campaign", "result")["money_kept"] == pytest.approx(pooled["money_kept"])


def test_pruning_keeps_the_money_and_hides_no_call_from_training(small_office):
    office, worth = small_office, pl.col("EstimatedSalary") / 100
    office.write("v.csv", CUSTOMERS.with_columns(worth=worth))
    office(
        "campaign", "plan", "v.csv", *TERMS, "--value=worth", "--as-of=2020-01-01", "-o", "p.csv"
    )
    office("campaign", "start", "p.csv", "--on=2020-01-01", "--name=old")
    rows = pl.read_csv(office.folder / "p.csv").sort("value", descending=True)
    left = leavers(
        rows.head(250).with_columns(called=pl.col("group") == "contact"), date(2020, 6, 1)
    )
    office(
        "journal",
        "outcomes",
        office.write("left.csv", left),
        "--since=2020-01-01",
        "--as-of=2022-06-01",
    )
    before = office.json("campaign", "result")["money_kept"]
    office("journal", "prune", "--older-than=1 year")
    assert office.json("campaign", "result")["money_kept"] == pytest.approx(before, rel=0.01)
    kept = {value for (value,) in execute(office.url, "SELECT value FROM journal_assignments")}
    assert len(kept) <= 50
    assert not kept & {*rows["value"]}
    with office.journal() as journal, journal.reading() as connection:
        days = np.array([as_day(date(year, 6, 1)) for year in (2018, 2019, 2021, 2022)])
        copies, [remark] = Calls(connection).copies(
            "t", pl.Series([*"abcd"]), days, Duration(months=12)
        )
    assert copies.tolist() == [1, 0, 0, 1]
    assert "who was called in old, so 2 rows" in remark.fact


def test_a_plan_skips_those_who_have_left_since_its_data(small_office):
    office, day = small_office, date.today() - timedelta(20)
    rows, _ = planned(office, "plan.csv", f"--as-of={day}")
    left = leavers(rows, day + timedelta(5))
    office("journal", "outcomes", office.write("left.csv", left))
    again, said = planned(office, "again.csv", f"--as-of={day}")
    assert says(said, f"by the journal's outcomes: {len(left)}")
    assert not {*again["customer_id"]} & {*left["CustomerId"]}
    assert says(
        office("campaign", "start", "again.csv", f"--on={day + timedelta(30)}"), "300 calls"
    )
    assert office.json("campaign", "list")["campaigns"][0]["status"] == "scheduled"


def test_a_campaign_runs_from_today_and_can_be_cancelled(small_office):
    office, today = small_office, date.today()
    rows, _ = planned(office, "plan.csv", f"--as-of={today - timedelta(20)}")
    office("campaign", "start", "plan.csv", "--name=now")
    [found] = office.json("campaign", "list")["campaigns"]
    assert abs(date.fromisoformat(found["started"]) - today) <= timedelta(1)
    assert (found["status"], found["calls"], found["control"]) == ("running", 300, 200)
    assert_fails(office.attempt("campaign", "result"), f"horizon passes on {found['ends']}")
    to_call = rows.filter("called")["customer_id"][0]
    assert says(office("customer", "opt-out", to_call), f"call list of now: {to_call}")
    assert_fails(office.attempt("campaign", "cancel", "now"), "--no-calls-made")
    office("campaign", "cancel", "now", "--no-calls-made")
    assert execute(office.url, "SELECT count(*) FROM journal_assignments") == [(0,)]


def test_opt_outs_are_kept_in_any_spelling_and_checked_again_at_the_start(office):
    rows, _ = planned(office, "plan.xlsx")
    first, second, third, *_ = rows.filter("called")["customer_id"]
    (office.folder / "no.txt").write_text(f"{first}\n00{second}\n{third} (by letter)\n999\n")
    assert says(office("journal", "opt-outs", "no.txt"), "4 new opt-outs")
    assert office.json("customer", "show", first)["opted_out_on"]
    assert_fails(office.attempt("campaign", "start", "plan.xlsx"), "3 opted out", "--drop-barred")
    again, said = planned(office, "again.csv")
    assert says(said, "opted out: 3")
    assert not {first, second, third} & {*again["customer_id"]}
    office("customer", "opt-out", second, "--undo")
    assert_fails(office.attempt("customer", "opt-out", third, "--undo"), "(by letter) may mean")
    said = office("campaign", "start", "plan.xlsx", "--drop-barred")
    assert says(said, f"Take off the call list: {first}, {third}")
    assert says(said, "298 calls")
    office("customer", "forget", first)
    assert len(execute(office.url, "SELECT * FROM journal_opt_outs")) == 2


def test_a_table_of_everyones_wishes_is_no_list_of_opt_outs(small_office):
    wishes = CUSTOMERS.select("CustomerId", do_not_call=pl.col("RowNumber") < 20)
    command = "journal", "opt-outs", small_office.write("wishes.csv", wishes)
    assert_fails(small_office.attempt(*command), "cannot tell which columns")
    command += ("--id=CustomerId",)
    assert_fails(small_office.attempt(*command), "do_not_call", "--every-row")
    small_office.write("wishes.csv", wishes.filter("do_not_call"))
    assert says(small_office(*command), "19 new opt-outs")


def test_a_plan_that_was_changed_is_not_started(small_office):
    office = small_office
    planned(office, "plan.csv")
    rows = pl.read_csv(office.folder / "plan.csv", infer_schema=False)
    for changed, phrase in [
        (rows.filter(group="contact"), "has been changed"),
        (rows.with_columns(pl.col("group").sort()), "has been changed"),
        (rows.with_columns(call_cost=1), "has been changed"),
        (rows.with_columns(pl.col("input_Age").sort()), "do not give its scores"),
    ]:
        assert_fails(office.attempt("campaign", "start", office.write("p.csv", changed)), phrase)
    resaved = rows.sort("customer_id").select(sorted(rows.columns)).rename(str.upper)
    office("campaign", "start", office.write("p.csv", resaved))
    assert says(planned(office, "later.csv", "--as-of=2099-01-01")[1], "running campaign: 500")


def test_a_plan_with_no_plan_id_is_not_started(small_office):
    command = "campaign", "start", ROOT / "tests/released/format-3/plan.xlsx", "--on=2025-01-01"
    assert_fails(small_office.attempt(*command), "plan again", code="plan_incomplete")


def test_a_plan_as_a_skip_list_names_only_its_own_customers(small_office):
    office, ids = small_office, pl.int_range(1, 3001).shuffle(0)
    office.write("c.csv", CUSTOMERS.with_columns(CustomerId=ids))
    office("campaign", "plan", "c.csv", *TERMS, "--reasons=3", "--budget=300")
    again = office.json("campaign", "plan", "c.csv", *TERMS, "--skip=plan.xlsx", "-o", "again.csv")
    assert again["skipped"] == 50


def test_a_model_trained_after_a_campaign_still_means_if_not_called(small_office):
    """Calls kept everyone. The riskiest must not come to look safe."""
    office, truth = small_office, bank_table(3000, seed=7)
    rows, _ = planned(office, "plan.csv", "--as-of=2022-01-01", "--budget=6000", "--control=0.25")
    office("campaign", "start", "plan.csv", "--on=2022-01-01")
    called = (
        pl.col("CustomerId").cast(pl.String).is_in(rows.filter("called")["customer_id"].implode())
    )
    office.write("later.csv", truth.with_columns(Exited=pl.col("Exited") * ~called))
    judged = office.json("evaluate", "later.csv")["metrics"]
    assert judged["leavers"] / judged["rows"] == pytest.approx(truth["Exited"].mean(), abs=0.025)
    said = office(
        "train", "later.csv", "--recipe=logistic", "--activate", "--force", "--exclude=Branch"
    )
    assert says(said, "600 rows of customers assigned a call are left out")
    office("score", "c.csv", "--no-record", "-o", "s.csv")
    mean = pl.read_csv(office.folder / "s.csv")["churn_probability"].mean()
    assert mean == pytest.approx(truth["Exited"].mean(), abs=0.025)
    assert (truth["Exited"] * ~truth.select(called).to_series()).mean() < mean - 0.08
