"""What routes ask FastAPI for. Each is async, or FastAPI would run it on a thread."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Depends, Request
from starlette.convertors import PathConvertor, register_url_convertor

from app.serving.batcher import Ask
from app.serving.runtime import Runtime
from app.serving.workspace import ServedWorkspace
from churn import InputError, Permission
from churn.models.reasons import MOST_REASONS
from churn.records.spelling import FLAG_WORDS, fold_key

_COUNTS_OF_REASONS = {str(count): count for count in range(MOST_REASONS + 1)}


class _AnyText(PathConvertor):
    """The rest of a path, as a customer's id. It may hold a slash or a newline."""

    regex = "(?s:.+)"


register_url_convertor("customer_id", _AnyText())


def ask_of(query: Mapping[str, str]) -> Ask:
    """The query of a JSON scoring route. The fast protocol reads it too, with no FastAPI."""
    reasons = _COUNTS_OF_REASONS.get(query.get("reasons", "0").lstrip("0") or "0")
    if reasons is None:
        raise InputError(advice=f"{{reasons}} must be a whole number from 0 to {MOST_REASONS}")
    return Ask(reasons, not is_what_if(query))


def names_what_if(name: str) -> bool:
    """Any spelling counts, since a missed `what_if` would record a made-up customer."""
    return fold_key(name).replace("-", "") == "whatif"


def is_what_if(fields: Mapping[str, object]) -> bool:
    asked = next((value for name, value in fields.items() if names_what_if(name)), None)
    if (meaning := FLAG_WORDS.get(str(asked or "false").casefold())) is None:
        raise InputError(advice="{what_if} must be true or false")
    return bool(meaning)


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _workspace(request: Request) -> ServedWorkspace:
    runtime: Runtime = request.app.state.runtime
    return ServedWorkspace(runtime, runtime.access.actor(dict(request.headers.raw)))


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
CallersWorkspace = Annotated[ServedWorkspace, Depends(_workspace)]


async def _writers_workspace(workspace: CallersWorkspace) -> ServedWorkspace:
    """Refuses a caller who may not write before their form is judged, and any work is queued."""
    with workspace.the_journal(Permission.WRITE):
        return workspace


WritersWorkspace = Annotated[ServedWorkspace, Depends(_writers_workspace)]
