"""The shapes of the service's replies. The same types build them and describe them in OpenAPI."""

from collections.abc import Mapping
from typing import Any, NotRequired

import msgspec
from pydantic import BaseModel
from starlette.responses import Response
from typing_extensions import TypedDict

from churn.reasons import Reason


class FieldProblem(TypedDict):
    field: str
    problem: str


class Error(TypedDict):
    code: str
    message: str
    fields: list[FieldProblem]


class ErrorReply(TypedDict):
    error: Error


class Prediction(TypedDict, total=False):
    """A score, or else an `error`."""

    customer_id: str
    churn_probability: float
    churn: bool
    warnings: list[str]
    reasons: list[Reason]
    error: Error


class PredictReply(TypedDict):
    """`churn` is `churn_probability > threshold`. All fields' effects add up to the probability
    less `base_probability`."""

    customer_id: NotRequired[str]
    churn_probability: float
    churn: bool
    threshold: float
    model_version: str
    warnings: list[str]
    reasons: NotRequired[list[Reason]]
    base_probability: NotRequired[float]


class BatchReply(TypedDict):
    """One prediction for each customer, in order."""

    model_version: str
    threshold: float
    base_probability: NotRequired[float]
    predictions: list[Prediction]


def _plain(model: BaseModel) -> Any:
    return model.model_dump(mode="json", exclude_none=True)


encode = msgspec.json.Encoder(enc_hook=_plain).encode


def json_response(
    content: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(encode(content), status, headers, "application/json")
