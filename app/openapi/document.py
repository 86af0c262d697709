"""The OpenAPI document: what FastAPI knows of the routes, and what the model knows of a record."""

from typing import Any

import msgspec

from app.http.replies import BatchReply, ErrorReply, InferenceErrorReply, PredictReply
from churn.journal.replies import CustomerReply, ErasureReply
from churn.models.reasons import MOST_REASONS
from churn.models.version import ModelVersion
from churn.phrases import figure, listed
from churn.records.schema import Field, Flag, Number

Json = dict[str, Any]

DESCRIPTION = "Scores a bank's customers for their chance of leaving."
_NEEDS_A_KEY = "To see the model's fields, send an API key: in Swagger UI, with Authorize."
REASONS: Json = {
    "name": "reasons",
    "in": "query",
    "description": "How many of the fields that moved the score most to give.",
    "schema": {"type": "integer", "minimum": 0, "maximum": MOST_REASONS},
}
ABOUT_WHAT_IF = "These are not real customers, so they stay out of the counts and the journal."
WHAT_IF = {
    "name": "what_if",
    "in": "query",
    "description": ABOUT_WHAT_IF,
    "schema": {"type": "boolean"},
}
_TENSOR = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "shape": {"type": "array", "items": {"type": "integer"}},
        "datatype": {"type": "string"},
        "data": {"type": "array", "items": {}},
    },
    "required": ["name", "shape", "datatype"],
}
# These routes read their bodies and queries for themselves, which is several times as fast.
_OWN_READERS: dict[str, tuple[str, list[Json]]] = {
    "predict": ("Customer", [REASONS, WHAT_IF]),
    "predict_batch": ("Batch", [REASONS, WHAT_IF]),
    "infer": ("InferenceRequest", []),
}
_ERRORS = {
    400: "The request is malformed.",
    401: "The API key is missing or wrong.",
    403: "The key may not do this; or, without keys, only this machine is served.",
    404: "There is no journal, or it holds nothing of this customer.",
    409: "The id matches others only loosely, and nothing was erased. See `candidates`.",
    413: "The request is past a limit.",
    415: "The body's charset or Content-Encoding is not supported.",
    422: "A record or a table was refused.",
    503: "Too much work is waiting, or the journal is out of order. See `retry_after`.",
}


def errors(*statuses: int, shape: str = "ErrorReply") -> dict[int | str, Json]:
    """The error replies of a guarded route, and these. By default, all that a body can cause."""
    chosen = {401, 403, *statuses} if statuses else _ERRORS.keys() - {404, 409}
    return {status: json_of(shape) | {"description": _ERRORS[status]} for status in sorted(chosen)}


def json_of(component: str) -> Json:
    return {
        "content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{component}"}}}
    }


def describe(routes: Json, model: ModelVersion | None) -> Json:
    """Adds the model's fields to FastAPI's document. With no model, it adds none from training."""
    document: Json = _without_nulls(routes)
    for name, schema in document["components"]["schemas"].items():
        if name.endswith("Form"):
            _fill_for_swagger(schema)
    about, example, record = _NEEDS_A_KEY, {}, {"properties": {}, "additionalProperties": True}
    inputs = []
    if model:
        source = model.manifest.provenance.description or ""
        about = f"The model is version {model.version}. {source}".rstrip()
        example, record = {model.id_name: "example-1"} | model.manifest.example, _record(model)
        inputs = [_tensor(*pair) for pair in model.manifest.example.items()]
    document["info"]["description"] += f" {about}"
    customer = {"$ref": "#/components/schemas/Customer"}
    replies = PredictReply, BatchReply, CustomerReply, ErasureReply, ErrorReply, InferenceErrorReply
    _, shapes = msgspec.json.schema_components(replies, ref_template="#/components/schemas/{name}")
    document["components"]["schemas"] |= shapes | {
        "Customer": {
            "type": "object",
            "description": "Keys match in any case, with or without spaces and underscores.",
            **record,
            "examples": [example],
        },
        "InferenceRequest": {
            "type": "object",
            "properties": {"inputs": {"type": "array", "items": _TENSOR}},
            "required": ["inputs"],
            "examples": [{"inputs": inputs}],
        },
        "Batch": {
            "type": "object",
            "properties": {"customers": {"type": "array", "items": customer}},
            "required": ["customers"],
            "examples": [{"customers": [example]}],
        },
    }
    document["components"]["securitySchemes"] = {
        "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
        "bearer": {"type": "http", "scheme": "bearer"},
    }
    for operations in document["paths"].values():
        for operation in operations.values():
            if operation["operationId"] in _OWN_READERS:
                shape, operation["parameters"] = _OWN_READERS[operation["operationId"]]
                operation["requestBody"] = {"required": True} | json_of(shape)
            if "401" in operation["responses"]:
                operation["security"] = [{"apiKey": []}, {"bearer": []}]
    return document


def _without_nulls(part: Any) -> Any:
    """A copy in which nothing may be null, since requests and replies leave absent things out."""
    if isinstance(part, list):
        return [_without_nulls(item) for item in part]
    if not isinstance(part, dict):
        return part
    copy = {key: _without_nulls(value) for key, value in part.items()}
    match copy.get("anyOf"):
        case [other, {"type": "null"}]:
            del copy["anyOf"]
            return other | copy
    return copy


def _fill_for_swagger(form: Json) -> None:
    """Gives each field an example. Without one, Swagger UI sends the word "string"."""
    form.pop("description", None)
    for field in form["properties"].values():
        if field.get("format") == "binary":
            field.pop("default", None)
        elif "default" not in field:
            field["example"] = field.pop("examples", [""])[0]


def _record(model: ModelVersion) -> Json:
    fields = model.schema.fields
    return {
        "properties": {model.id_name: {"type": "string", "description": "Given back as text."}}
        | {field.name: _property(field) for field in fields},
        "required": [field.name for field in fields if not field.may_be_blank],
    }


def _tensor(name: str, value: object) -> Json:
    datatype = "BYTES" if isinstance(value, str) else "FP64"
    return {"name": name, "shape": [1], "datatype": datatype, "data": [value]}


def _property(field: Field) -> Json:
    notes = [f"{field.sentence[0].upper()}{field.sentence[1:]}."] if field.sentence else []
    notes += [f"Also taken as {listed(field.aliases)}."] if field.aliases else []
    notes += ["May be left out."] if field.may_be_blank else []
    notes += [f"Blank if {listed(field.blank_markers)}."] if field.blank_markers else []
    if isinstance(field, Number):
        notes.append(f"Training's values lay within {figure(field.low)} to {figure(field.high)}.")
        limits = {"minimum": field.minimum, "maximum": field.maximum}
        schema: Json = {"type": "number"} | {k: v for k, v in limits.items() if v is not None}
    else:
        schema = {"type": "string" if isinstance(field.values[0], str) else "integer"}
        if isinstance(field, Flag):
            notes.append("Also takes 1 or 0, true or false, yes or no.")
        if not isinstance(field, Flag) and field.pooled:
            notes.append("An uncommon value is scored as rare, with a warning.")
        else:
            schema["enum"] = list(field.values)
    return schema | ({"description": " ".join(notes)} if notes else {})
