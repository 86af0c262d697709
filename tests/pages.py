"""Steps that the tests of the page share."""

import re

import polars as pl
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from python_calamine import load_workbook

expect.set_options(timeout=30_000)

TERMS = {
    "Budget": "300",
    "Cost of a call": "10",
    "Value of a customer": "500",
    "Save rate (%)": "30",
}


def box(page, label):
    return page.get_by_label(label, exact=True)


def press(page, name):
    page.get_by_role("button", name=name).click()


def visit(page, server, address):
    page.goto(f"{str(server.base_url).rstrip('/')}/#{address}")
    # The page takes a key out of its address. Going on before that would lose the key.
    page.wait_for_url(lambda url: "#key=" not in url)


def choose(page, label, path):
    page.get_by_label(label).set_input_files(path)


def show_plan(page, **changes):
    for label, text in (TERMS | changes).items():
        box(page, label).fill(text)
    press(page, "Show the plan")


def stat(page, label):
    return page.locator(".stat", has=page.get_by_text(label, exact=True)).locator("dd").first


def downloaded(page, button):
    """The path of a download, and its first sheet."""
    with page.expect_download() as download:
        press(page, button)
    path = download.value.path()
    path = path.rename(path.with_suffix(".xlsx"))
    assert download.value.suggested_filename.endswith(".xlsx")
    return path, first_sheet(path)


def first_sheet(path):
    with load_workbook(path) as book:
        header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    return pl.DataFrame([list(map(str, row)) for row in rows], header, orient="row")


def assert_sound(page):
    """Once it has loaded: clean under axe, as narrow as its window, and free of flags."""
    expect(page.locator("h1")).to_be_visible()
    expect(
        page.locator("[aria-busy=true], progress").or_(page.get_by_text("Loading…"))
    ).to_have_count(0)
    found = Axe().run(page).response["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in found] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search(r"--[a-z]|`|undefined|NaN|\[object", page.inner_text("body"))
