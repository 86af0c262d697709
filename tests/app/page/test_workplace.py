"""With a journal: the whole loop, with no terminal."""

from datetime import date

import polars as pl
from playwright.sync_api import expect

from tests.journals import READ, WRITE
from tests.pages import assert_sound, box, choose, downloaded, press, show_plan, stat, visit
from tests.support import bank_table

CUSTOMERS = bank_table(2000, seed=8).drop("Exited")
SCREENS = "overview customers campaigns campaigns/plan campaigns/learned campaigns/outcomes models"


def test_from_the_latest_scores_to_what_was_learned(page, small_office, model):
    office, scores = small_office, model.score(CUSTOMERS).sort("churn_probability")
    with office.serving() as server:
        visit(page, server, "overview")
        box(page, "Journal key").fill("write-key")
        press(page, "Use this key")
        expect(page.get_by_text("The journal has no scores yet")).to_be_visible()
        assert_sound(page)
        for day in ("2021-12-01", "2022-01-01"):
            office("score", office.write("c.csv", CUSTOMERS), f"--as-of={day}")
        page.reload()
        expect(stat(page, "Expected to leave")).to_have_text(
            f"{scores['churn_probability'].sum():.0f}"
        )

        page.get_by_role("link", name="Plan one").click()
        show_plan(page, Budget="3000", **{"Control group (%)": "40"})
        expect(page.get_by_role("region", name="On the list, by Gender")).to_be_visible()
        box(page, "Name").fill("New year")
        press(page, "Start the campaign")
        expect(page.locator("h1")).to_have_text("Campaign New year")
        page.get_by_role("link", name="Add the outcomes").click()
        leavers = scores.tail(500).gather_every(3).select("customer_id", closed=date(2022, 5, 1))
        choose(page, "A table of outcomes", office.folder / office.write("left.csv", leavers))
        box(page, "Complete up to the day before").fill("2024-02-01")
        box(page, "First day that it covers").fill("2021-12-01")
        press(page, "Record the outcomes")
        expect(page.get_by_text("Recorded 167 leavers")).to_be_visible()
        page.get_by_role("link", name="Learned").click()
        press(page, "Learn from the finished campaigns")
        press(page, "Plan with these effects")
        box(page, "Value of a customer").fill("50000")
        press(page, "Show the plan")
        expect(page.locator("#plan-summary")).to_contain_text("The effects effects-")
        box(page, "Name").fill("Now")
        box(page, "First day of calls").fill(str(date.today()))
        plan = downloaded(page, "Download the plan")[1]
        press(page, "Start the campaign")
        expect(page.locator("h1")).to_have_text("Campaign Now")
        first, *others = plan.filter(group="contact")["customer_id"]
        assert server.put(f"/opt-outs/{first}", headers=WRITE).is_success
        assert downloaded(page, "Download the call list")[1]["customer_id"].to_list() == others

        visit(page, server, "campaign/New%20year?by=Geography")
        kept = office.json("campaign", "result")["customers_kept"]["value"]
        expect(stat(page, "Customers kept")).to_have_text(f"{round(kept)}".replace("-", "−"))
        page.set_viewport_size({"width": 390, "height": 800})
        page.emulate_media(color_scheme="dark")
        for address in (*SCREENS.split(), f"customers/{first}", "campaign/Now"):
            visit(page, server, address)
            assert_sound(page)


