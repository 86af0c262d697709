import shutil
import subprocess

import pytest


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
