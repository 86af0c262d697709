"""The shapes of the service's replies. The same types build them and describe them in OpenAPI."""

from collections.abc import Mapping, Sequence

from msgspec import UNSET, Struct, UnsetType
from starlette.responses import Response

from app.encoding import encode
from churn.errors import Notice
from churn.models.reasons import Reason

# For a reply that may show a customer.
PRIVATE = {"Cache-Control": "no-store"}


class FieldProblem(Struct):
    field: str
    problem: str


class Error(Struct):
    """Why a request or a record was refused. `code` is the kind of failure.

    For a table or a parameter, `cause` is the finer code, and `notices` has the message in parts.
    `candidates` come with status 409, and `retry_after`, in seconds, with 503.
    """

    code: str
    message: str
    fields: list[FieldProblem]
    cause: str | UnsetType = UNSET
    notices: list[Notice] | UnsetType = UNSET
    candidates: list[str] | UnsetType = UNSET
    retry_after: int | UnsetType = UNSET


class ErrorReply(Struct):
    error: Error


class InferenceErrorReply(Struct):
    error: str


class Prediction(Struct, gc=False):
    """A score, or else an `error`. `warned_fields` has the field that each warning is about."""

    customer_id: str | UnsetType = UNSET
    churn_probability: float | UnsetType = UNSET
    churn: bool | UnsetType = UNSET
    warnings: Sequence[str] | UnsetType = UNSET
    reasons: list[Reason] | UnsetType = UNSET
    error: Error | UnsetType = UNSET
    warned_fields: list[str] | UnsetType = UNSET


class PredictReply(Struct, gc=False, kw_only=True):
    """The verdict `churn` is `churn_probability > threshold`."""

    customer_id: str | UnsetType = UNSET
    churn_probability: float | UnsetType
    churn: bool | UnsetType
    threshold: float
    model_version: str
    warnings: Sequence[str] | UnsetType
    warned_fields: list[str] | UnsetType = UNSET
    reasons: list[Reason] | UnsetType = UNSET
    base_probability: float | UnsetType = UNSET


class BatchReply(Struct, kw_only=True):
    """One prediction for each customer, in order."""

    model_version: str
    threshold: float
    base_probability: float | UnsetType = UNSET
    predictions: list[Prediction]


class JsonReply(Response):
    """A JSON reply. It sets only what Starlette needs, since every scored request makes one."""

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