def test_customers_are_searched_sorted_exported_and_erased(page, office, model):
    office("score", office.write("then.csv", CUSTOMERS), "--as-of=2022-01-01")
    office("score", office.write("now.csv", CUSTOMERS[:1500]), "--as-of=2022-02-01")
    office("score", office.write("few.csv", CUSTOMERS[:20]), "--as-of=2022-02-09")
    scores = model.score(CUSTOMERS[:1500]).with_columns(CUSTOMERS[:1500]["Balance"])
    riskiest = scores.top_k(1, by="churn_probability")["customer_id"][0]
    with office.serving() as server:
        found = server.get("/overview?value=Balance", headers=READ).json()
        assert (found["customers"], len(found["trend"])) == (1500, 2)
        assert round(found["value_at_risk"]) == round(
            scores["Balance"].dot(scores["churn_probability"])
        )
        assert server.get("/drift/journal", headers=READ).json()["status"] == "stable"
        server.post("/predict", json=model.manifest.example | {"customer_id": "new/1"})

        visit(page, server, "key=read-key")
        page.get_by_role("link", name="Customers").click()
        expect(page.locator("tbody th").first).to_have_text(riskiest)
        press(page, "Value")
        expect(page.locator("tbody th").first).to_have_text(
            scores.top_k(1, by="Balance")["customer_id"][0]
        )
        box(page, "Probability").select_option("0.5")
        page.reload()
        exported = downloaded(page, "Export")[1]
        assert {*exported["customer_id"]} == {*scores.filter("churn")["customer_id"]}
        page.go_back()
        box(page, "Search by id").fill("NEW/")
        page.get_by_role("link", name="new/1").click()
        expect(page.locator(".reasons")).to_contain_text("as is usual")
        assert page.locator("main button").count() == 0
        visit(page, server, "campaigns/plan")
        show_plan(page)
        expect(page.get_by_role("button", name="Download the plan")).to_be_visible()
        assert page.get_by_role("button", name="Start").count() == 0

        visit(page, server, "key=write-key")
        visit(page, server, f"customers/{riskiest}")
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Erase this customer")
        expect(page.get_by_text("An erasure cannot reach")).to_be_visible()
        assert server.get(f"/customers?search={riskiest}", headers=READ).json()["matching"] == 0


def test_a_file_is_recorded_only_on_request_and_its_leavers_are_not_called(page, small_office):
    export = small_office.folder / small_office.write("export.csv", bank_table(2000, seed=8))
    with small_office.serving() as server:
        visit(page, server, "key=write-key")
        page.get_by_role("link", name="Score a file").first.click()
        choose(page, "A table of customers", export)
        downloaded(page, "Download the scores")
        assert small_office.ids() == []
        press(page, "Record in the journal")
        expect(page.get_by_text("Recorded. These are now")).to_be_visible()
        visit(page, server, "campaigns/plan")
        show_plan(page, **{"Control group (%)": ""})
        expect(box(page, "Control group (%)")).to_have_accessible_description(
            "must be from 0 to 90"
        )
        show_plan(page, **{"Control group (%)": "10"})
        expect(page.get_by_role("alert")).to_contain_text("as gone, and the journal does not know")
        assert server.post(
            "/outcomes", headers=WRITE, params={"as_of": date.today()}, content=export.read_bytes()
        ).is_success
        page.reload()
        press(page, "Show the plan")
        planned = downloaded(page, "Download the plan")[1]["customer_id"].cast(int).implode()
    assert pl.read_csv(export).filter(pl.col("CustomerId").is_in(planned))["Exited"].sum() == 0


def test_each_route_of_the_journal_needs_its_right(small_office):
    reads = "overview customers drift/journal campaigns campaigns/result campaigns/calls"
    writes = "POST campaigns,DELETE campaigns,POST outcomes,POST opt-outs,POST effects"
    writes += ",PUT opt-outs/1,DELETE opt-outs/1"
    terms = {"budget": 9, "cost": 1, "value": 9, "save_rate": 0.3, "source": "journal"}
    with small_office.serving(CHURN_API_KEYS="scorer") as server:
        scorer = {"X-API-Key": "scorer"}
        refused = [server.get(f"/{path}", headers=scorer) for path in reads.split()]
        refused.append(server.post("/campaign/plan", params=terms, headers=scorer))
        for method, path in map(str.split, writes.split(",")):
            refused.append(server.request(method, f"/{path}", headers=READ))
        assert {reply.status_code for reply in refused} == {403}
        never_served = {"model_version": "second"}
        assert server.post("/predict/file", params=never_served, headers=scorer).status_code == 422
