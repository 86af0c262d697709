"""Routes that score an uploaded table, or judge the model on one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import quote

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
    SentTable,
    TransferRoute,
)
from app.serving.workspace import ServedWorkspace
from churn import EvaluateRequest, ScoreRequest
from churn.scoring.entry import Observer
from churn.scoring.summary import Risk, ScoreSummary
from churn.workspace.results import ScoreReport

if TYPE_CHECKING:
    from churn.formats.writers import Frames

# Proxies refuse long headers.
_LONGEST_REMARKS = 400

router = APIRouter(tags=["Score"], responses=openapi.errors(), route_class=TransferRoute)


class SummaryForm(ScoreRequest, Sent):
    """A table to sum up."""

    table: SentTable
    what_if: bool = Field(False, description=openapi.ABOUT_WHAT_IF)


class ScoreForm(SummaryForm):
    """A table to score."""

    format: Literal["csv", "jsonl", "parquet", "xlsx"] = Field(
        "csv", description="The reply's form."
    )
    model_version: EarlierVersion = None


class EvaluateForm(EvaluateRequest, Sent):
    """A table of customers, with who left."""

    table: SentTable


@router.post(
    "/predict/file",
    summary="Score a table",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}},
)
async def predict_file(
    form: Annotated[ScoreForm, MULTIPART], workspace: CallersWorkspace, transfer: CurrentTransfer
) -> Response:
    """Takes a table in any form, and gives what `churn score` writes: CSV by default."""
    workspace.model_version, downloads = form.model_version, []

    def write(frames: Frames) -> None:
        downloads.append(transfer.download(frames, "scores", form.format))

    report = await transfer.work(lambda: _score(workspace, form, write, [workspace.served.observe]))
    downloads[0].headers.update(_headers(report))
    return downloads[0]


@router.post("/predict/summary", summary="Sum up a table's scores", response_model=ScoreSummary)
async def predict_summary(
    form: Annotated[SummaryForm, MULTIPART], workspace: CallersWorkspace, transfer: CurrentTransfer
) -> Response:
    """Gives the counts, the spread of scores, the riskiest customers and the first refused rows."""

    def summarize() -> ScoreSummary:
        from churn.scoring.tables import ScoreDigest

        digest = ScoreDigest()
        report = _score(workspace, form, digest.read, [])
        return ScoreSummary(
            model_version=report.model.version,
            threshold=report.model.threshold,
            has_ids=report.has_ids,
            scored=report.scored,
            warned=report.warned,
            refused=report.refused,
            flagged=digest.flagged,
            histogram=digest.histogram.tolist(),
            riskiest=[Risk(**row) for row in digest.riskiest.to_dicts()],
            refusals=digest.refusals,
            remarks=[notice.message for notice in report.notices],
            notices=report.notices,
        )

    return JsonReply(await transfer.work(summarize))


@router.post("/evaluate", summary="Judge the model on a later table")
async def evaluate_file(
    form: Annotated[EvaluateForm, MULTIPART], workspace: CallersWorkspace, transfer: CurrentTransfer
) -> Response:
    """Gives what `churn evaluate FILE --json` prints. With a journal, it needs a read key."""
    return JsonReply(await transfer.work(lambda: workspace.evaluate(form)), headers=PRIVATE)


def _score(
    workspace: ServedWorkspace,
    form: SummaryForm,
    write: Callable[[Frames], None],
    observers: list[Observer],
) -> ScoreReport:
    """Scores the table, and counts and records only the served model's scores of real customers."""
    if form.what_if or not workspace.uses_served_model:
        return workspace.score_to(form.model_copy(update={"record": False}), write)
    return workspace.score_to(form, write, observers)


def _headers(report: ScoreReport) -> dict[str, str]:
    remarks = "; ".join(notice.fact for notice in report.notices)
    headers = {
        "X-Rows-Scored": str(report.scored),
        "X-Rows-Warned": str(report.warned),
        "X-Rows-Refused": str(report.refused),
        "X-Model-Version": quote(report.model.version),
        "X-Encoding": report.encoding,
        "X-Remarks": quote(remarks[:_LONGEST_REMARKS], safe=" ,;:'"),
        "X-Notices": ", ".join(notice.code for notice in report.notices),
        "X-Recorded": report.recorded.fact if report.recorded else None,
    }
    return {name: value for name, value in headers.items() if value}
