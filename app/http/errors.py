"""Which failure gets which HTTP status, and the one shape that every error has."""

from collections.abc import Mapping, Sequence

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from app.http.replies import Error, ErrorReply, FieldProblem, InferenceErrorReply, JsonReply
from churn.errors import InputError, JournalError, NotJsonError, TooLargeError
from churn.records.rules import Note, in_words

_MOST_FIELDS = 20
_CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "timeout",
    413: "too_large",
    415: "unsupported_media_type",
    422: "invalid_input",
    431: "too_large",
    500: "internal_error",
    503: "busy",
}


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


EXPECTED = (HttpError, InputError, JournalError, HTTPException, ClientDisconnect)


def refusal(problems: Sequence[Note], fields: int) -> Error:
    """`fields` is how many the model has."""
    listed = [FieldProblem(note.field, note.problem) for note in problems[:_MOST_FIELDS]]
    return Error("invalid_record", in_words(problems, fields), listed)


def error_response(error: Exception, path: str) -> Response:
    if isinstance(error, JournalError):  # Its text, with the database's names, is for the log.
        error = BusyError("the journal is out of order")
    match error:
        case HttpError():
            status, message = error.status, str(error)
        case NotJsonError():
            status, message = 400, f"the body is {error}"
        case InputError():
            status, message = 413 if isinstance(error, TooLargeError) else 422, str(error)
        case HTTPException():
            status, message = error.status_code, error.detail
        case ClientDisconnect():
            status, message = 400, "the caller hung up"
        case _:
            status, message = 500, "the service failed; its log has this reply's X-Request-ID"
    parameters = error.parameters if isinstance(error, InputError) else []
    fields = [FieldProblem(name, "can mend this") for name in parameters]
    headers = getattr(error, "headers", None)
    if path.startswith("/v2"):
        return JsonReply(InferenceErrorReply(message), status, headers)
    reply = Error(_CODES.get(status, "bad_request"), message, fields)
    if isinstance(error, BusyError):
        reply.retry_after = error.seconds
    return JsonReply(ErrorReply(reply), status, headers)
