"""Each job gives the same result through the command line, HTTP and Python."""

import io
import json
import shutil
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import churn
from app.encoding import encode
from tests.journals import SECRET, WRITE, Office
from tests.support import bank_table

TRUTH = bank_table(1500, seed=12)
CUSTOMERS = TRUTH.drop("Exited")
FIRST, SECOND, THIRD = CUSTOMERS["CustomerId"].cast(str).head(3)
TERMS = {"budget": 2000, "cost": 10, "value": 500, "save_rate": 0.3, "control": 0.4}


def options(parameters):
    return [f"--{name.replace('_', '-')}={value}" for name, value in parameters.items()]


def as_json(result):
    return json.loads(encode(result))


class CommandLine:
    """What the commands say of a change is text, so each interface gives that as its facts."""

    def __init__(self, office):
        self.office = office

    def score(self, file, **given):
        self.office("score", file, "-o", "scores.parquet", *options(given))
        return pl.read_parquet(self.office.folder / "scores.parquet")

    def plan(self, file, **given):
        return self.office.json("campaign", "plan", file, "-o", "plan.csv", *options(given))

    def start(self, **given):
        return self.office("campaign", "start", "plan.csv", *options(given)).splitlines()

    def outcomes(self, file, **given):
        return self.office("journal", "outcomes", file, *options(given)).splitlines()

    def opt_outs(self, file):
        return self.office("journal", "opt-outs", file).splitlines()

    def result(self, **given):
        return self.office.json("campaign", "result", *options(given))

    def evaluate(self, file, **given):
        return self.office.json("evaluate", file, *options(given))

    def accuracy(self):
        return self.office.json("evaluate")

    def customer(self, customer, **given):
        return self.office.json("customer", "show", customer, *options(given))

    def forget(self, customer):
        self.office("customer", "forget", customer)

    def campaigns(self):
        return self.office.json("campaign", "list")["campaigns"]

    def refusal(self, file, **given):
        result = self.office.attempt("campaign", "plan", file, "--json", *options(given))
        return json.loads(result.stdout)["error"]["notices"]


class Http:
    def __init__(self, office):
        self.office = office

    def ask(self, method, path, file=None, **given):
        sent = {"params": given}
        if file:
            sent = {"data": given, "files": {"file": (self.office.folder / file).read_bytes()}}
        with self.office.client() as client:
            return client.request(method, path, headers=WRITE, **sent)

    def get(self, path, **given):
        return self.ask("GET", path, **given).raise_for_status().json()

    def post(self, path, file, **given):
        reply = self.ask("POST", path, file, **given)
        assert reply.is_success, reply.text
        return reply

    def score(self, file, **given):
        reply = self.post("/predict/file", file, format="parquet", **given)
        return pl.read_parquet(io.BytesIO(reply.content))

    def plan(self, file, **given):
        saved = self.post("/campaign/plan", file, format="csv", **given).content
        (self.office.folder / "plan.csv").write_bytes(saved)
        return self.post("/campaign/plan", file, format="json", **given).json()

    def start(self, **given):
        return self.post("/campaigns", "plan.csv", **given).json()["remarks"]

    def outcomes(self, file, **given):
        return self.post("/outcomes", file, **given).json()["remarks"]

    def opt_outs(self, file):
        return self.post("/opt-outs", file).json()["remarks"]

    def result(self, **given):
        return self.get("/campaigns/result", **given)

    def evaluate(self, file, **given):
        return self.post("/evaluate", file, **given).json()

    def accuracy(self):
        return self.get("/accuracy")

    def customer(self, customer, **given):
        return self.get(f"/customers/{customer}", **given)

    def forget(self, customer):
        self.ask("DELETE", f"/customers/{customer}").raise_for_status()

    def campaigns(self):
        return self.get("/campaigns")["campaigns"]

    def refusal(self, file, **given):
        return self.ask("POST", "/campaign/plan", file, **given).json()["error"]["notices"]


