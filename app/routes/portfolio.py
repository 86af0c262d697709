from fastapi import APIRouter, Request, Response

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import PRIVATE, CurrentRuntime, Reader, UntilReplied, count_in
from app.routes.uploads import MEDIA_TYPES, Upload, work_on_upload
from churn.campaign.views import SORTS, CustomerList, Overview
from churn.drift.counts import DriftMonitor
from churn.drift.detection import Drift
from churn.errors import InputError

_FORMATS = "json", "xlsx", "csv"
_LONGEST_PAGE = 1_000
_VALUE = "The model's field to give as each customer's value."

router = APIRouter(tags=["Journal"], responses=openapi.errors(404, 422, 503))


@router.get(
    "/overview",
    summary="Sum up the current customers",
    response_model=Overview,
    openapi_extra=openapi.query(value=_VALUE),
)
async def get_overview(request: Request, runtime: CurrentRuntime, reader: Reader) -> Response:
    """Gives how many are at risk and their value, the trend, and the unfinished campaigns."""

    def work() -> Response:
        from churn.campaign.portfolio import overview

        found = overview(reader.writer.latest, request.query_params.get("value"), reader.name)
        return JsonReply(found, headers=PRIVATE)

    return await runtime.limits.batches.run(work)


@router.get(
    "/customers",
    summary="List the current customers",
    response_model=CustomerList,
    responses={200: {"content": {MEDIA_TYPES["xlsx"]: {}, MEDIA_TYPES["csv"]: {}}}},
    openapi_extra=openapi.query(
        search="Part of an id.",
        least="The least probability, from 0 to 1.",
        sort=SORTS,
        value=_VALUE,
        offset="How many to pass over.",
        limit=f"How many to give: 50, and up to {_LONGEST_PAGE:,}.",
        format=_FORMATS,
        matching="Refuse to export any other number of customers.",
    ),
)
async def list_customers(
    request: Request, runtime: CurrentRuntime, held: UntilReplied, reader: Reader
) -> Response:
    """Gives a page of the latest scores or, as a file, all that match."""
    offset = count_in(request.query_params, "offset", 0, 99_999_999)
    limit = count_in(request.query_params, "limit", 50, _LONGEST_PAGE)

    def work(asked: Upload) -> Response:
        from churn.campaign.portfolio import Selection, export_of, page_of

        if not 0 <= (least := asked.number("least", "0")) <= 1:
            raise InputError(advice="{least} is a probability, from 0 to 1")
        search, latest = asked.text("search") or "", reader.writer.latest
        chosen = Selection(asked.text("value"), search[:256], least, asked.choice("sort", SORTS))
        if (form := asked.choice("format", _FORMATS)) == "json":
            return JsonReply(page_of(latest, chosen, offset, limit, reader.name), headers=PRIVATE)
        rows = export_of(latest, chosen, reader.name)
        if asked.whole("matching", len(rows)) != len(rows):
            raise InputError(f"the list has changed, and now has {len(rows):,}; export it again")
        return asked.download([rows], "customers", form)

    return await work_on_upload(request, runtime, held, work)


@router.get(
    "/drift/journal", summary="Compare the latest scores with training", response_model=Drift
)
async def journal_drift(runtime: CurrentRuntime, reader: Reader) -> Response:
    """Judges a sample of customers, each as this version last scored them since the full run."""

    def work() -> Response:
        from churn.journal.latest import sample_of

        monitor = DriftMonitor(model := runtime.served.model)
        if sample := sample_of(reader.journal, model):
            monitor.add(sample)
        return JsonReply(monitor.drift())

    return await runtime.limits.batches.run(work)
