import json
import subprocess

import pytest
from openapi_spec_validator import (
    OpenAPIV2SpecValidator,
    OpenAPIV30SpecValidator,
    OpenAPIV31SpecValidator,
)
from playwright.sync_api import expect

from tests.support import BIN, SAMPLE, run, serving

VALIDATORS = {
    "3.1": OpenAPIV31SpecValidator,
    "3.0": OpenAPIV30SpecValidator,
    "2.0": OpenAPIV2SpecValidator,
}


@pytest.mark.parametrize("form", VALIDATORS)
def test_each_form_is_valid_and_has_the_models_fields(model, store, form):
    document = json.loads(run("openapi", "--format", form, "--models", store).stdout)
    VALIDATORS[form](document).validate()
    customer = (document.get("definitions") or document["components"]["schemas"])["Customer"]
    assert list(customer["properties"]) == ["CustomerId", *model.schema.names]
    assert "Tenure" not in customer["required"]
    assert document["paths"]["/predict"]["post"]["operationId"] == "predict"
    if form != "3.1":
        assert "anyOf" not in json.dumps(document)


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_spec(server, tmp_path):
    kinds = "status_code", "content_type", "response_schema"
    checks = ",".join(["not_a_server_error", *(f"{kind}_conformance" for kind in kinds)])
    command = [BIN / "schemathesis", "run", f"{server.base_url}/openapi.json", f"--checks={checks}"]
    options = [
        "--max-examples=30",
        "--seed=1",
        "--generation-database=none",
        "--suppress-health-check=all",
    ]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.process
def test_try_it_out_works_with_a_key_and_no_outside_network(page):
    with serving(CHURN_API_KEYS="a-key") as server:
        page.goto(f"{server.base_url}/docs")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".auth-container input").first.fill("a-key")
        page.get_by_role("button", name="Apply credentials").first.click()
        page.get_by_role("button", name="Close", exact=True).first.click()
        for name in ("predict", "predict_batch", "predict_file", "infer"):
            block = page.locator(f".opblock[id$='-{name}']")
            block.locator(".opblock-summary-control").click()
            block.get_by_role("button", name="Try it out").click()
            if name == "predict_file":
                block.locator("input[type=file]").set_input_files(SAMPLE)
            block.get_by_role("button", name="Execute").click()
            expect(block.locator(".live-responses-table tbody .response-col_status")).to_have_text(
                "200", timeout=20_000
            )
