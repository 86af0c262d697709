"""The OpenAPI document in the older forms that CRM connectors import, with their routes alone."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

# Connectors cannot use uploads or tensors, and some refuse a document that has them.
_CRM_PATHS = ("/predict", "/predict/batch", "/customers/{id}", "/health", "/ready")
_PREFIX = "#/components/schemas/"


def to_openapi_30(document: Json) -> Json:
    paths = {path: document["paths"][path] for path in _CRM_PATHS}
    schemas = document["components"]["schemas"]
    used: Json = {}
    while names := _references([paths, used]) - used.keys():
        used |= {name: _older(schemas[name]) for name in sorted(names)}
    components = document["components"] | {"schemas": used}
    return document | {"openapi": "3.0.3", "paths": paths, "components": components}


def to_swagger_20(document: Json) -> Json:
    document = to_openapi_30(document)
    server = urlsplit(document["servers"][0]["url"])
    converted = {
        "swagger": "2.0",
        "info": document["info"],
        "schemes": [server.scheme],
        "host": server.netloc,
        "basePath": server.path or "/",
        "consumes": ["application/json"],
        "produces": ["application/json"],
        "paths": {
            path: {method: _operation(operation) for method, operation in operations.items()}
            for path, operations in document["paths"].items()
        },
        "definitions": document["components"]["schemas"],
        "securityDefinitions": {"apiKey": document["components"]["securitySchemes"]["apiKey"]},
    }
    renamed: Json = json.loads(json.dumps(converted).replace(f'"{_PREFIX}', '"#/definitions/'))
    return renamed


def _references(part: object) -> set[str]:
    return set(re.findall(rf'"\$ref": "{_PREFIX}(\w+)"', json.dumps(part)))


def _older(schema: Json) -> Json:
    """A schema as OpenAPI 3.0 has it. Of what 3.1 added, ours use only the list of examples."""
    older = {key: value for key, value in schema.items() if key != "examples" and value != []}
    return older | ({"example": schema["examples"][0]} if "examples" in schema else {})


def _operation(operation: Json) -> Json:
    """An operation as Swagger 2.0 has it."""

    def schema_of(part: Json) -> Json:
        return {"schema": part["content"]["application/json"]["schema"]}

    converted = {key: operation[key] for key in ("operationId", "summary", "description", "tags")}
    converted["parameters"] = [
        {
            key: value
            for key, value in (parameter | parameter["schema"]).items()
            if key not in ("schema", "title")
        }
        for parameter in operation.get("parameters", [])
    ]
    if "requestBody" in operation:
        body = {"name": "body", "in": "body", "required": True}
        converted["parameters"].append(body | schema_of(operation["requestBody"]))
    converted["responses"] = {
        status: {"description": response["description"]} | schema_of(response)
        for status, response in operation["responses"].items()
    }
    return converted | ({"security": [{"apiKey": []}]} if "security" in operation else {})
