"""Which failure gets which HTTP status, and the one shape that every error has."""

from collections.abc import Mapping, Sequence

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from app.http.replies import (
    PRIVATE,
    Error,
    ErrorReply,
    FieldProblem,
    InferenceErrorReply,
    JsonReply,
)
from churn.errors import (
    AmbiguousIdError,
    ForbiddenError,
    InputError,
    JournalError,
    NotFoundError,
    NotJsonError,
    TooLargeError,
)
from churn.records.rules import Note, in_words

# A reply lists no more problems than this, so that a wide model's stays short.
_MOST_FIELDS = 20
_CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "timeout",
    409: "ambiguous_id",
    413: "too_large",
    415: "unsupported_media_type",
    422: "invalid_input",
    431: "too_large",
    500: "internal_error",
    503: "busy",
}
_STATUSES: dict[type, int] = {NotFoundError: 404, AmbiguousIdError: 409, TooLargeError: 413}
_JOURNAL_KEY = "one of the keys in CHURN_JOURNAL_KEYS"
_WRITE_KEY = "a write key in CHURN_JOURNAL_KEYS"


class HttpError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


class BusyError(HttpError):
    def __init__(self, cause: str, seconds: int = 2) -> None:
        super().__init__(503, f"{cause}; retry in {seconds} seconds", {"Retry-After": str(seconds)})
        self.seconds = seconds


def head_too_long() -> HttpError:
    return HttpError(431, "the request's line and headers are over the limit of 64 KB")


EXPECTED = (HttpError, InputError, ForbiddenError, JournalError, HTTPException, ClientDisconnect)


def refusal(problems: Sequence[Note], fields: int) -> Error:
    """The error for a refused record, of a model that has so many `fields`."""
    listed = [FieldProblem(note.field, note.problem) for note in problems[:_MOST_FIELDS]]
    return Error("invalid_record", in_words(problems, fields), listed)


def error_response(error: Exception, path: str) -> Response:
    """The reply for any exception. Routes of the Open Inference Protocol have their own shape."""
    failure = _as_http(error)
    if path.startswith("/v2"):
        return JsonReply(InferenceErrorReply(str(failure)), failure.status, failure.headers)
    reply = Error(_CODES.get(failure.status, "bad_request"), str(failure), [])
    if isinstance(error, InputError | ForbiddenError):
        reply.cause = error.code
    if isinstance(error, InputError):
        reply.fields = [FieldProblem(name, "must be set or changed") for name in error.parameters]
        reply.notices = error.messages
    if isinstance(error, AmbiguousIdError):
        reply.candidates = error.messages[0].values["candidates"]
    if isinstance(failure, BusyError):
        reply.retry_after = failure.seconds
    return JsonReply(ErrorReply(reply), failure.status, failure.headers)


def _as_http(error: Exception) -> HttpError:
    match error:
        case HttpError():
            return error
        case JournalError():  # Its text, with the database's names, is for the log.
            return BusyError("the journal is out of order")
        case ForbiddenError(code="not_identified"):
            message = f"send {_JOURNAL_KEY}, in X-API-Key or Authorization: Bearer"
            return HttpError(401, message, {"WWW-Authenticate": "Bearer"})
        case ForbiddenError(code="may_not_write"):
            return HttpError(403, f"this key may not change the journal; that takes {_WRITE_KEY}")
        case ForbiddenError():
            return HttpError(403, f"this key may only score; the journal needs {_JOURNAL_KEY}")
        case NotJsonError():
            return HttpError(400, f"the body is {error}")
        case InputError():
            return HttpError(_STATUSES.get(type(error), 422), str(error), PRIVATE)
        case HTTPException():
            return HttpError(error.status_code, error.detail, error.headers)
        case ClientDisconnect():
            return HttpError(400, "the caller hung up")
    return HttpError(500, "the service failed; its log has this reply's X-Request-ID")