class Python:
    def __init__(self, office):
        self.folder = office.folder
        self.workspace = churn.Workspace(self.folder / "models", office.url, secret=SECRET)

    def score(self, file, **given):
        return self.workspace.score(churn.ScoreRequest(table=self.folder / file, **given)).rows

    def plan(self, file, **given):
        frame = pl.read_csv(self.folder / file)
        self.planned = self.workspace.plan(churn.PlanRequest(table=frame, **given))
        return as_json(self.planned.summary)

    def start(self, **given):
        return self.workspace.start(churn.StartRequest(plan=self.planned, **given)).remarks

    def outcomes(self, file, **given):
        request = churn.OutcomesRequest(table=self.folder / file, **given)
        return self.workspace.outcomes(request).remarks

    def opt_outs(self, file):
        return self.workspace.opt_outs(churn.OptOutsRequest(table=self.folder / file)).remarks

    def result(self, **given):
        return as_json(self.workspace.result(churn.ResultRequest(**given)))

    def evaluate(self, file, **given):
        request = churn.EvaluateRequest(table=self.folder / file, **given)
        return as_json(self.workspace.evaluate(request))

    def accuracy(self):
        return as_json(self.workspace.accuracy_in_use())

    def customer(self, customer, **given):
        return as_json(self.workspace.customer(churn.CustomerRequest(id=customer, **given)))

    def forget(self, customer):
        self.workspace.forget(customer)

    def campaigns(self):
        return as_json(self.workspace.campaigns())

    def refusal(self, file, **given):
        with pytest.raises(churn.InputError) as refusal:
            self.plan(file, **given)
        return as_json(refusal.value.messages)


def whole_loop(interface, store, folder):
    """From scores to a result. What differs rightly, such as a file's name, is taken out."""
    shutil.copytree(store, folder / "models")
    office = Office(folder, f"sqlite:///{folder}/journal.db")
    office.write("now.csv", CUSTOMERS)
    office.write("later.csv", TRUTH)
    office.write("no.csv", pl.DataFrame({"CustomerId": [SECOND]}))
    office.write("left.csv", TRUTH.filter(Exited=1).select("CustomerId", closed=date(2022, 6, 1)))
    jobs = interface(office)
    scores = jobs.score("now.csv", reasons=2, as_of="2022-01-01")
    said = jobs.opt_outs("no.csv")
    jobs.forget(THIRD)
    results = {"plan": jobs.plan("now.csv", as_of="2022-01-01", explore=0.1, **TERMS)}
    said += jobs.start(name="spring", on="2022-01-01")
    said += jobs.outcomes("left.csv", since="2022-01-01", as_of="2024-02-01")
    results |= {
        "result": jobs.result(by="Geography"),
        "evaluation": jobs.evaluate("later.csv", against="first"),
        "accuracy": jobs.accuracy(),
        "customer": jobs.customer(FIRST, on="2022-03-01", reasons=1),
        "campaigns": jobs.campaigns(),
        "refusal": jobs.refusal("now.csv", **TERMS | {"control": 2}),
    }
    del results["customer"]["latest"]["scored_at"]
    text = json.dumps([results, said]).replace(f"{folder}/", "")
    for name in ("now.csv", "later.csv", "no.csv", "left.csv", "the frame"):
        text = text.replace(name, "the file")
    return scores, json.loads(text)


def test_each_job_gives_the_same_result_through_each_interface(store, tmp_path):
    (scores, (results, said)), *others = (
        whole_loop(interface, store, tmp_path / interface.__name__)
        for interface in (CommandLine, Http, Python)
    )
    assert results["plan"]["barred"] == {"erased from the journal": 1, "opted out": 1}
    assert results["result"]["contact"]["customers"] == results["plan"]["calls"] == 200
    assert results["accuracy"]["versions"][0]["months"][0]["auc"] > 0.7
    assert results["refusal"][0]["code"] == "invalid_parameter"
    for their_scores, (their_results, they_said) in others:
        assert_frame_equal(their_scores, scores)
        assert (their_results, they_said) == (results, said)


