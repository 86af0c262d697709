import json
import os
import subprocess
import sys
from contextlib import suppress
from datetime import datetime

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from app.http.errors import HttpError
from app.http.replies import JsonReply
from app.openapi import document as openapi
from app.routes.dependencies import CurrentRuntime, Writer
from app.routes.model import report_reply
from app.settings import Settings, revealed
from churn.errors import InputError, ModelError, Notice
from churn.models.effects import Effects, Kept
from churn.models.manifest import REPORT
from churn.records.schema import Frozen

_LONGEST_SECONDS = 1_800
_LEARN = """
import json, os, churn, training
try:
    training.learn(models=os.environ["CHURN_MODELS"])
except churn.ChurnError as error:
    print(json.dumps([(one.fact, one.advice) for one in error.messages]))
"""

router = APIRouter(prefix="/effects", tags=["Campaign"], responses=openapi.errors(404, 422, 503))


class Learned(Frozen):
    """`sentences` say what was learned, and whom calls help and harm."""

    name: str
    learned_at: datetime
    source: str
    sentences: tuple[str, ...]
    kept: tuple[Kept, ...]


class EffectsList(Frozen):
    """The newest first."""

    effects: tuple[Learned, ...]


@router.get("", summary="List what has been learned", response_model=EffectsList)
async def list_effects(runtime: CurrentRuntime) -> Response:
    return await runtime.limits.lookups.run(_listing, runtime.settings)


@router.post("", summary="Learn from the finished campaigns", response_model=EffectsList)
async def learn_effects(runtime: CurrentRuntime, writer: Writer) -> Response:
    """As `churn campaign learn`. It needs the `train` extra, and a store that it may write."""
    await runtime.limits.uploads.run(_learn, runtime.settings)
    return await runtime.limits.lookups.run(_listing, runtime.settings)


@router.get("/{name}/report", summary="Read the effects' report", response_class=HTMLResponse)
async def effects_report(name: str, runtime: CurrentRuntime) -> Response:
    try:
        effects = await runtime.limits.lookups.run(
            runtime.settings.store_or_usual.load_effects, name
        )
    except ModelError:
        raise HttpError(404, "the store has no such effects, or they are damaged") from None
    return report_reply((effects.folder / REPORT).read_bytes())


def _listing(settings: Settings) -> Response:
    store, found = settings.store_or_usual, []
    for name in store.effects_names():
        with suppress(ModelError):
            found.append(_described(store.load_effects(name)))
    return JsonReply(EffectsList(effects=sorted(found, key=lambda one: one.learned_at)[::-1]))


def _described(effects: Effects) -> Learned:
    found = effects.manifest
    return Learned(
        name=effects.name,
        learned_at=found.learned_at,
        source=found.source,
        sentences=found.sentences,
        kept=found.kept,
    )


def _learn(settings: Settings) -> None:
    """In a process of its own, so that the service loads no training library."""
    variables = {
        "CHURN_MODELS": str(settings.store_or_usual.root),
        "CHURN_JOURNAL": revealed(settings.journal) or "",
    }
    done = subprocess.run(
        [sys.executable, "-P", "-c", _LEARN],
        env=os.environ | variables,
        capture_output=True,
        timeout=_LONGEST_SECONDS,
        check=True,
    )
    for fact, advice in json.loads(done.stdout or b"[]"):
        # This route has no parameters that could mend anything.
        raise InputError(fact, "" if Notice("uncoded", fact, advice).parameters else advice)
