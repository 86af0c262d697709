"""`churn openapi`."""

import json
from typing import Annotated, Literal

from typer import Option

from app.cli.options import Demo, Models, chosen_model
from churn.errors import InputError


def openapi(
    form: Annotated[
        Literal["3.1", "3.0", "2.0"],
        Option("--format", help="3.0 is for Salesforce, and 2.0 (Swagger) for Power Platform."),
    ] = "3.1",
    url: Annotated[str, Option(help="Where callers reach the service.")] = "http://127.0.0.1:8000",
    models: Models = None,
    demo: Demo = False,
) -> None:
    """Print the service's OpenAPI document for the model's fields."""
    from app.openapi.dialects import to_openapi_30, to_swagger_20
    from app.openapi.document import describe
    from app.server.application import create_app

    if not url.startswith(("http://", "https://")):
        raise InputError(advice="{url} must start with https:// or http://")
    document = describe(create_app().openapi(), chosen_model(models, demo))
    document["servers"] = [{"url": url}]
    if form != "3.1":
        document = to_openapi_30(document) if form == "3.0" else to_swagger_20(document)
    print(json.dumps(document, indent=2))
