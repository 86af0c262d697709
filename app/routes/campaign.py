"""Routes for one campaign: its plan, and its result from files. Neither needs a journal."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from app.http.replies import PRIVATE, JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CallersWorkspace
from app.routes.uploads import (
    MEDIA_TYPES,
    MULTIPART,
    CurrentTransfer,
    EarlierVersion,
    Sent,
    SentFile,
    SentList,
    SentTable,
    TransferRoute,
)
from app.serving.workspace import MOST_EXPLAINED
from churn import InputError, PlanRequest, ResultRequest
from churn.campaign.result import Result
from churn.campaign.summary import CALL_REASONS, PlanSummary
from churn.errors import TooLargeError
from churn.workspace.requests import Reasons

router = APIRouter(tags=["Campaign"], responses=openapi.errors(), route_class=TransferRoute)


class PlanForm(PlanRequest, Sent):
    """The customers and terms of a campaign."""

    table: SentFile = Field(None, alias="file", description="The customers, as a table.")
    skip: SentList = Field([], description="A list of ids not to call.")
    source: Literal["file", "journal"] = Field(
        "file", description="`journal` plans for the current customers, and needs no file."
    )
    reasons: Reasons = CALL_REASONS
    format: Literal["xlsx", "csv", "json"] = Field("xlsx", description="`json` gives the summary.")
    part: Literal["plan", "calls", "refused"] = Field(
        "plan", description="The whole plan, its call list, or the refused rows."
    )
    model_version: EarlierVersion = None
    plan_id: str | None = Field(None, description="Refuse any plan but the one that had this id.")


class ResultForm(ResultRequest, Sent):
    """A plan, and a later table of who left."""

    table: SentTable
    plan: SentFile = Field(description="The plan, with both groups.")


@router.post(
    "/campaign/plan",
    summary="Choose whom to call",
    response_model=PlanSummary,
    responses={200: {"content": {MEDIA_TYPES["xlsx"]: {}, MEDIA_TYPES["csv"]: {}}}}
    | openapi.errors(404),
)
async def plan_campaign(
    form: Annotated[PlanForm, MULTIPART], workspace: CallersWorkspace, transfer: CurrentTransfer
) -> Response:
    """Gives the plan that `churn campaign plan` writes. With a journal, it needs a read key."""
    workspace.model_version = form.model_version
    if form.source == "journal":
        if form.table and form.table.path.stat().st_size:
            raise InputError(advice="send either a {file} or {source} `journal`, not both")
        form = form.model_copy(update={"table": None})
    elif form.table is None:
        raise InputError(advice="{file} is required")

    def work() -> Response:
        plan = workspace.plan(form)
        if form.plan_id not in (None, plan.summary.plan_id):
            fact = "the customers have changed since that plan was made"
            raise InputError(fact, "plan again", code="plan_outdated")
        if form.format == "json":
            return JsonReply(plan.summary, headers=PRIVATE)
        if form.part == "refused":
            return transfer.download([plan.refused], form.part, form.format)
        if len(plan.chosen) > MOST_EXPLAINED:
            raise TooLargeError(f"an uploaded plan holds up to {MOST_EXPLAINED:,} customers")
        rows = plan.rows(form.reasons) if form.part == "plan" else plan.call_list(form.reasons)
        return transfer.download([rows], form.part, form.format)

    return await transfer.work(work)


@router.post("/campaign/result", summary="Measure a campaign from its files", response_model=Result)
async def campaign_result(
    form: Annotated[ResultForm, MULTIPART], workspace: CallersWorkspace, transfer: CurrentTransfer
) -> Response:
    """Takes the `plan`, and as its `file` a later table of who left."""
    return JsonReply(await transfer.work(lambda: workspace.result(form)))
