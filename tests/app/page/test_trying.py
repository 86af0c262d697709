import re
import signal

import pytest
from playwright.sync_api import expect

from churn.models.store import Store
from tests.firefox import firefox
from tests.pages import assert_sound, box, visit
from tests.support import eventually, serving

GERMAN = pytest.mark.parametrize("page", [{}, {"locale": "de-DE"}], indirect=True, ids=["en", "de"])


def shows(page, server, record):
    reply = server.post("/predict?what_if=true", json=record).json()
    expect(page.locator("#probability")).to_have_text(f"{reply['churn_probability']:.1%}")
    return reply


def test_one_customer_is_scored_as_the_form_changes(page, server, model):
    page.goto(str(server.base_url))
    shows(page, server, model.manifest.example)
    box(page, "Geography").select_option("Germany")
    box(page, "Age").fill("58")
    reply = shows(page, server, model.manifest.example | {"Geography": "Germany", "Age": 58})
    expect(page.locator(".reasons th").first).to_have_text("Age")
    expect(page.locator(".reasons th").last).to_have_text("All other fields")
    points = page.locator(".reasons td:last-child").all_inner_texts()
    moved = 100 * (reply["churn_probability"] - model.explainer.base)
    assert sum(float(each.replace("−", "-")) for each in points) == pytest.approx(moved, abs=0.3)
    box(page, "Age").fill("130")
    expect(box(page, "Age")).to_have_accessible_description("must be at most 120")
    expect(page.locator("#probability")).to_have_text("–")
    assert_sound(page)
    box(page, "Age").fill("58")
    box(page, "Tenure").fill("")
    expect(box(page, "Tenure")).to_have_accessible_description(re.compile("scored as blank"))


@GERMAN
def test_typed_numbers_are_read_rightly_or_refused(page, server):
    visit(page, server, "customer")
    balance = box(page, "Balance")
    for text, value in {
        "1500,50": 1500.5,
        "1.500,25": 1500.25,
        "1 500": 1500,
        "0,125": 0.125,
    }.items():
        balance.clear()
        with page.expect_request(
            lambda r, v=value: "predict" in r.url and r.post_data_json["Balance"] == v
        ):
            balance.press_sequentially(text)
    for text, problem in {"60k": "in digits", "1.500": "two things", "1,50,0": "in digits"}.items():
        balance.fill(text)
        expect(balance).to_have_accessible_description(re.compile(problem))
        expect(page.locator("#probability")).to_have_text("–")


@pytest.mark.browser
def test_firefox_reads_them_alike(server, model, tmp_path):
    reply = server.post(
        "/predict?what_if=true", json=model.manifest.example | {"Balance": 150_000.5}
    )
    balance = (
        "[...document.querySelectorAll('input')].find((b) => b.labels[0].innerText == 'Balance')"
    )
    score = "document.querySelector('#probability')?.innerText"
    with firefox(tmp_path) as browser:
        browser.open(str(server.base_url))
        eventually(lambda: "%" in (browser.evaluate(score) or ""))
        for text, shown in {
            "150.000,50": f"{reply.json()['churn_probability']:.1%}",
            "60k": "–",
        }.items():
            browser.evaluate(f"{balance}.focus(), {balance}.select()")
            browser.type(text)
            eventually(lambda shown=shown: browser.evaluate(score) == shown)


def test_a_tiny_probability_is_not_shown_as_none(page, server):
    visit(page, server, "customer")
    shown = page.evaluate(
        "import('./static/numbers.js').then((n) => [0, 4e-4, 0.002, 1].map(n.chance))"
    )
    assert shown == ["under 0.1%", "under 0.1%", "0.2%", "over 99.9%"]


def test_a_change_of_model_keeps_what_was_typed(page, own_store, model):
    with serving("--models", own_store) as server:
        visit(page, server, "customer")
        box(page, "Age").fill("61")
        record = model.manifest.example | {"Age": 61}
        shows(page, server, record)
        for version, more in (("second", {}), ("wider", {"Visits": 3})):
            Store(own_store).activate(version, force=True)
            expect(page.get_by_text(f"to {version}. What you typed is kept")).to_be_visible()
            expect(box(page, "Age")).to_have_value("61")
            for name, value in more.items():
                expect(box(page, name)).to_have_accessible_description(re.compile("is required"))
                box(page, name).fill(str(value))
            shows(page, server, record | more)


def test_a_paused_server_or_a_rotated_key_never_leaves_an_old_score(page, tmp_path):
    (keys := tmp_path / "keys").write_text("a-key")
    with serving(CHURN_API_KEYS_FILE=keys) as server:
        page.goto(str(server.base_url))
        key, score = box(page, "This service needs a key"), page.locator("#probability")
        expect(key).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_text("That key is not accepted.")).to_be_visible()
        page.keyboard.type("a-key\n")
        expect(score).to_contain_text("%")
        page.reload()
        expect(score).to_contain_text("%")

        server.process.send_signal(signal.SIGSTOP)
        try:
            box(page, "Age").fill("5")
            expect(page.locator("#verdict")).to_have_text("Waiting for the score.")
            expect(score).not_to_contain_text("%")
            expect(page.locator(".score [role=alert]")).to_be_in_viewport()
        finally:
            server.process.send_signal(signal.SIGCONT)
        expect(score).to_contain_text("%")
        expect(page.get_by_role("alert")).to_have_count(0)

        keys.write_text("another")
        expect(key).to_be_visible()
        page.keyboard.type("0")
        expect(page.locator(".score [role=alert]")).to_contain_text("needs a valid key")
        assert (box(page, "Age").input_value(), key.input_value()) == ("50", "")
        key.fill("another")
        key.press("Enter")
        expect(score).to_contain_text("%")
        expect(page.get_by_role("alert")).to_have_count(0)

        visit(page, server, "models")
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Full report").click()
        expect(opened.value.locator("h2").first).to_have_css("border-bottom-width", "2px")
        assert server.get("/drift", headers={"X-API-Key": "another"}).json()["rows"] == 0
