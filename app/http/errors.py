"""Which failure gets which HTTP status, and the one shape that every error has."""

from collections.abc import Mapping, Sequence

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from app.http.replies import Error, ErrorReply, FieldProblem, InferenceErrorReply, JsonReply
from churn.errors import InputError, NotJsonError, TooLargeError
from churn.records.rules import Note

_CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "timeout",
    413: "too_large",
    422: "invalid_input",
    500: "internal_error",
    503: "busy",
}


class HttpError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


EXPECTED = (HttpError, InputError, HTTPException, ClientDisconnect)


def refusal(problems: Sequence[Note]) -> Error:
    fields = [FieldProblem(note.field, note.problem) for note in problems]
    return Error("invalid_record", "; ".join(map(str, problems)), fields)


def error_response(error: Exception, path: str) -> Response:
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
    return JsonReply(
        ErrorReply(Error(_CODES.get(status, "bad_request"), message, fields)), status, headers
    )
