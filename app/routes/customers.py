from typing import Any

from fastapi import APIRouter, Request, Response

from app.http.errors import HttpError
from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import PRIVATE, CurrentRuntime, Reader, Writer, count_in
from churn.days import read_day
from churn.journal.replies import MOST_EARLIER, NOTHING_HELD, USUAL_EARLIER, USUAL_REASONS
from churn.models.reasons import MOST_REASONS

router = APIRouter(tags=["Journal"], responses=openapi.errors(404, 422, 503))

# An id may hold a slash.
_PATH = "/customers/{id:path}"
ID_PARAMETER: dict[str, Any] = {
    "name": "id",
    "in": "path",
    "required": True,
    "schema": {"type": "string"},
}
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


@router.get(
    _PATH,
    summary="Look a customer up",
    responses={200: openapi.json_of("CustomerReply")},
    openapi_extra={"parameters": [ID_PARAMETER, _ON, _REASONS, _EARLIER]},
)
async def get_customer(request: Request, runtime: CurrentRuntime, reader: Reader) -> Response:
    """Gives the latest score with its age and reasons, earlier ones, outcomes and campaigns."""
    on = read_day(request.query_params.get("on"), "on")
    reasons = count_in(request.query_params, "reasons", USUAL_REASONS, MOST_REASONS)
    earlier = count_in(request.query_params, "earlier", USUAL_EARLIER, MOST_EARLIER)
    found = await runtime.limits.lookups.run(
        reader.writer.lookup, request.path_params["id"], reader.name, reasons, earlier, on
    )
    if found is None:
        raise HttpError(404, NOTHING_HELD, PRIVATE)
    return JsonReply(found, headers=PRIVATE)


@router.delete(
    _PATH,
    summary="Erase a customer",
    responses={200: openapi.json_of("ErasureReply")},
    openapi_extra={"parameters": [ID_PARAMETER]},
)
async def forget_customer(request: Request, runtime: CurrentRuntime, writer: Writer) -> Response:
    """Erases all that the journal holds of them. They are never recorded or planned for again."""

    def work() -> Response:
        from churn.journal.erasure import forget

        erased = forget(writer.journal, request.path_params["id"], writer.name)
        writer.writer.drop_latest()
        return JsonReply(erased)

    return await runtime.limits.lookups.run(work)
