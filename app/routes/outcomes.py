"""Routes by which the bank tells the journal who has left, and who has opted out."""

from typing import Annotated

from fastapi import APIRouter, Response

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CallersWorkspace, CurrentRuntime, WritersWorkspace
from app.routes.uploads import MULTIPART, CurrentTransfer, Sent, SentTable, TransferRoute
from churn import OptOutsRequest, OutcomesRequest
from churn.journal.in_use import AccuracyInUse
from churn.workspace.results import Recorded

router = APIRouter(
    tags=["Journal"],
    responses=openapi.errors(400, 404, 413, 415, 422, 503),
    route_class=TransferRoute,
)

_OPT_OUT = "/opt-outs/{id:customer_id}"


class OutcomesForm(OutcomesRequest, Sent):
    """A table of who left."""

    table: SentTable


class OptOutsForm(OptOutsRequest, Sent):
    """A list of customers who must not be called."""

    table: SentTable


@router.post("/outcomes", summary="Record who has left", response_model=Recorded)
async def post_outcomes(
    form: Annotated[OutcomesForm, MULTIPART], workspace: WritersWorkspace, transfer: CurrentTransfer
) -> Response:
    """Does what `churn journal outcomes` does with a table."""
    return JsonReply(await transfer.work(lambda: workspace.outcomes(form)))


@router.get("/accuracy", summary="Judge the recorded scores", response_model=AccuracyInUse)
async def get_accuracy(runtime: CurrentRuntime, workspace: CallersWorkspace) -> Response:
    """Gives each version's accuracy in use, as `churn evaluate` does with no file."""
    return JsonReply(await runtime.limits.batches.run(workspace.accuracy_in_use))


@router.post("/opt-outs", summary="Record who must not be called", response_model=Recorded)
async def post_opt_outs(
    form: Annotated[OptOutsForm, MULTIPART], workspace: WritersWorkspace, transfer: CurrentTransfer
) -> Response:
    """Takes any list of ids, as `churn journal opt-outs` does."""
    return JsonReply(await transfer.work(lambda: workspace.opt_outs(form)))


@router.put(
    _OPT_OUT, summary="Record that one customer must not be called", response_model=Recorded
)
async def put_opt_out(id: str, runtime: CurrentRuntime, workspace: CallersWorkspace) -> Response:
    return JsonReply(await runtime.limits.lookups.run(workspace.opt_out, id))


@router.delete(_OPT_OUT, summary="Take an opt-out back", status_code=204)
async def delete_opt_out(id: str, runtime: CurrentRuntime, workspace: CallersWorkspace) -> Response:
    await runtime.limits.lookups.run(workspace.opt_in, id)
    return Response(status_code=204)
