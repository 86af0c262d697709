"""What the bank tells the journal of its customers: who has left, and who has opted out."""

from typing import Any, get_args

from fastapi import APIRouter, Request, Response

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes import uploads
from app.routes.customers import ID_PARAMETER
from app.routes.dependencies import CurrentRuntime, UntilReplied, Writer
from app.routes.uploads import TEXT, Upload, work_on_upload
from churn.days import read_day
from churn.history.definition import Order
from churn.records.schema import Frozen

_ABSENCES = "", "left", "unknown"
_ORDERS = "", *get_args(Order)

router = APIRouter(tags=["Journal"], responses=openapi.errors(404, 413, 422, 503))


class Recorded(Frozen):
    remarks: tuple[str, ...]


@router.post(
    "/outcomes",
    summary="Record who has left",
    response_model=Recorded,
    openapi_extra=uploads.documented(
        **dict.fromkeys(("as_of", "since", "absent_means", "target", "positive", "dates"), TEXT)
    ),
)
async def post_outcomes(
    request: Request, runtime: CurrentRuntime, held: UntilReplied, writer: Writer
) -> Response:
    """Does what `churn journal outcomes` does with a table."""

    def work(upload: Upload) -> Response:
        from churn.journal.outcomes import add_outcomes
        from churn.journal.versions import id_names
        from churn.outcomes.departures import of_table

        absent: Any = upload.choice("absent_means", _ABSENCES) or None
        order: Any = upload.choice("dates", _ORDERS) or None
        with upload.table() as table:
            found = of_table(
                table,
                upload.text("id"),
                id_names(writer.journal),
                target=upload.text("target"),
                positive=upload.text("positive"),
                order=order,
                since=read_day(upload.text("since"), "since"),
                as_of=read_day(upload.text("as_of"), "as_of"),
            )
        remarks = add_outcomes(writer.journal, found, absent, writer.name)
        return JsonReply(Recorded(remarks=tuple(map(str, remarks))))

    return await work_on_upload(request, runtime, held, work)


@router.post(
    "/opt-outs",
    summary="Record who must not be called",
    response_model=Recorded,
    openapi_extra=uploads.documented(every_row=uploads.FLAG),
)
async def post_opt_outs(
    request: Request, runtime: CurrentRuntime, held: UntilReplied, writer: Writer
) -> Response:
    """Takes any list of ids, as `churn journal opt-outs` does."""

    def work(upload: Upload) -> Response:
        from churn.campaign.opt_outs import opt_out_list

        with upload.sheets("file", "the file") as sheets:
            remarks = opt_out_list(
                writer.journal,
                sheets,
                upload.text("id"),
                writer.name,
                every_row=upload.flag("every_row"),
            )
        return JsonReply(Recorded(remarks=tuple(map(str, remarks))))

    return await work_on_upload(request, runtime, held, work)


@router.put(
    "/opt-outs/{id:path}",
    summary="Record that one customer must not be called",
    response_model=Recorded,
    openapi_extra={"parameters": [ID_PARAMETER]},
)
async def put_opt_out(request: Request, runtime: CurrentRuntime, writer: Writer) -> Response:
    def work() -> Response:
        from churn.campaign.opt_outs import opt_out
        from churn.journal.lookup import asked_id

        customer = asked_id(request.path_params["id"])
        return JsonReply(
            Recorded(remarks=tuple(map(str, opt_out(writer.journal, [customer], writer.name))))
        )

    return await runtime.limits.lookups.run(work)


@router.delete(
    "/opt-outs/{id:path}",
    summary="Take an opt-out back",
    status_code=204,
    openapi_extra={"parameters": [ID_PARAMETER]},
)
async def delete_opt_out(request: Request, runtime: CurrentRuntime, writer: Writer) -> Response:
    def work() -> Response:
        from churn.campaign.opt_outs import opt_in
        from churn.journal.lookup import asked_id

        opt_in(writer.journal, asked_id(request.path_params["id"]), writer.name)
        return Response(status_code=204)

    return await runtime.limits.lookups.run(work)
