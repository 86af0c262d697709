"""Routes for one customer of the journal: looking them up, and erasing them."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from app.http.replies import PRIVATE, JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CallersWorkspace, CurrentRuntime
from app.routes.uploads import Sent
from churn import CustomerRequest
from churn.workspace.requests import LookupOptions

router = APIRouter(tags=["Journal"], responses=openapi.errors(404, 422, 503))

_PATH = "/customers/{id:customer_id}"


class LookupQuery(LookupOptions, Sent):
    """How much to tell of a customer."""


class ErasureQuery(Sent):
    """How to take the id to erase."""

    exact: bool = Field(
        False, description="Erase this spelling, though only similar ids are known."
    )


@router.get(_PATH, summary="Look a customer up", responses={200: openapi.json_of("CustomerReply")})
async def get_customer(
    id: str,
    query: Annotated[LookupQuery, Query()],
    runtime: CurrentRuntime,
    workspace: CallersWorkspace,
) -> Response:
    """Gives the latest score with its age and reasons, earlier ones, outcomes and campaigns."""
    request = CustomerRequest(id=id, **dict(query))
    return JsonReply(await runtime.limits.lookups.run(workspace.customer, request), headers=PRIVATE)


@router.delete(
    _PATH,
    summary="Erase a customer",
    responses={200: openapi.json_of("ErasureReply")} | openapi.errors(409),
)
async def forget_customer(
    id: str,
    query: Annotated[ErasureQuery, Query()],
    runtime: CurrentRuntime,
    workspace: CallersWorkspace,
) -> Response:
    """Erases all that the journal holds of them. They are never recorded or planned for again."""
    erased = await runtime.limits.lookups.run(lambda: workspace.forget(id, exact=query.exact))
    return JsonReply(erased)