def test_a_python_actor_is_held_to_their_permissions_and_logged_by_name(small_office):
    place = small_office.folder / "models", small_office.url
    reader = churn.Actor("ann", frozenset({churn.Permission.READ}))
    workspace = churn.Workspace(*place, reader, secret=SECRET)
    workspace.plan(churn.PlanRequest(table=CUSTOMERS, **TERMS))
    with pytest.raises(churn.ForbiddenError):
        workspace.forget(FIRST)
    assert "ann planned a campaign" in " ".join(small_office("journal", "log").split())


def test_python_takes_numbers_as_ids_and_one_frame_as_a_skip_list(small_office):
    workspace = churn.Workspace(small_office.folder / "models", small_office.url, secret=SECRET)
    workspace.score(churn.ScoreRequest(table=CUSTOMERS))
    known, mistyped = workspace.opt_out(int(FIRST)), workspace.opt_out(FIRST[:-1])
    assert [notice.code for notice in known.notices] == ["opt_outs_recorded"]
    assert mistyped.notices[-1].code == "opt_out_of_unknown_id"
    workspace.forget(int(SECOND))
    skip = CUSTOMERS.select("CustomerId").tail(5)
    plan = workspace.plan(churn.PlanRequest(table=CUSTOMERS, skip=skip, **TERMS)).summary
    assert (plan.barred, plan.skipped) == ({"erased from the journal": 1, "opted out": 1}, 5)
    with pytest.raises(churn.InputError) as refusal:
        workspace.plan(churn.PlanRequest(as_of="2026-01-01", **TERMS))
    assert refusal.value.parameters == ["as_of"]
    with pytest.raises(churn.InputError) as refusal:
        workspace.cancel("spring", no_calls_made="false")
    assert refusal.value.code == "calls_may_have_been_made"


@pytest.mark.parametrize(
    ("query", "form", "cause"),
    [
        ("contol=0.5", {}, "unknown_parameter"),
        ("", {"what_if": "true"}, "unknown_parameter"),
        ("budget=500", {}, "repeated_parameter"),
        ("seed=1&seed=2", {}, "repeated_parameter"),
        ("source=journal", {}, "invalid_parameter"),
    ],
)
def test_no_parameter_over_http_is_dropped_in_silence(small_office, query, form, cause):
    sent = {"data": TERMS | form, "files": {"file": CUSTOMERS.write_csv()}, "headers": WRITE}
    with small_office.client() as client:
        reply = client.post(f"/campaign/plan?{query}", **sent)
    assert (reply.status_code, reply.json()["error"]["cause"]) == (422, cause)


@pytest.mark.parametrize("query", ["what_if=true", "what-if=1", "record=false"])
def test_an_empty_form_field_does_not_cancel_the_querys_wish_to_record_nothing(small_office, query):
    sent = {"data": {"what_if": "", "record": ""}, "files": {"file": CUSTOMERS.write_csv()}}
    with small_office.client() as client:
        client.post(f"/predict/file?{query}", headers=WRITE, **sent).raise_for_status()
        assert client.get("/customers", headers=WRITE).json()["total"] == 0


@pytest.mark.parametrize(
    ("wrong", "parameters"),
    [
        ({"budget": "a lot"}, ["budget"]),
        ({"cost": float("nan")}, ["cost"]),
        ({"value": " "}, ["value"]),
        ({"seed": -1}, ["seed"]),
        ({"as_of": "01/02/2026"}, ["as_of"]),
        ({"as_of": 20260102}, ["as_of"]),
        ({"decimal": ";"}, ["decimal"]),
        ({"contrl": 0.2}, []),
    ],
)
def test_a_wrong_parameter_is_refused_by_name(wrong, parameters):
    with pytest.raises(churn.InputError) as refusal:
        churn.PlanRequest(**TERMS | wrong)
    assert refusal.value.parameters == parameters
