"""The shapes of the service's replies. The same types build them and describe them in OpenAPI."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType
from pydantic import BaseModel
from starlette.responses import Response

from churn.models.reasons import Reason


class FieldProblem(Struct):
    field: str
    problem: str


class Error(Struct):
    """`retry_after` comes with status 503. It is in seconds, as the header Retry-After is."""

    code: str
    message: str
    fields: list[FieldProblem]
    retry_after: int | UnsetType = UNSET


class ErrorReply(Struct):
    error: Error


class InferenceErrorReply(Struct):
    error: str


class Prediction(Struct, gc=False):
    """A score, or else an `error`."""

    customer_id: str | UnsetType = UNSET
    churn_probability: float | UnsetType = UNSET
    churn: bool | UnsetType = UNSET
    warnings: Sequence[str] | UnsetType = UNSET
    reasons: list[Reason] | UnsetType = UNSET
    error: Error | UnsetType = UNSET


class PredictReply(Struct, gc=False, kw_only=True):
    """The verdict `churn` is `churn_probability > threshold`."""

    customer_id: str | UnsetType = UNSET
    churn_probability: float | UnsetType
    churn: bool | UnsetType
    threshold: float
    model_version: str
    warnings: Sequence[str] | UnsetType
    reasons: list[Reason] | UnsetType = UNSET
    base_probability: float | UnsetType = UNSET


class BatchReply(Struct, kw_only=True):
    """One prediction for each customer, in order."""

    model_version: str
    threshold: float
    base_probability: float | UnsetType = UNSET
    predictions: list[Prediction]


def _plain(model: BaseModel) -> Any:
    return model.model_dump(mode="json", exclude_none=True)


encode = msgspec.json.Encoder(enc_hook=_plain).encode


class JsonReply(Response):
    """Sets only what Starlette needs to send it, since every scored request makes one."""

    background = None

    def __init__(
        self, content: object, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        self.status_code, self.body = status, encode(content)
        self.raw_headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(self.body)),
        ]
        if headers:
            self.headers.update(headers)
