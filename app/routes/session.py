from importlib.util import find_spec
from typing import Literal

from fastapi import APIRouter, Request, Response

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import PRIVATE, CurrentRuntime
from churn.records.schema import Frozen

router = APIRouter(tags=["Operate"], responses=openapi.errors(401))


class Session(Frozen):
    """`journal` is `absent`, `closed` to this caller, or what the key may do: `read` or `write`."""

    model_version: str
    journal: Literal["absent", "closed", "read", "write"]
    name: str | None = None
    can_learn: bool


@router.get("/session", summary="See what this caller may do", response_model=Session)
async def session(request: Request, runtime: CurrentRuntime) -> Response:
    served, holder = runtime.served, runtime.access.holder(dict(request.headers.raw))
    rights: Literal["closed", "read", "write"] = (
        "closed" if not holder else "write" if holder.may_write else "read"
    )
    reply = Session(
        model_version=served.model.version,
        journal=rights if served.writer else "absent",
        name=holder and holder.name,
        can_learn=find_spec("catboost") is not None,
    )
    return JsonReply(reply, headers=PRIVATE)
