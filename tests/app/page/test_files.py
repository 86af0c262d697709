"""Without a journal: from a file to scores, a plan and its result."""

import re

import polars as pl
from playwright.sync_api import expect

from churn.models.store import Store
from tests.pages import (
    assert_sound,
    box,
    choose,
    downloaded,
    first_sheet,
    press,
    show_plan,
    stat,
    visit,
)
from tests.support import SAMPLE, bank_table, run, serving

MARKUP = "<img src=x onerror=alert(1)>"
ROW = pl.col("RowNumber")
TABLE = bank_table(600, seed=3).with_columns(CustomerId=ROW.cast(str).str.zfill(10))


def test_a_dropped_file_is_scored_and_its_text_stays_text(page, server):
    table = TABLE.with_columns(CustomerId=MARKUP + ROW.cast(str), Age=pl.when(ROW != 5).then("Age"))
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, server, "file")
    make = "t => { const d = new DataTransfer(); d.items.add(new File([t], 'a.csv')); return d; }"
    page.dispatch_event(
        ".drop", "drop", {"dataTransfer": page.evaluate_handle(make, table.write_csv())}
    )
    expect(stat(page, "Scored")).to_have_text("599")
    expect(page.locator("#refused")).to_contain_text("line 6: Age is required")
    expect(page.locator("tbody th").first).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert_sound(page)


def test_a_download_is_what_is_on_the_screen_and_counts_once(page, own_store, tmp_path):
    path = tmp_path / "export.csv"
    with serving("--models", own_store) as server:
        visit(page, server, "file")
        TABLE.drop("Age").write_csv(path)
        choose(page, "A table of customers", path)
        expect(page.get_by_role("alert")).to_contain_text("no column for Age")
        TABLE.write_csv(path)
        choose(page, "A table of customers", path)
        expect(stat(page, "Scored")).to_have_text("600")
        first, again = (downloaded(page, "Download the scores")[1] for _ in range(2))
        assert (first["customer_id"][19], first.equals(again)) == ("0000000020", True)
        assert server.get("/drift").json()["rows"] == 600

        press(page, "Plan a campaign from it")
        show_plan(page)
        expect(stat(page, "Calls")).to_have_text("30")
        Store(own_store).activate("second", force=True)
        expect(page.get_by_text("Version second is now in service")).to_be_visible()
        expect(page.locator(".version")).to_have_text("Version first")
        plan = downloaded(page, "Download the plan")[1]
        page.go_back()
        assert downloaded(page, "Download the scores")[1].equals(first)
    terms = "--budget=300", "--cost=10", "--value=500", "--save-rate=0.3"
    run("campaign", "plan", path, *terms, "--models", own_store / "first", cwd=tmp_path)
    assert plan.equals(first_sheet(tmp_path / "plan.xlsx"))


def test_from_a_plan_to_its_result(page, server, tmp_path):
    worth = pl.when(ROW > 100).then(500)
    TABLE.drop("Exited").with_columns(Worth=worth).write_csv(tmp_path / "now.csv")
    visit(page, server, "campaigns/plan")
    choose(page, "A table of customers", tmp_path / "now.csv")
    show_plan(page, **{"Value of a customer": "1.500", "Save rate (%)": "0.3"})
    expect(box(page, "Value of a customer")).to_have_accessible_description(
        re.compile("two things")
    )
    expect(box(page, "Save rate (%)")).to_have_accessible_description(re.compile("30 for 30%"))
    show_plan(page, **{"Value of a customer": "Worth", "Budget": "900"})
    refused = downloaded(page, "Download the refused rows")[1]
    assert (len(refused), refused["customer_id"][0]) == (100, "0000000001")
    assert "Worth must be a number" in refused["error"][0]

    held, downloads = [], []
    page.on("download", lambda download: downloads.append(download))
    page.route("**/campaign/plan", lambda route: held.append(route), times=1)
    press(page, "Download the plan")
    expect(page.get_by_role("button", name="Download the plan")).to_have_attribute(
        "aria-busy", "true"
    )
    with page.expect_event("requestfailed"):
        box(page, "Budget").fill("2000")
    show_plan(page, Budget="2000", **{"Control group (%)": "40"})
    expect(page.get_by_role("region", name="The plans tried").locator("tbody tr")).to_have_count(2)
    expect(page.get_by_role("cell", name="now.csv as of")).to_have_count(2)
    assert_sound(page)
    assert downloads == []

    path, plan = downloaded(page, "Download the plan")
    calls = downloaded(page, "Download the call list")[1]
    assert calls["customer_id"].equals(plan.filter(group="contact")["customer_id"])
    plan.select("customer_id", Exited=pl.col("group") == "control").write_csv(
        tmp_path / "later.csv"
    )
    page.get_by_role("link", name="Measure from files").click()
    choose(page, "The plan, with both groups", path)
    choose(page, "A later table", tmp_path / "later.csv")
    press(page, "Measure")
    expect(stat(page, "Customers kept")).to_have_text(str(len(calls)))
    box(page, "Split by").select_option("Geography")
    expect(page.get_by_role("row", name="Germany")).to_contain_text("helped")
    assert_sound(page)


def test_screens_that_need_a_journal_say_how_to_get_one(page, server):
    for address in ("overview", "customers/1", "campaigns", "campaigns/learned", "models"):
        visit(page, server, address)
        expect(page.locator("main")).to_contain_text("churn journal init")
        assert_sound(page)


def test_swaggers_example_for_a_plan_works(page):
    with serving("--demo") as server:
        page.goto(f"{server.base_url}/docs#/Campaign/plan_campaign")
        press(page, "Try it out")
        page.locator("[data-property-name=file] input[type=file]").set_input_files(SAMPLE)
        with page.expect_response("**/campaign/plan*") as reply:
            press(page, "Execute")
        assert reply.value.status == 200
