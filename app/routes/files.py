from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes import uploads
from app.routes.dependencies import CurrentRuntime, Reasons, UntilReplied, is_what_if
from app.routes.uploads import MEDIA_TYPES, Upload, work_on_upload
from app.serving.monitored_model import MonitoredModel
from churn.errors import Notice
from churn.models.version import ModelVersion
from churn.scoring.entry import Observer
from churn.scoring.summary import ScoreSummary

if TYPE_CHECKING:
    from churn.formats.writers import Frames
    from churn.tables.table import Table

MOST_EXPLAINED = 100_000
_LONGEST_REMARKS = 400

router = APIRouter(tags=["Score"], responses=openapi.errors())

_FORMAT = {"name": "format", "in": "query", "schema": {"type": "string", "enum": [*MEDIA_TYPES]}}
[_VERSION] = openapi.query(model_version=uploads.EARLIER_VERSION)["parameters"]
_UPLOAD = uploads.documented()
_UPLOAD["parameters"].append(openapi.WHAT_IF)


@router.post(
    "/predict/file",
    summary="Score a table",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}},
    openapi_extra=_UPLOAD
    | {"parameters": [openapi.REASONS, _FORMAT, _VERSION, *_UPLOAD["parameters"]]},
)
async def predict_file(
    request: Request, runtime: CurrentRuntime, held: UntilReplied, reasons: Reasons
) -> Response:
    """Takes a table in any form, and gives what `churn score` writes: CSV by default."""

    def work(upload: Upload) -> Response:
        from churn.scoring.tables import Totals

        form, served = upload.choice("format", (*MEDIA_TYPES,)), runtime.served
        model = runtime.version(upload.text("model_version"), served.model)
        totals, recorded = Totals(), list[Notice]()
        with upload.table() as table:
            if reasons:
                table.refuse_rows_past(MOST_EXPLAINED, "give reasons for")
            frames = _scored(
                request, served, model, upload, table, reasons, [served.observe], recorded.append
            )
            response = upload.download(totals.counting(frames), "scores", form)
        response.headers.update(
            {f"X-Rows-{name.title()}": str(n) for name, n in vars(totals).items()}
        )
        response.headers["X-Model-Version"] = quote(model.version)
        if table.encoding:
            response.headers["X-Encoding"] = table.encoding
        if remarks := "; ".join(remark.fact for remark in table.notices):
            response.headers["X-Remarks"] = quote(remarks[:_LONGEST_REMARKS], safe=" ,;:'")
        # What was there already, or has been erased, is not for a key that may only score.
        if recorded and runtime.access.holder(dict(request.headers.raw)):
            response.headers["X-Recorded"] = recorded[0].fact
        return response

    return await work_on_upload(request, runtime, held, work)


@router.post(
    "/predict/summary",
    summary="Sum up a table's scores",
    response_model=ScoreSummary,
    openapi_extra=_UPLOAD,
)
async def predict_summary(
    request: Request, runtime: CurrentRuntime, held: UntilReplied
) -> Response:
    """Gives the counts, the spread of scores, the riskiest customers and the first refused rows."""

    def work(upload: Upload) -> Response:
        from churn.scoring.tables import summarize_table

        served = runtime.served
        with upload.table() as table:
            frames = _scored(request, served, served.model, upload, table, 0, [])
            return JsonReply(summarize_table(served.model, table, frames, upload.text("id")))

    return await work_on_upload(request, runtime, held, work)


def _scored(
    request: Request,
    served: MonitoredModel,
    model: ModelVersion,
    upload: Upload,
    table: Table,
    reasons: int,
    observers: Sequence[Observer],
    tell: Callable[[Notice], None] = lambda remark: None,
) -> Frames:
    from churn.scoring.tables import score_table

    score = partial(score_table, model, table, reasons, id_column=upload.text("id"))
    if is_what_if(upload.fields) or model is not served.model:
        return score([])
    if not served.writer:
        return score(observers)
    from churn.journal.table_recording import Recording

    served.writer.refuse_if_faulty()
    who = request.app.state.runtime.access.name_of(dict(request.headers.raw))
    recording = Recording(served.writer.journal, served.model, who, tell, names_journal=False)
    return recording.of(table, upload.text("id"), None, score, observers)
