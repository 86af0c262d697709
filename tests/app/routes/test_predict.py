import asyncio
import io
import json
import subprocess

import httpx
import polars as pl
import pytest

from tests.support import RECORD, SAMPLE, bank_table, run

BODY = json.dumps(RECORD)


def test_plain_curl_is_scored(server):
    command = ["curl", "-sS", "--fail", f"{server.base_url}/predict", "-d", BODY]
    reply = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert reply == {
        "customer_id": "00123",
        "churn_probability": reply["churn_probability"],
        "churn": reply["churn_probability"] > 0.5,
        "threshold": 0.5,
        "model_version": "first",
        "warnings": [],
    }


@pytest.mark.parametrize(
    ("sent", "back"),
    [(12345678901234567890123, "12345678901234567890123"), (7.0, "7"), (" é ", " é ")],
)
def test_an_id_comes_back_as_text(client, sent, back):
    assert client.post("/predict", json=RECORD | {"CustomerId": sent}).json()["customer_id"] == back


def test_replies_hold_no_nulls(client):
    nameless = RECORD | {"CustomerId": None}
    replies = [
        client.post("/predict", json=nameless),
        client.post("/predict/batch?reasons=1", json={"customers": [nameless, {}]}),
        client.get("/model"),
        client.get("/drift"),
    ]
    assert all(reply.is_success and "null" not in reply.text for reply in replies)


def test_each_kind_of_bad_record_costs_only_itself(client):
    bad = [
        *(
            BODY.replace("60000.5", number)
            for number in ("NaN", "1e999", "-Infinity", "9" * 400, "[1]")
        ),
        BODY.replace('"Age": 42', '"Age": 42, "Age" : 43'),
        BODY.replace("00123", r"\ud800"),
        BODY.replace('"00123"', "1.2345678901234567e19"),
        *("null", "7", "[]", "{}"),
    ]
    records = ",".join(f"{record},{BODY}" for record in bad)
    reply = client.post("/predict/batch", content=f'{{"customers": [{records}]}}')
    assert ["error" in each for each in reply.json()["predictions"]] == [True, False] * len(bad)
    assert [client.post("/predict", content=record).status_code for record in bad] == [422] * len(
        bad
    )


@pytest.mark.parametrize(
    "odd", ['"Age": 42, "Age": 43', '"Age": 42, "age": 43', '"Age": true', '"Agee": 42']
)
def test_one_odd_record_in_a_long_uniform_batch_is_refused(client, odd):
    client.post("/predict/batch", json={"customers": [RECORD] * 2})
    records = ",".join([*[BODY] * 300, BODY.replace('"Age": 42', odd), BODY])
    reply = client.post("/predict/batch", content=f'{{"customers": [{records}]}}')
    assert [row for row, each in enumerate(reply.json()["predictions"]) if "error" in each] == [300]


def test_concurrent_callers_each_get_their_own_score(server, model):
    table = bank_table(200, seed=6).with_columns(pl.col("Age").replace(35, 350))

    async def ask_all():
        async with httpx.AsyncClient(base_url=server.base_url, timeout=60) as client:
            return await asyncio.gather(
                *(client.post("/predict", json=one) for one in table.to_dicts())
            )

    scores = [reply.json().get("churn_probability") for reply in asyncio.run(ask_all())]
    assert None in scores
    assert scores == pytest.approx(model.score(table)["churn_probability"].to_list(), abs=1e-5)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("POST", "/predict", "", 400, "empty"),
        ("POST", "/predict", "{'Age': secret}", 400, "not valid JSON at line 1"),
        ("POST", "/predict", b'{"Age": "\xff"}', 400, "not UTF-8"),
        ("POST", "/predict", "[" * 100_000, 400, "nested too deeply"),
        ("POST", "/predict?reasons=secret", BODY, 422, "`reasons` must be"),
        ("POST", "/predict?reasons=51", BODY, 422, "0 to 50"),
        ("POST", "/predict?what_if=secret", BODY, 422, "true or false"),
        ("POST", "/predict/batch", BODY, 422, '{"customers"'),
        ("POST", "/predict/file", "", 422, "is empty"),
        ("POST", "/predict/file", "secret,b\n1,2\n", 422, "no column for CreditScore"),
        ("POST", "/predict/file?format=secret", "a", 422, "`format` must be"),
        ("POST", "/predict/file?encoding=secret", "a", 422, "encoding"),
        ("POST", "/campaign/plan", "a", 422, "`budget` is required"),
        ("GET", "/predict", "", 405, "Method"),
        ("GET", "/secret", "", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_every_error_has_one_shape(client, method, path, body, status, message):
    reply = client.request(method, path, content=body)
    assert reply.status_code == status
    assert reply.json()["error"].keys() - {"cause", "notices"} == {"code", "message", "fields"}
    assert message in reply.json()["error"]["message"]
    assert "secret" not in reply.text


@pytest.mark.parametrize(("what_if", "counted"), [("true", 0), ("True", 0), ("1", 0), ("false", 1)])
def test_a_made_up_record_stays_out_of_the_drift_counts(client, what_if, counted):
    before = client.get("/drift").json()["rows"]
    assert client.post("/predict", params={"what_if": what_if}, json=RECORD).is_success
    assert client.get("/drift").json()["rows"] == before + counted


def test_an_upload_gives_what_the_command_writes(server, store, bank_file):
    command = [
        "curl",
        "-sS",
        "--fail",
        f"{server.base_url}/predict/file",
        "-F",
        f"file=@{bank_file}",
    ]
    uploaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert uploaded == run("score", bank_file, "--models", store).stdout
    reply = server.post(
        "/predict/file?format=parquet", content=bank_file.read_text().encode("utf-16")
    )
    assert len(pl.read_parquet(io.BytesIO(reply.content))) == 3000
    assert (reply.headers["X-Rows-Scored"], reply.headers["X-Encoding"]) == ("3000", "utf-16")


def test_an_upload_under_another_name_says_what_to_send(client):
    reply = client.post("/predict/file", files={"table": SAMPLE.read_bytes()})
    assert reply.status_code == 422
    assert "`file`" in reply.json()["error"]["message"]


def test_the_model_describes_itself(client, model):
    described = client.get("/model").json()
    assert (described["model_version"], described["demo"], described["horizon"]) == (
        "first",
        False,
        "2 years",
    )
    assert described["metrics"]["auc"] == model.manifest.metrics.auc
    assert next(field for field in described["fields"] if field["name"] == "Age")["maximum"] == 120
    assert client.post("/predict", json=described["example"]).json()["warnings"] == []
