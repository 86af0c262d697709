from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CurrentRuntime
from churn.models.manifest import Backtest, Period, Provenance, Record
from churn.records.schema import Field, Frozen
from churn.statistics.metrics import Metrics

router = APIRouter(prefix="/model", tags=["Model"], responses=openapi.errors(401))


class ModelReply(Frozen):
    """`metrics` and `baselines` are for held-out customers. `example` is a synthetic record.

    With a `backtest`, they are of a model that was fitted only on the `period`'s earlier cut-offs.
    """

    model_version: str
    demo: bool
    recipe: str
    engine: str
    threshold: float
    horizon: str | None = None
    period: Period | None = None
    backtest: Backtest | None = None
    base_probability: float
    id_column: str
    id_aliases: tuple[str, ...]
    fields: tuple[Field, ...]
    example: Record
    metrics: Metrics
    baselines: dict[str, Metrics]
    provenance: Provenance


@router.get("", summary="Describe the model", response_model=ModelReply)
async def describe_model(runtime: CurrentRuntime) -> Response:
    """Gives the version in service, its fields and their rules, and how well it did held out."""
    model = runtime.served.model
    manifest = model.manifest
    reply = ModelReply(
        model_version=model.version,
        demo=model.is_demo,
        recipe=manifest.recipe,
        engine=model.engine_name,
        threshold=model.threshold,
        horizon=manifest.horizon,
        period=manifest.period,
        backtest=manifest.backtest,
        base_probability=model.explainer.base,
        id_column=model.id_name,
        id_aliases=model.schema.id_aliases,
        fields=model.schema.fields,
        example=manifest.example,
        metrics=manifest.metrics,
        baselines=manifest.baselines,
        provenance=manifest.provenance,
    )
    return JsonReply(reply)


@router.get("/report", summary="Read the model's report", response_class=HTMLResponse)
async def model_report(runtime: CurrentRuntime) -> Response:
    policy = "default-src 'none'; style-src 'unsafe-inline'; sandbox allow-same-origin allow-modals"
    return HTMLResponse(runtime.served.model.report, headers={"Content-Security-Policy": policy})
