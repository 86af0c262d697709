"""Routes for the campaigns that the journal remembers."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from app.http.replies import PRIVATE, JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CallersWorkspace, CurrentRuntime, WritersWorkspace
from app.routes.uploads import (
    MEDIA_TYPES,
    MULTIPART,
    CurrentTransfer,
    Sent,
    SentFile,
    SentList,
    TransferRoute,
)
from churn import Permission, ResultRequest, StartRequest
from churn.campaign.result import Result
from churn.journal.replies import Campaign
from churn.records.schema import Frozen
from churn.workspace.requests import Pooling
from churn.workspace.results import Started

router = APIRouter(
    tags=["Campaign"],
    responses=openapi.errors(400, 404, 413, 415, 422, 503),
    route_class=TransferRoute,
)


class Campaigns(Frozen):
    campaigns: tuple[Campaign, ...]


class StartForm(StartRequest, Sent):
    """A plan to start."""

    plan: SentFile = Field(alias="file", description="The plan, as it was written.")
    skip: SentList = Field([], description="A list of ids not to call.")


class PoolingQuery(Pooling, Sent):
    """The campaigns to measure."""


class CallsQuery(Sent):
    """The call list to give."""

    campaign: str = Field("", description="The campaign's name.")
    format: Literal["xlsx", "csv", "json"] = Field("xlsx", description="`json` gives its length.")


class CancelQuery(Sent):
    """The campaign to cancel."""

    campaign: str = Field("", description="The campaign's name.")
    no_calls_made: bool = Field(False, description="Confirms that no one on it has been called.")


@router.get("/campaigns", summary="List the campaigns", response_model=Campaigns)
async def get_campaigns(runtime: CurrentRuntime, workspace: CallersWorkspace) -> Response:
    campaigns = await runtime.limits.lookups.run(workspace.campaigns)
    return JsonReply(Campaigns(campaigns=campaigns), headers=PRIVATE)


@router.post("/campaigns", summary="Start a campaign", response_model=Started)
async def post_campaign(
    form: Annotated[StartForm, MULTIPART], workspace: WritersWorkspace, transfer: CurrentTransfer
) -> Response:
    """Takes a plan as its `file`, and does what `churn campaign start` does."""
    return JsonReply(await transfer.work(lambda: workspace.start(form)))


@router.get("/campaigns/result", summary="Measure the finished campaigns", response_model=Result)
async def get_result(
    query: Annotated[PoolingQuery, Query()], runtime: CurrentRuntime, workspace: CallersWorkspace
) -> Response:
    """Gives what `churn campaign result` gives, pooled unless a `campaign` is named."""
    request = ResultRequest(campaign=query.campaign, by=query.by or None)
    return JsonReply(await runtime.limits.batches.run(workspace.result, request), headers=PRIVATE)


@router.get(
    "/campaigns/calls",
    summary="Download a campaign's call list",
    responses={200: {"content": {MEDIA_TYPES["xlsx"]: {}, MEDIA_TYPES["csv"]: {}}}},
)
async def get_calls(
    query: Annotated[CallsQuery, Query()], workspace: CallersWorkspace, transfer: CurrentTransfer
) -> Response:
    """The list holds no control customer, and no one who has since opted out or left."""

    def work() -> Response:
        from churn.campaign.call_list import call_list, still_to_call

        with workspace.the_journal(Permission.READ) as opened:
            if query.format == "json":
                return JsonReply({"calls": len(still_to_call(opened.journal, query.campaign)[1])})
            load, reader = workspace.models.load_version, workspace.actor.name
            rows = call_list(opened.journal, query.campaign, load, reader)
        return transfer.download([rows], "calls", query.format)

    return await transfer.work(work)


@router.delete("/campaigns", summary="Cancel a campaign that was never called", status_code=204)
async def delete_campaign(
    query: Annotated[CancelQuery, Query()], runtime: CurrentRuntime, workspace: CallersWorkspace
) -> Response:
    await runtime.limits.lookups.run(
        lambda: workspace.cancel(query.campaign, no_calls_made=query.no_calls_made)
    )
    return Response(status_code=204)
