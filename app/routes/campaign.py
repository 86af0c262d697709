"""One campaign, from files: its plan and its result. Neither needs a journal."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes import uploads
from app.routes.dependencies import CurrentRuntime, UntilReplied, admit
from app.routes.files import MOST_EXPLAINED
from app.routes.uploads import FLAG, MEDIA_TYPES, SKIP_FIELDS, TEXT, Upload, work_on_upload
from app.serving.runtime import Runtime
from churn.campaign.result import Result
from churn.campaign.selection import Terms
from churn.campaign.summary import PlanSummary
from churn.errors import InputError, ModelError, TooLargeError
from churn.models.effects import Effects
from churn.phrases import listed

if TYPE_CHECKING:
    from churn.campaign.plan import Plan

# A plan ranks its customers against each other, so it holds them all in memory.
_MOST_CELLS = 20_000_000
_FORMATS = "xlsx", "csv", "json"
_PARTS = "plan", "calls", "refused"
_SOURCES = "file", "journal"

router = APIRouter(tags=["Campaign"], responses=openapi.errors())


def _number(example: float) -> dict[str, object]:
    return {"type": "number", "example": example}


def _choice(choices: tuple[str, ...]) -> dict[str, object]:
    return {"type": "string", "enum": choices, "default": choices[0]}


@router.post(
    "/campaign/plan",
    summary="Choose whom to call",
    response_model=PlanSummary,
    responses={200: {"content": {MEDIA_TYPES["xlsx"]: {}, MEDIA_TYPES["csv"]: {}}}}
    | openapi.errors(404),
    openapi_extra=uploads.documented(
        "budget",
        "cost",
        "value",
        budget=_number(1000),
        cost=_number(10),
        value=TEXT | {"example": "500"},
        save_rate=_number(0.3),
        effects=TEXT,
        explore=_number(0),
        control=_number(0.1),
        seed={"type": "integer", "default": 0},
        **SKIP_FIELDS,
        target=TEXT,
        positive=TEXT,
        as_of=TEXT,
        ignore_drift=FLAG,
        reasons={"type": "integer", "default": 3},
        format=_choice(_FORMATS),
        part=_choice(_PARTS),
        source=_choice(_SOURCES),
        model_version=TEXT | {"description": uploads.EARLIER_VERSION},
        plan_id=TEXT | {"description": "Refuse unless the plan is the one that had this id."},
    ),
)
async def plan_campaign(request: Request, runtime: CurrentRuntime, held: UntilReplied) -> Response:
    """Gives the plan that `churn campaign plan` writes or, with `format=json`, its summary.

    With a key of the journal, `source=journal` plans for the current customers, and needs no file.
    """

    def work(upload: Upload) -> Response:
        form, part = upload.choice("format", _FORMATS), upload.choice("part", _PARTS)
        reasons, plan = upload.whole("reasons", 3), _plan(request, runtime, upload)
        if upload.text("plan_id") not in (None, plan.summary.plan_id):
            raise InputError("the customers have changed since that plan was made; plan again")
        if form == "json":
            return JsonReply(plan.summary)
        if part == "refused":
            return upload.download([plan.refused], "refused", form)
        if len(plan.chosen) > MOST_EXPLAINED:
            raise TooLargeError(f"an uploaded plan holds up to {MOST_EXPLAINED:,} customers")
        return upload.download(
            [(plan.rows if part == "plan" else plan.call_list)(reasons)], part, form
        )

    return await work_on_upload(request, runtime, held, work)


@router.post(
    "/campaign/result",
    summary="Measure a campaign from its files",
    response_model=Result,
    openapi_extra=uploads.documented(
        "plan", plan=uploads.FILE, target=TEXT, positive=TEXT, absent_means=TEXT, by=TEXT
    ),
)
async def campaign_result(
    request: Request, runtime: CurrentRuntime, held: UntilReplied
) -> Response:
    """Takes the `plan`, and as its `file` a later table of who left."""

    def work(upload: Upload) -> Response:
        from churn.campaign.from_files import measure_campaign
        from churn.campaign.plan_file import read_plan

        with upload.sheets("plan", "the plan") as sheets, upload.table() as later:
            found = measure_campaign(
                read_plan(sheets, "the plan"),
                later,
                id_column=upload.text("id"),
                target=upload.text("target"),
                positive=upload.text("positive"),
                absent_means_left=upload.choice("absent_means", ("", "left")) == "left",
                by=upload.text("by"),
            )
        remarks = *found.remarks, *(remark.fact for remark in later.notices)
        return JsonReply(found.model_copy(update={"remarks": remarks}))

    return await work_on_upload(request, runtime, held, work)


def _plan(request: Request, runtime: Runtime, upload: Upload) -> Plan:
    from churn.campaign.plan import make_plan

    terms, served = _terms(upload), runtime.served
    model = runtime.version(upload.text("model_version"), served.model)
    with ExitStack() as stack:
        if upload.choice("source", _SOURCES) == "journal":
            reader = admit(request)
            from churn.campaign.portfolio import customers_to_plan_for

            as_of, table = customers_to_plan_for(reader.writer.latest, reader.name)
        else:
            as_of, table = upload.text("as_of"), stack.enter_context(upload.table())
            table.refuse_rows_past(_MOST_CELLS // max(len(model.schema.fields), 20), "plan for")
        return make_plan(
            model,
            table,
            terms,
            upload.skip_lists(stack),
            effects=_effects(runtime, upload.text("effects")),
            id_column=upload.text("id"),
            target=upload.text("target"),
            positive=upload.text("positive"),
            as_of=as_of,
            ignore_drift=upload.flag("ignore_drift"),
            allow_unmatched_skip=upload.flag("allow_unmatched_skip"),
            journal=served.writer.journal if served.writer else None,
        )


def _effects(runtime: Runtime, name: str | None) -> Effects | None:
    try:
        return runtime.settings.load_effects(name)
    except ModelError:
        known = listed(runtime.settings.store_or_usual.effects_names()) or "none"
        fact = f"these effects are missing or damaged; the store has {known}"
        raise InputError(fact, "check {effects}") from None


def _terms(upload: Upload) -> Terms:
    return Terms(
        budget=upload.number("budget"),
        cost=upload.number("cost"),
        value=Terms.amount_or_column(upload.fields.get("value", "")),
        save_rate=upload.number("save_rate") if upload.text("save_rate") else None,
        explore=upload.number("explore", "0"),
        control=upload.number("control", "0.1"),
        seed=upload.whole("seed", 0),
    )
