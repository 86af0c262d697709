"""Routes for the journal's current customers: in sum, as a list, and against training."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from app.http.replies import PRIVATE, JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CallersWorkspace, CurrentRuntime
from app.routes.uploads import MEDIA_TYPES, CurrentTransfer, Sent, TransferRoute
from churn import InputError, Permission
from churn.campaign.views import SORTS, CustomerList, Overview
from churn.drift.counts import DriftMonitor
from churn.drift.detection import Drift
from churn.records.ids import LONGEST_ID

router = APIRouter(
    tags=["Journal"], responses=openapi.errors(404, 422, 503), route_class=TransferRoute
)


class ValueQuery(Sent):
    """What to take as a customer's value."""

    value: str | None = Field(None, description="The model's field to give as each one's value.")


class CustomersQuery(ValueQuery):
    """Which of the current customers to give."""

    search: str = Field("", description="Part of an id.")
    least: float = Field(0, ge=0, le=1, description="The least probability.")
    sort: Literal[*SORTS] = Field(SORTS[0], description="A minus sign sorts downwards.")  # type: ignore[valid-type]
    offset: int = Field(0, ge=0, le=99_999_999, description="How many to pass over.")
    limit: int = Field(50, ge=0, le=1_000, description="How many to give.")
    format: Literal["json", "xlsx", "csv"] = Field("json", description="A file has all that match.")
    matching: int | None = Field(None, description="Refuse to export any other number of them.")


@router.get("/overview", summary="Sum up the current customers", response_model=Overview)
async def get_overview(
    query: Annotated[ValueQuery, Query()], runtime: CurrentRuntime, workspace: CallersWorkspace
) -> Response:
    """Gives how many are at risk and their value, the trend, and the unfinished campaigns."""

    def work() -> Overview:
        from churn.campaign.portfolio import overview

        with workspace.the_journal(Permission.READ) as opened:
            return overview(opened.latest, query.value, workspace.actor.name)

    return JsonReply(await runtime.limits.batches.run(work), headers=PRIVATE)


@router.get(
    "/customers",
    summary="List the current customers",
    response_model=CustomerList,
    responses={200: {"content": {MEDIA_TYPES["xlsx"]: {}, MEDIA_TYPES["csv"]: {}}}},
)
async def list_customers(
    query: Annotated[CustomersQuery, Query()],
    workspace: CallersWorkspace,
    transfer: CurrentTransfer,
) -> Response:
    """Gives a page of the latest scores or, as a file, all that match."""

    def work() -> Response:
        from churn.campaign.portfolio import Selection, export_of, page_of

        chosen = Selection(query.value or None, query.search[:LONGEST_ID], query.least, query.sort)
        with workspace.the_journal(Permission.READ) as opened:
            if query.format == "json":
                page = page_of(
                    opened.latest, chosen, query.offset, query.limit, workspace.actor.name
                )
                return JsonReply(page, headers=PRIVATE)
            rows = export_of(opened.latest, chosen, workspace.actor.name)
        if query.matching not in (None, len(rows)):
            fact = f"the list has changed, and now has {len(rows):,}"
            raise InputError(fact, "export it again", code="list_changed")
        return transfer.download([rows], "customers", query.format)

    return await transfer.work(work)


@router.get(
    "/drift/journal", summary="Compare the latest scores with training", response_model=Drift
)
async def journal_drift(runtime: CurrentRuntime, workspace: CallersWorkspace) -> Response:
    """Judges a sample of customers, each as this version last scored them since the full run."""

    def work() -> Drift:
        from churn.journal.latest import sample_of

        monitor = DriftMonitor(model := workspace.load_model())
        with workspace.the_journal(Permission.READ) as opened:
            if sample := sample_of(opened.journal, model):
                monitor.add(sample)
        return monitor.drift()

    return JsonReply(await runtime.limits.batches.run(work))
