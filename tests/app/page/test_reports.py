import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.journals import Office
from tests.pages import assert_sound, visit


def test_a_report_fits_a_phone_and_its_tables_keep_their_row_names(page, model):
    page.goto((model.folder / "report.html").as_uri())
    assert not any(
        page.locator(".scroll").evaluate_all(
            "all => all.map((one) => one.scrollWidth > one.clientWidth)"
        )
    )
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".layers span").first.bounding_box()["height"] > 24
    table = page.locator(".scroll").first
    table.evaluate("node => node.scrollLeft = 200")
    assert table.evaluate("node => node.scrollLeft") > 50
    assert table.get_by_text("this model").bounding_box()["x"] >= 0


def test_a_report_says_rows_where_customers_have_several(page, model, history_model):
    for one, unit, other in ((model, "Customers", "Rows"), (history_model, "Rows", "Customers")):
        page.goto((one.folder / "report.html").as_uri())
        heads = page.locator(".grid th, .dense th").all_inner_texts()
        assert heads.count(unit) > len(one.schema.fields)
        assert other not in heads


def test_a_backtest_is_told_from_the_version_and_its_use(page, history, history_model, tmp_path):
    shutil.copytree(history_model.folder.parent, tmp_path / "models")
    office, manifest = Office(tmp_path, f"sqlite:///{tmp_path}/journal.db"), history_model.manifest
    office("score", history, "--as-of=2026-01-01", "-o", "scores.csv")
    office("journal", "outcomes", history)
    with office.serving() as server:
        [used] = server.get("/models").json()["in_use"]["versions"]
        visit(page, server, "models")
        expect(page.get_by_text("The figures below are not its own")).to_contain_text(
            f"cut-offs up to {manifest.backtest.last} only"
        )
        expect(page.locator("tbody th").first).to_have_text("the backtest's model")
        cells = page.get_by_role("region", name="The versions").locator("td")
        expect(cells.nth(0)).to_contain_text(f"{manifest.period.first} to {manifest.period.last}")
        expect(cells.nth(2)).to_contain_text(f"){manifest.cut_offs[0].day} to")
        verdict = "decayed" if used["decayed"] else "holding"
        expect(cells.nth(3)).to_have_text(f"{verdict}AUC {used['months'][0]['auc']:.3f} in 2026-01")
        assert_sound(page)


def test_a_printed_report_has_its_version_on_each_page_and_no_heading_at_the_foot(page, model):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    page.goto((model.folder / "report.html").as_uri())
    headings = page.locator("h2, h3").all_inner_texts()
    for paper in ("A4", "Letter"):
        command = "pdftotext", "-layout", "-", "-"
        text = subprocess.run(command, input=page.pdf(format=paper), capture_output=True).stdout
        pages = [
            [line.strip() for line in one.splitlines() if line.strip()]
            for one in text.decode().split("\f")[:-1]
        ]
        assert len(pages) > 3
        assert all("Churn model first" in lines[-1] for lines in pages)
        assert not {lines[-2].split("  ")[0] for lines in pages} & {*headings}
