"""Routes for what has been learned about whom calls help."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from datetime import datetime

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from app.http.errors import HttpError
from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CurrentRuntime, WritersWorkspace
from app.routes.model import report_reply
from app.settings import revealed
from churn.errors import ChurnError, InputError, ModelError
from churn.models.effects import Effects, Kept
from churn.models.manifest import REPORT
from churn.models.store import Store
from churn.records.schema import Frozen

# Learning from a million assignments takes minutes. One that takes this long has hung.
_LONGEST_SECONDS = 1_800

router = APIRouter(prefix="/effects", tags=["Campaign"], responses=openapi.errors(404, 422, 503))


class Learned(Frozen):
    """Effects that were learned. `sentences` say whom calls help, and whom they harm."""

    name: str
    learned_at: datetime
    source: str
    sentences: tuple[str, ...]
    kept: tuple[Kept, ...]


class EffectsList(Frozen):
    """All the effects in the store, the newest first."""

    effects: tuple[Learned, ...]


@router.get("", summary="List what has been learned", response_model=EffectsList)
async def list_effects(runtime: CurrentRuntime) -> Response:
    return await runtime.limits.lookups.run(_listing, runtime.settings.finder.store)


@router.post("", summary="Learn from the finished campaigns", response_model=EffectsList)
async def learn_effects(runtime: CurrentRuntime, workspace: WritersWorkspace) -> Response:
    """As `churn campaign learn`. It needs the `train` extra, and a store that it may write."""
    journal = revealed(runtime.settings.journal)
    await runtime.limits.uploads.run(_learn, workspace.models.store, journal, workspace.actor.name)
    return await runtime.limits.lookups.run(_listing, runtime.settings.finder.store)


@router.get("/{name}/report", summary="Read the effects' report", response_class=HTMLResponse)
async def effects_report(name: str, runtime: CurrentRuntime) -> Response:
    try:
        effects = await runtime.limits.lookups.run(runtime.settings.finder.store.load_effects, name)
    except ModelError:
        raise HttpError(404, "the store has no such effects, or they are damaged") from None
    return report_reply((effects.folder / REPORT).read_bytes())


def _listing(store: Store) -> Response:
    learned = []
    for name in store.effects_names():
        with suppress(ModelError):
            learned.append(_described(store.load_effects(name)))
    return JsonReply(
        EffectsList(effects=sorted(learned, key=lambda one: one.learned_at, reverse=True))
    )


def _described(effects: Effects) -> Learned:
    manifest = effects.manifest
    return Learned(
        name=effects.name,
        learned_at=manifest.learned_at,
        source=manifest.source,
        sentences=manifest.sentences,
        kept=manifest.kept,
    )


def _learn(store: Store, journal: str | None, by: str) -> None:
    """Learns in a process of its own, so that the service loads no training library."""
    from training.learning import learn_from_campaigns

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            pool.submit(learn_from_campaigns, store.root, journal, by).result(_LONGEST_SECONDS)
        except TimeoutError:
            pool.kill_workers()
            raise
        except ChurnError as error:
            # This route has no parameters that could mend anything.
            [notice, *_] = error.messages
            advice = "" if notice.parameters else notice.advice
            raise InputError(notice.fact, advice, code=notice.code) from None
