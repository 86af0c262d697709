"""Every route as every kind of caller, and what a key that may only score can learn or change."""

import re
from datetime import timedelta
from urllib.parse import quote, urlencode

import polars as pl
import pytest

from churn.days import today
from tests.journals import READ, WRITE, execute
from tests.support import RECORD, SAMPLE, bank_table

CUSTOMERS = bank_table(600, seed=5).drop("Exited")
SCORER = {"X-API-Key": "scorer"}
# From the fewest rights to the most.
CALLERS = {"anyone": {}, "score": SCORER, "read": READ, "write": WRITE}
TERMS = {"budget": 90, "cost": 1, "value": 5000, "save_rate": 0.3}

# The least caller who may use each route of a service that has keys and a journal.
ROUTES = {
    "anyone": "GET /health, GET /ready, GET /v2/health/live, GET /v2/health/ready",
    "score": "POST /predict, POST /predict/batch, POST /predict/file, POST /predict/summary,"
    " POST /campaign/result, GET /effects, GET /effects/{name}/report, GET /model, GET /models,"
    " GET /model/report, GET /models/{version}/report, GET /session, GET /metrics, GET /drift,"
    " GET /v2, GET /v2/models/churn, GET /v2/models/churn/ready, POST /v2/models/churn/infer",
    "read": "POST /campaign/plan, POST /evaluate, GET /accuracy, GET /campaigns,"
    " GET /campaigns/result, GET /campaigns/calls, GET /overview, GET /customers,"
    " GET /customers/{id}, GET /drift/journal",
    "write": "POST /campaigns, DELETE /campaigns, POST /effects, DELETE /customers/{id},"
    " POST /outcomes, POST /opt-outs, PUT /opt-outs/{id}, DELETE /opt-outs/{id}",
}
LEAST = {route: caller for caller, routes in ROUTES.items() for route in routes.split(", ")}


def statuses(client, headers):
    """Whether each route let the caller in, or else the status with which it refused them."""
    table, outcomes = CUSTOMERS.head(3).write_csv(), {}
    for route in LEAST:
        method, path = re.sub(r"\{\w+\}", "x", route).split()
        terms = TERMS if path == "/campaign/plan" else {}
        sent = {"params": terms, "content": table} if method == "POST" else {}
        status = client.request(method, path, headers=headers, **sent).status_code
        assert status < 500, route
        outcomes[route] = status if status in (401, 403) else "let in"
    return outcomes


@pytest.mark.process  # Learning runs in a process of its own.
@pytest.mark.parametrize("caller", CALLERS)
def test_each_route_lets_in_just_the_callers_who_have_its_right(small_office, caller):
    with small_office.client(CHURN_API_KEYS="scorer") as client:
        paths = client.get("/openapi.json").json()["paths"]
        assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == {*LEAST}
        outcomes = statuses(client, CALLERS[caller])
    rank, refusal = [*CALLERS].index, 401 if caller == "anyone" else 403
    assert outcomes == {
        route: "let in" if rank(caller) >= rank(least) else refusal
        for route, least in LEAST.items()
    }


def test_without_api_keys_a_local_caller_scores_and_still_needs_a_key_for_the_journal(small_office):
    with small_office.client() as client:
        assert statuses(client, {}) == {
            route: 401 if least in ("read", "write") else "let in" for route, least in LEAST.items()
        }


def test_a_scoring_key_learns_nothing_from_the_journal_and_a_plan_is_logged(small_office):
    erased, table = CUSTOMERS["CustomerId"][0], CUSTOMERS.head(40).write_csv()
    with small_office.client(CHURN_API_KEYS="scorer") as client:

        def replies():
            plan = f"/campaign/plan?{urlencode(TERMS)}"
            asked = (plan, "/evaluate", "/predict/file", "/predict/summary")
            sent = [client.post(path, content=table, headers=SCORER) for path in asked]
            return [(r.status_code, r.text, {**r.headers, "x-request-id": ""}) for r in sent]

        before = replies()
        client.delete(f"/customers/{erased}", headers=WRITE).raise_for_status()
        assert replies() == before
        assert [status for status, _, _ in before] == [403, 403, 200, 200]
        plan = client.post(
            "/campaign/plan", params=TERMS | {"format": "json"}, content=table, headers=READ
        )
    assert plan.json()["erased"] == 1
    assert re.search("crm +planned a campaign", small_office("journal", "log"))


@pytest.mark.parametrize("path", ["/predict/file", "/predict/summary"])
def test_only_a_write_keys_table_becomes_the_current_customers(small_office, path):
    day = today() - timedelta(3)
    small_office("score", small_office.write("c.csv", CUSTOMERS), f"--as-of={day}")
    others = CUSTOMERS.with_columns(CustomerId=pl.format("TEST{}", "CustomerId")).write_csv()
    with small_office.client(CHURN_API_KEYS="scorer") as client:

        def current_after(headers):
            client.post(path, content=others, headers=headers).raise_for_status()
            listed = client.get("/customers", headers=READ).json()
            return listed["since"], listed["total"]

        assert current_after(SCORER) == current_after(READ) == (str(day), 1200)
        assert current_after(WRITE) == (str(today()), 600)


@pytest.mark.process
def test_learning_is_logged_under_the_keys_name(small_office):
    with small_office.client() as client:
        reply = client.post("/effects", headers=WRITE)
    assert (reply.status_code, reply.json()["error"]["cause"]) == (422, "no_campaigns")
    logged = execute(small_office.url, "SELECT who FROM journal_log WHERE action LIKE '%learn%'")
    assert logged == [("privacy",)]


@pytest.mark.parametrize("field", ["file", "table", "skip", "plan"])
def test_text_in_a_form_is_never_taken_for_a_path_on_the_server(small_office, field):
    path = {field: str(SAMPLE)}
    with small_office.client() as client:
        for route in ("/predict/file", "/campaign/plan", "/campaign/result", "/campaigns"):
            files = {"file": SAMPLE.read_bytes()} if field == "skip" and "plan" in route else None
            terms = TERMS if route == "/campaign/plan" else {}
            sent = {"data": terms | path, "files": files or {"note": (None, "")}}
            reply = client.post(route, headers=WRITE, **sent)
            assert reply.json()["error"]["cause"] in ("invalid_parameter", "unknown_parameter")


def test_an_id_that_matches_only_loosely_is_not_erased_until_it_is_confirmed(small_office):
    with small_office.client() as client:
        for customer in ("K100403", "line\nbreak"):
            client.post("/predict", json=RECORD | {"CustomerId": customer}).raise_for_status()
        reply = client.delete("/customers/k100403", headers=WRITE)
        assert (reply.status_code, reply.json()["error"]["candidates"]) == (409, ["K100403"])
        assert client.delete("/customers/k100403?exact=true", headers=WRITE).json()["scores"] == 0
        assert (
            client.delete(f"/customers/{quote('line\nbreak')}", headers=WRITE).json()["scores"] == 1
        )
    assert small_office.ids() == ["K100403"]
