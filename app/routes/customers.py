from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request, Response

from app.http.errors import HttpError
from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CurrentRuntime, count_in
from app.serving.runtime import Runtime
from churn.history.days import read_day
from churn.journal.replies import MOST_EARLIER, USUAL_EARLIER, USUAL_REASONS
from churn.models.reasons import MOST_REASONS

if TYPE_CHECKING:
    from app.serving.journal_writer import JournalWriter

router = APIRouter(tags=["Journal"], responses=openapi.errors(404, 422, 503))

# An id may hold a slash.
_PATH = "/customers/{id:path}"
_ID: dict[str, Any] = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
_ON = {
    "name": "on",
    "in": "query",
    "description": "Give the score that stood on this day.",
    "schema": {"type": "string", "format": "date"},
}
_REASONS = openapi.REASONS | {"schema": openapi.REASONS["schema"] | {"default": USUAL_REASONS}}
_EARLIER = {
    "name": "earlier",
    "in": "query",
    "description": "How many earlier scores to give.",
    "schema": {"type": "integer", "minimum": 0, "maximum": MOST_EARLIER, "default": USUAL_EARLIER},
}
_PRIVATE = {"Cache-Control": "no-store"}


@router.get(
    _PATH,
    summary="Look a customer up",
    responses={200: openapi.json_of("CustomerReply")},
    openapi_extra={"parameters": [_ID, _ON, _REASONS, _EARLIER]},
)
async def get_customer(request: Request, runtime: CurrentRuntime) -> Response:
    """Gives the latest score with its age and reasons, earlier ones, outcomes and campaigns."""
    writer, who = _admit(request, runtime, writes=False)
    on = read_day(request.query_params.get("on"), "on")
    reasons = count_in(request, "reasons", USUAL_REASONS, MOST_REASONS)
    earlier = count_in(request, "earlier", USUAL_EARLIER, MOST_EARLIER)
    found = await runtime.limits.lookups.run(
        writer.lookup, request.path_params["id"], who, reasons, earlier, on
    )
    if found is None:
        raise HttpError(404, "the journal holds nothing of this customer", _PRIVATE)
    return JsonReply(found, headers=_PRIVATE)


@router.delete(
    _PATH,
    summary="Erase a customer",
    responses={200: openapi.json_of("ErasureReply")},
    openapi_extra={"parameters": [_ID]},
)
async def forget_customer(request: Request, runtime: CurrentRuntime) -> Response:
    """Erases all that the journal holds of them. They are never recorded or planned for again."""
    writer, who = _admit(request, runtime, writes=True)
    from churn.journal.forgetting import forget

    customer = request.path_params["id"]
    return JsonReply(await runtime.limits.lookups.run(forget, writer.journal, customer, who))


def _admit(request: Request, runtime: Runtime, *, writes: bool) -> tuple["JournalWriter", str]:
    if not (writer := runtime.served.writer):
        raise HttpError(404, "this service has no journal; `churn journal init` makes one")
    who = runtime.access.journal_user(dict(request.headers.raw), writes=writes)
    writer.refuse_if_faulty()
    return writer, who
