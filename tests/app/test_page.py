import polars as pl
from playwright.sync_api import expect
from python_calamine import load_workbook

from tests.support import bank_table, run, serving

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=20_000)


def test_one_customer_is_scored_as_the_form_changes(page, server, model):
    def shows(**changes):
        reply = server.post("/predict", json=model.manifest.example | changes).json()
        expect(page.locator("#probability")).to_have_text(f"{reply['churn_probability']:.1%}")

    page.goto(str(server.base_url))
    shows()
    expect(page.locator("#reasons tr")).to_have_count(8)
    page.get_by_label("Geography").select_option("Germany")
    page.get_by_label("Age", exact=True).fill("58")
    shows(Geography="Germany", Age=58)
    expect(page.locator("#reasons td").first).to_have_text("Age")

    page.get_by_label("Age", exact=True).fill("130")
    expect(page.get_by_label("Age", exact=True)).to_have_accessible_description(
        "must be at most 120"
    )
    expect(page.locator("#probability")).to_have_text("–")
    page.get_by_label("Age", exact=True).fill("58")
    page.get_by_label("Tenure").fill("")
    expect(page.get_by_label("Tenure")).to_have_accessible_description(
        "Tenure is blank and was scored as blank"
    )
    page.get_by_label("Tenure").press_sequentially("1e")
    expect(page.get_by_label("Tenure")).to_have_accessible_description("must be a finite number")


def test_a_dropped_file_becomes_scores_and_the_commands_plan(page, server, store, tmp_path):
    row = pl.col("RowNumber")
    table = bank_table(600, seed=3).with_columns(
        CustomerId=MARKUP + row.cast(str), Age=pl.when(row != 5).then("Age")
    )
    table.write_csv(tmp_path / "export.csv")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(str(server.base_url))
    expect(page.locator("#drop")).to_be_visible()
    make = "t => { const d = new DataTransfer(); d.items.add(new File([t], 'a.csv')); return d; }"
    page.dispatch_event(
        "#drop", "drop", {"dataTransfer": page.evaluate_handle(make, table.write_csv())}
    )
    expect(page.locator("#file-status")).to_contain_text("599 scored")
    expect(page.locator("#refused")).to_contain_text("line 6: Age is required")
    expect(page.locator("#riskiest td").first).to_contain_text(MARKUP)
    with page.expect_download() as scores:
        page.click("#download-scores")
    assert (
        scores.value.path().read_text()
        == run("score", "export.csv", "--models", store, cwd=tmp_path).stdout
    )

    terms = {"budget": "300", "cost": "10", "value": "Balance", "save-rate": "0.3"}
    for label, text in zip(
        ("Budget", "Cost of a call", "Value", "Save rate"), terms.values(), strict=True
    ):
        page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("#plan-summary")).to_contain_text("30 calls")
    expect(page.locator("#gain polyline")).to_be_visible()
    with page.expect_download() as plan:
        page.get_by_role("button", name="Download the plan").press("Enter")
    plan.value.save_as(tmp_path / "page.xlsx")
    options = [f"--{name}={value}" for name, value in terms.items()]
    run("campaign", "plan", "export.csv", *options, "--models", store, cwd=tmp_path)
    with (
        load_workbook(tmp_path / "page.xlsx") as ours,
        load_workbook(tmp_path / "plan.xlsx") as theirs,
    ):
        assert (
            ours.get_sheet_by_index(0, load_merged_cells=False).to_python()
            == theirs.get_sheet_by_index(0, load_merged_cells=False).to_python()
        )
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_asks_for_the_key_by_keyboard_and_then_shows_the_model(page):
    with serving(CHURN_API_KEYS="a-key") as server:
        page.goto(str(server.base_url))
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.locator("#key-error")).to_have_text("That key was not accepted.")
        page.keyboard.type("a-key\n")
        expect(page.locator("#demo")).to_be_visible()
        expect(page.locator("#held-out")).to_contain_text("everyone stays")
        expect(page.locator("#reasons tr")).to_have_count(8)
        expect(page.locator("#drift-status")).to_contain_text("Too few")
        assert server.get("/drift", headers={"X-API-Key": "a-key"}).json()["rows"] == 0
        with page.expect_download() as report:
            page.click("#report")
        assert "The outcome" in report.value.path().read_text()
