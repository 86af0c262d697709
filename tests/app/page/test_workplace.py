"""With a journal: the whole loop, with no terminal."""

from datetime import UTC, date, datetime, timedelta

import polars as pl
from playwright.sync_api import expect

from churn.models.store import Store
from tests.journals import READ, WRITE
from tests.pages import assert_sound, box, choose, downloaded, press, show_plan, stat, visit
from tests.support import bank_table

CUSTOMERS = bank_table(2000, seed=8).drop("Exited")
TODAY = datetime.now(UTC).date()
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
        expect(page.get_by_role("heading", name="from data as of 2022-01-01")).to_be_visible()
        expect(page.get_by_text("The plan is from data of 2022-01-01")).to_have_class("notice")
        box(page, "Name").fill("New year")
        press(page, "Start the campaign")
        expect(page.get_by_role("alert")).to_contain_text("first day as “First day of calls”")
        box(page, "First day of calls").fill("2022-01-01")
        press(page, "Start the campaign")
        expect(page.locator("h1")).to_have_text("Campaign New year")
        page.get_by_role("link", name="Add the outcomes").click()
        leavers = scores.tail(500).gather_every(3).select("customer_id", closed=date(2022, 5, 1))
        box(page, "Day of the export").fill("2022-02-01")
        choose(page, "A table of outcomes", office.folder / office.write("few.csv", leavers[:9]))
        expect(box(page, "Day of the export")).to_have_value("2022-02-01")
        choose(page, "A table of outcomes", office.folder / office.write("left.csv", leavers))
        expect(box(page, "Day of the export")).to_have_value("")
        box(page, "Day of the export").fill("2024-02-01")
        box(page, "First day that it covers").fill("2021-12-01")
        press(page, "Record the outcomes")
        expect(page.get_by_text("Recorded 167 leavers")).to_be_visible()
        page.get_by_role("link", name="Learned").click()
        press(page, "Learn from the finished campaigns")
        press(page, "Plan with these effects")
        box(page, "Value of a customer").fill("50000")
        press(page, "Show the plan")
        expect(page.locator("#plan-summary")).to_contain_text("The effects effects-")
        tried = page.get_by_role("region", name="The plans tried").locator("tbody tr")
        expect(tried).to_contain_text(["the latest scoresas of 2022-01-01"] * 2)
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
        assert server.get("/drift/journal", headers=READ).json()["rows"] == 1500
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
        expect(page.get_by_text(f"Recorded 2,000 scores as of {TODAY}.")).to_be_visible()
        choose(page, "A table of customers", export)
        expect(page.get_by_role("status")).to_contain_text("as of today, however old the export is")
        press(page, "Record in the journal")
        expect(page.get_by_role("status")).to_have_text(
            f"Recorded 0 scores as of {TODAY}; 2,000 were there already."
        )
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


def test_the_overview_names_the_version_of_its_scores(page, small_office):
    office, ids = small_office, pl.col("CustomerId").cast(str).str.zfill(12)
    customers = CUSTOMERS[:300].with_columns(ids, Visits=pl.col("Age") % 7)
    office("score", office.write("c.csv", customers))
    Store(office.folder / "models").activate("wider", force=True)
    with office.serving() as server:
        visit(page, server, "key=read-key")
        expect(page.locator(".version")).to_have_text("Version first")
        expect(page.locator(".notice")).to_contain_text("wider is in service, but these scores")
        box(page, "Field to take as value").select_option("Visits")
        expect(page.get_by_text("blank for 300 of the customers")).to_be_visible()
        server.post("/predict/file", content=customers[:100].write_csv())
        page.get_by_role("link", name="Overview").click()
        expect(page.locator(".version")).to_have_text("Version first (200), wider (100)")
        expect(page.locator(".notice")).to_contain_text("but 200 of these scores")
        expect(page.get_by_text("blank for 200 of the customers")).to_be_visible()
        assert_sound(page)

        part = customers["CustomerId"][0].lstrip("0")
        visit(page, server, f"customers?search={part}")
        expect(page.get_by_text("only by the whole id, with its leading zeros")).to_be_visible()
        page.get_by_role("link", name=f"look up exactly “{part}”").click()
        expect(page.locator("h2")).to_have_text(f"No customer has exactly the id “{part}”")
        expect(page.locator("main")).to_contain_text("with its leading zeros")
        assert_sound(page)


def test_campaigns_are_scheduled_measured_and_cancelled(page, small_office):
    office = small_office
    office("score", office.write("c.csv", CUSTOMERS), "--as-of=2018-01-01")
    terms = {"cost": 10, "value": 5000, "save_rate": 0.3, "control": 0.4}
    terms |= {"explore": 0.4, "source": "journal", "format": "csv"}
    with office.serving() as server:

        def post(path, content=None, **params):
            reply = server.post(path, content=content, params=params, headers=WRITE)
            assert reply.is_success, reply.text
            return reply.content

        def start(name, on, budget):
            plan = post("/campaign/plan", budget=budget, **terms)
            post("/campaigns", plan, name=name, on=on)
            return pl.read_csv(plan, infer_schema=False)

        start("A", "2018-01-01", 500)
        places = start("B", "2021-01-01", 2000)
        leavers = places.filter(group="control", stratum="best").gather_every(2)
        leavers = pl.concat([leavers, places.filter(stratum="explore").gather_every(2)])
        left = leavers.select("customer_id", closed=date(2021, 5, 12)).write_csv()
        post("/outcomes", left, since="2018-01-01", as_of="2024-01-01")
        called = start("C", TODAY + timedelta(9), 300).filter(group="contact")["customer_id"][0]

        visit(page, server, "key=write-key")
        visit(page, server, "campaigns")
        expect(page.get_by_role("row", name="C scheduled")).to_be_visible()
        expect(page.get_by_text("yet show one on its own page")).to_be_visible()
        visit(page, server, "campaign/B")
        expect(stat(page, "Save rate of the best")).to_have_text("100%")
        visit(page, server, "campaign/A")
        page.on("dialog", lambda dialog: dialog.accept())
        press(page, "Cancel the campaign")
        expect(page.locator("tbody th a")).to_have_text(["C", "B"])
        visit(page, server, "campaign/C")
        expect(page.get_by_role("button", name="Download the call list")).to_be_visible()
        assert page.get_by_role("link", name="Add the outcomes").count() == 0

        visit(page, server, "file")
        choose(page, "A table of customers", office.folder / "c.csv")
        expect(stat(page, "Scored")).to_have_text("2,000")
        visit(page, server, f"customers/{called}")
        press(page, "Opt out of calls")
        expect(page.locator(".notice")).to_contain_text("Take off the call list of C")
        press(page, "Allow calls again")
        expect(page.locator(".notice")).to_have_count(0)
        press(page, "Erase this customer")
        expect(page.locator(".notice")).to_contain_text("off the call list of C")
        visit(page, server, "file")
        expect(page.get_by_text("Drop it here")).to_be_visible()
        assert page.locator("#counts").count() == 0
