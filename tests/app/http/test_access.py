import asyncio
import json
import ssl

import httpx
import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from app.server.application import create_app
from app.settings import Settings
from tests.support import RECORD, asgi_client, assert_fails, eventually, run, serving

OPEN = {"/health", "/ready", "/v2/health/live", "/v2/health/ready"}


def test_with_keys_everything_but_probes_docs_and_the_page_needs_one(store):
    with asgi_client(CHURN_MODELS=store, CHURN_API_KEYS="old-key, new-key") as server:
        paths = server.get("/openapi.json").json()["paths"]
        for path, operations in paths.items():
            for method, operation in operations.items():
                for headers in ({}, {"X-API-Key": "new-ke"}, {"Authorization": "Basic new-key"}):
                    assert server.request(method, path, headers=headers).status_code == (
                        200 if path in OPEN else 401
                    )
                assert ("security" in operation) == (path not in OPEN)
        for path in ("/", "/docs", "/static/main.js", "/docs/assets/swagger-ui.css"):
            assert server.get(path).status_code == 200
        assert server.get("/static/%2e%2e/settings.py").status_code == 404
        for headers in ({"X-API-Key": "old-key"}, {"Authorization": "bearer new-key"}):
            assert server.post("/predict", json=RECORD, headers=headers).status_code == 200


def test_without_a_key_the_document_shows_nothing_from_training(model, store):
    with asgi_client(CHURN_MODELS=store, CHURN_API_KEYS="a-key") as server:
        replies = [
            server.get("/openapi.json", headers={"X-API-Key": k}) for k in ("", "no", "a-key")
        ]
    for secret in ("Germany", "CreditScore", "CustomerId", f"version {model.version}"):
        assert [secret in reply.text for reply in replies] == [False, False, True]
    OpenAPIV31SpecValidator(replies[0].json()).validate()


def test_keys_in_a_file_rotate_without_a_restart(tmp_path):
    keys = tmp_path / "keys"
    keys.write_text("# For the CRM, three\none\ntwo  # Until May\n")
    with asgi_client(CHURN_API_KEYS_FILE=keys) as server:

        def accepted():
            return [
                k
                for k in ("", "# For the CRM", "one", "two", "three")
                if server.get("/model", headers={"X-API-Key": k}).is_success
            ]

        assert accepted() == ["one", "two"]
        keys.write_text("two,three")
        eventually(lambda: accepted() == ["two", "three"])
        keys.write_text("")
        eventually(lambda: accepted() == [])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "other.example"}, 403),
        ({"X-Forwarded-For": "203.0.113.9"}, 403),
        ({"X-Forwarded-Proto": "https"}, 403),
        ({"X-Real-IP": "203.0.113.9"}, 403),
        ({"Via": "1.1 proxy"}, 403),
        (
            {
                "Host": "localhost:9",
                "Origin": "http://localhost:9",
                "Sec-Fetch-Site": "same-origin",
            },
            200,
        ),
    ],
)
def test_without_keys_other_sites_and_relayed_callers_are_refused(server, headers, status):
    assert server.post("/predict", json=RECORD, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("client", "allow_keyless", "status"),
    [("203.0.113.9", False, 403), ("::ffff:127.0.0.1", False, 200), ("203.0.113.9", True, 200)],
)
def test_without_keys_only_loopback_is_served_however_the_app_is_started(
    client, allow_keyless, status
):
    app = create_app(Settings(demo=True, allow_keyless=allow_keyless))

    async def ask():
        transport = httpx.ASGITransport(app, client=(client, 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as caller:
            return await caller.get("/model")

    assert asyncio.run(ask()).status_code == status


def test_will_not_start_open_to_the_network_by_accident(tmp_path):
    assert_fails(
        run("serve", "--host=0.0.0.0", cwd=tmp_path), "CHURN_API_KEYS", "CHURN_ALLOW_KEYLESS"
    )
    assert_fails(run("serve", cwd=tmp_path, CHURN_API_KEYS=" , "), "holds no key")
    assert_fails(run("serve", cwd=tmp_path, CHURN_API_KEYS_FILE="none"), "No such file")


def test_serves_tls(tls_files, tmp_path):
    key, certificate = tls_files
    trust = {"verify": ssl.create_default_context(cafile=certificate)}
    with serving("--ssl-certfile", certificate, "--ssl-keyfile", key, client=trust) as server:
        assert server.post("/predict", json=RECORD).url.scheme == "https"
    assert_fails(run("serve", "--ssl-certfile", key, cwd=tmp_path), "TLS files")


@pytest.mark.process
def test_logs_are_json_with_the_request_id_and_nothing_that_was_sent(store):
    with serving("--models", store, CHURN_API_KEYS="secret-key") as server:
        server.headers["X-API-Key"] = "secret-key"
        server.get("/secret?secret")
        server.get("/v2/models/churn/versions/secret", headers={"X-Request-ID": 'secret"'})
        server.post("/predict/file", files={"file": ("secret.csv", b"secret,a\n1,2")})
        server.post(
            "/predict/file",
            content=b"secret",
            headers={"Content-Type": "multipart/form-data; boundary=x"},
        )
        reply = server.post("/predict", json=RECORD | {"CustomerId": "secret", "Age": "secret"})
        wanted = reply.headers["X-Request-ID"]
        [entry] = eventually(lambda: [e for e in server.log() if e.get("request_id") == wanted])
        assert (entry["route"], entry["status"]) == ("/predict", 422)
        assert (
            server.get("/health", headers={"X-Request-ID": "crm-7"}).headers["X-Request-ID"]
            == "crm-7"
        )
        text = server.output.read_text()
    assert "secret" not in text
    assert all(json.loads(line) for line in text.splitlines()[2:])
