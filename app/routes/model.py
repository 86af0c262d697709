"""Routes that describe the model in service and the store's other versions."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from app.http.errors import HttpError
from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CurrentRuntime
from churn.errors import ModelError
from churn.journal.in_use import AccuracyInUse
from churn.models.manifest import Backtest, CutOff, Period, Provenance, Record, read_manifest
from churn.models.store import Activation
from churn.records.schema import Field, Frozen
from churn.statistics.metrics import Metrics

router = APIRouter(tags=["Model"], responses=openapi.errors(401))


class ModelReply(Frozen):
    """The version in service. `example` is a synthetic record.

    `metrics` and `baselines` are for held-out customers. With a `backtest`, they are of a model
    that was fitted only on the `period`'s earlier cut-offs.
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


class Version(Frozen):
    """A version in the store, with its backtest's `cut_offs`. A damaged one has only its name."""

    model_version: str
    trained_at: datetime | None = None
    file: str | None = None
    period: Period | None = None
    metrics: Metrics | None = None
    cut_offs: tuple[CutOff, ...] = ()


class VersionList(Frozen):
    versions: tuple[Version, ...]
    activations: tuple[Activation, ...]
    in_use: AccuracyInUse | None = None


@router.get("/model", summary="Describe the model", response_model=ModelReply)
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


@router.get("/model/report", summary="Read the model's report", response_class=HTMLResponse)
async def model_report(runtime: CurrentRuntime) -> Response:
    return report_reply(runtime.served.model.report)


@router.get("/models", summary="List the versions", response_model=VersionList)
async def list_versions(runtime: CurrentRuntime) -> Response:
    """Gives the store's versions and activations and, with a journal, their accuracy in use."""
    served = runtime.served
    in_use = await served.writer.accuracy() if served.writer else None

    def work() -> Response:
        store = runtime.settings.finder.store_in_use
        folders = {served.model.version: served.model.folder}
        activations: tuple[Activation, ...] = ()
        with suppress(ModelError):
            if store:
                folders = {name: store.root / name for name in store.versions()} | folders
                activations = store.activations()
        versions = [_version(name, folder) for name, folder in folders.items()]
        return JsonReply(VersionList(versions=versions, activations=activations, in_use=in_use))

    return await runtime.limits.lookups.run(work)


@router.get(
    "/models/{version}/report",
    summary="Read a version's report",
    response_class=HTMLResponse,
    responses=openapi.errors(404),
)
async def version_report(version: str, runtime: CurrentRuntime) -> Response:
    try:
        model = await runtime.limits.lookups.run(runtime.settings.finder.load_version, version)
    except ModelError:
        raise HttpError(404, "the store has no such version, or it is damaged") from None
    return report_reply(model.report)


def report_reply(report: bytes) -> Response:
    policy = "default-src 'none'; style-src 'unsafe-inline'; sandbox allow-same-origin allow-modals"
    return HTMLResponse(report, headers={"Content-Security-Policy": policy})


def _version(name: str, folder: Path) -> Version:
    try:
        manifest = read_manifest(folder)
    except ModelError:
        return Version(model_version=name)
    return Version(
        model_version=name,
        trained_at=manifest.provenance.trained_at,
        file=manifest.provenance.file,
        period=manifest.period,
        metrics=manifest.metrics,
        cut_offs=manifest.cut_offs,
    )
