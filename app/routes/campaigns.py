"""The campaigns that the journal remembers."""

from contextlib import ExitStack

from fastapi import APIRouter, Request, Response

from app.http.errors import HttpError
from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes import uploads
from app.routes.dependencies import PRIVATE, CurrentRuntime, Reader, UntilReplied, Writer
from app.routes.uploads import MEDIA_TYPES, SKIP_FIELDS, Upload, work_on_upload
from churn.campaign.result import Result
from churn.days import read_day
from churn.errors import InputError, ModelError
from churn.journal.replies import Campaign
from churn.records.schema import Frozen

_FORMATS = "xlsx", "csv", "json"

router = APIRouter(tags=["Campaign"], responses=openapi.errors(404, 413, 422, 503))


class Campaigns(Frozen):
    campaigns: tuple[Campaign, ...]


class Started(Frozen):
    name: str
    remarks: tuple[str, ...]


@router.get("/campaigns", summary="List the campaigns", response_model=Campaigns)
async def get_campaigns(runtime: CurrentRuntime, reader: Reader) -> Response:
    def work() -> Response:
        from churn.journal.campaigns import list_campaigns

        return JsonReply(Campaigns(campaigns=list_campaigns(reader.journal)), headers=PRIVATE)

    return await runtime.limits.lookups.run(work)


@router.post(
    "/campaigns",
    summary="Start a campaign",
    response_model=Started,
    openapi_extra=uploads.documented(
        name=uploads.TEXT,
        on=uploads.TEXT,
        horizon=uploads.TEXT,
        drop_barred=uploads.FLAG,
        unchecked=uploads.FLAG,
        **SKIP_FIELDS,
    ),
)
async def post_campaign(
    request: Request, runtime: CurrentRuntime, held: UntilReplied, writer: Writer
) -> Response:
    """Takes a plan as its `file`, and does what `churn campaign start` does."""

    def work(upload: Upload) -> Response:
        from churn.campaign.plan_file import read_plan
        from churn.campaign.start import Start, start_campaign

        with ExitStack() as stack:
            how = Start(
                name=upload.text("name"),
                on=read_day(upload.text("on"), "on"),
                horizon=upload.text("horizon"),
                skips=upload.skip_lists(stack),
                allow_unmatched_skip=upload.flag("allow_unmatched_skip"),
                drop_barred=upload.flag("drop_barred"),
                unchecked=upload.flag("unchecked"),
            )
            plan = read_plan(stack.enter_context(upload.sheets("file", "the plan")), "the plan")
            try:
                load = runtime.settings.load_version
                name, remarks = start_campaign(writer.journal, plan, load, how, writer.name)
            except ModelError:
                raise InputError("the store lacks the version that made this plan") from None
        return JsonReply(Started(name=name, remarks=remarks))

    return await work_on_upload(request, runtime, held, work)


@router.get(
    "/campaigns/result",
    summary="Measure the finished campaigns",
    response_model=Result,
    openapi_extra=openapi.query(campaign="Only this one.", by="A field to split by."),
)
async def get_result(request: Request, runtime: CurrentRuntime, reader: Reader) -> Response:
    """Gives what `churn campaign result` gives, pooled unless a `campaign` is named."""

    def work() -> Response:
        from churn.campaign.from_journal import measure_campaigns

        names, by = request.query_params.getlist("campaign"), request.query_params.get("by")
        found = measure_campaigns(reader.journal, names, by or None, reader.name)
        return JsonReply(found, headers=PRIVATE)

    return await runtime.limits.batches.run(work)


@router.get(
    "/campaigns/calls",
    summary="Download a campaign's call list",
    response_class=Response,
    responses={
        200: {"content": {MEDIA_TYPES.get(form, "application/json"): {} for form in _FORMATS}}
    },
    openapi_extra=openapi.query(campaign="Its name.", format=_FORMATS),
)
async def get_calls(
    request: Request, runtime: CurrentRuntime, held: UntilReplied, reader: Reader
) -> Response:
    """It holds no control, and no one who has since opted out or left. JSON gives its length."""

    def work(asked: Upload) -> Response:
        from churn.campaign.call_list import call_list, still_to_call

        form, name = asked.choice("format", _FORMATS), asked.text("campaign") or ""
        if form == "json":
            return JsonReply({"calls": len(still_to_call(reader.journal, name)[1])})
        rows = call_list(reader.journal, name, runtime.settings.load_version, reader.name)
        return asked.download([rows], "calls", form)

    return await work_on_upload(request, runtime, held, work)


@router.delete(
    "/campaigns",
    summary="Cancel a campaign that was never called",
    status_code=204,
    openapi_extra=openapi.query(campaign="Its name.", no_calls_made=("false", "true")),
)
async def delete_campaign(request: Request, runtime: CurrentRuntime, writer: Writer) -> Response:
    from churn.journal.campaigns import cancel

    if request.query_params.get("no_calls_made") != "true":
        raise HttpError(422, "only a campaign with `no_calls_made` may be cancelled")
    name = request.query_params.get("campaign", "")
    await runtime.limits.lookups.run(cancel, writer.journal, name, writer.name)
    return Response(status_code=204)
