"""The route that tells a caller what their key may do."""

from importlib.util import find_spec
from typing import Literal

from fastapi import APIRouter, Response

from app.http.replies import PRIVATE, JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CallersWorkspace
from churn import Permission
from churn.records.schema import Frozen

router = APIRouter(tags=["Operate"], responses=openapi.errors(401))


class Session(Frozen):
    """The caller's rights. `journal` is `absent`, `closed` to them, `read` or `write`."""

    model_version: str
    journal: Literal["absent", "closed", "read", "write"]
    name: str | None = None
    can_learn: bool


@router.get("/session", summary="See what this caller may do", response_model=Session)
async def session(workspace: CallersWorkspace) -> Response:
    actor, served = workspace.actor, workspace.served
    right = next((one for one in (Permission.WRITE, Permission.READ) if actor.may(one)), None)
    reply = Session(
        model_version=served.model.version,
        journal=(right or "closed") if served.writer else "absent",
        name=actor.name if right else None,
        can_learn=find_spec("catboost") is not None,
    )
    return JsonReply(reply, headers=PRIVATE)
