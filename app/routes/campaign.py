from contextlib import ExitStack

from fastapi import APIRouter, Request, Response

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes import uploads
from app.routes.dependencies import CurrentRuntime, UntilReplied
from app.routes.files import MOST_EXPLAINED
from app.routes.uploads import MEDIA_TYPES, Upload, work_on_upload
from churn.campaign.selection import Terms
from churn.campaign.summary import PlanSummary
from churn.errors import InputError, ModelError, TooLargeError
from churn.phrases import listed

# A plan ranks its customers against each other, so it holds them all in memory.
_MOST_CELLS = 20_000_000
_FORMATS = ("xlsx", "csv", "json")
_NUMBER = {"type": "number"}

router = APIRouter(tags=["Campaign"], responses=openapi.errors())


@router.post(
    "/campaign/plan",
    summary="Choose whom to call",
    response_model=PlanSummary,
    responses={200: {"content": {MEDIA_TYPES["xlsx"]: {}, MEDIA_TYPES["csv"]: {}}}},
    openapi_extra=uploads.documented(
        required={
            "budget": _NUMBER,
            "cost": _NUMBER,
            "value": {"type": "string"},
        },
        optional={
            "save_rate": _NUMBER,
            "effects": {"type": "string"},
            "explore": _NUMBER | {"default": 0},
            "control": _NUMBER | {"default": 0.1},
            "seed": {"type": "integer", "default": 0},
            "skip": {"type": "string", "format": "binary"},
            "skip_encoding": {"type": "string"},
            "allow_unmatched_skip": {"type": "boolean", "default": False},
            "target": {"type": "string"},
            "positive": {"type": "string"},
            "ignore_drift": {"type": "boolean", "default": False},
            "format": {"type": "string", "enum": _FORMATS, "default": _FORMATS[0]},
        },
    ),
)
async def plan_campaign(request: Request, runtime: CurrentRuntime, held: UntilReplied) -> Response:
    """Gives the plan that `churn campaign plan` writes or, with `format=json`, its summary."""

    def work(upload: Upload) -> Response:
        from churn.campaign.plan import make_plan

        form, terms, served = upload.choice("format", _FORMATS), _terms(upload), runtime.served
        model = served.model
        try:
            effects = runtime.settings.load_effects(upload.text("effects"))
        except ModelError:
            known = listed(runtime.settings.effects_store.effects_names()) or "none"
            fact = f"these effects are missing or damaged; the store has {known}"
            raise InputError(fact, "check {effects}") from None
        with ExitStack() as stack:
            table = stack.enter_context(upload.table())
            skips = [stack.enter_context(upload.skip_list())] if "skip" in upload.files else []
            table.refuse_rows_past(_MOST_CELLS // max(len(model.schema.fields), 20), "plan for")
            plan = make_plan(
                model,
                table,
                terms,
                skips,
                effects=effects,
                id_column=upload.text("id"),
                target=upload.text("target"),
                positive=upload.text("positive"),
                ignore_drift=upload.flag("ignore_drift"),
                allow_unmatched_skip=upload.flag("allow_unmatched_skip"),
                journal=served.writer.journal if served.writer else None,
            )
        if form == "json":
            return JsonReply(plan.summary)
        if len(plan.chosen) > MOST_EXPLAINED:
            raise TooLargeError(f"an uploaded plan holds up to {MOST_EXPLAINED:,} customers")
        return upload.download([plan.rows()], "plan", form)

    return await work_on_upload(request, runtime, held, work)


def _terms(upload: Upload) -> Terms:
    value, seed = upload.fields.get("value", ""), upload.number("seed", "0")
    if not seed.is_integer():
        raise InputError(advice="{seed} must be a whole number")
    return Terms(
        budget=upload.number("budget"),
        cost=upload.number("cost"),
        value=Terms.amount_or_column(value),
        save_rate=upload.number("save_rate") if upload.text("save_rate") else None,
        explore=upload.number("explore", "0"),
        control=upload.number("control", "0.1"),
        seed=int(seed),
    )
