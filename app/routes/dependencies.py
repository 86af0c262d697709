"""What routes ask FastAPI for. Each is async, or FastAPI would run it on a thread."""

from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack
from typing import Annotated

from fastapi import Depends, Request

from app.serving.runtime import Runtime
from churn.errors import InputError
from churn.models.reasons import MOST_REASONS
from churn.records.spelling import FLAG_WORDS, fold_key


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _reasons(request: Request) -> int:
    return count_in(request, "reasons", 0, MOST_REASONS)


def count_in(request: Request, parameter: str, default: int, most: int) -> int:
    asked = request.query_params.get(parameter, str(default))
    if not (asked.isascii() and asked.isdigit() and len(asked) < 9 and int(asked) <= most):
        raise InputError(advice=f"{{{parameter}}} must be a whole number from 0 to {most}")
    return int(asked)


def is_what_if(fields: Mapping[str, str]) -> bool:
    """In any spelling, since one that went unseen would record a made-up customer."""
    asked = next((value for key, value in fields.items() if fold_key(key) == "whatif"), None)
    if (meaning := FLAG_WORDS.get((asked or "false").casefold())) is None:
        raise InputError(advice="{what_if} must be true or false")
    return bool(meaning)


async def _until_replied() -> AsyncIterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


# What is entered on it is held until the reply has been sent, or the caller has gone.
UntilReplied = Annotated[ExitStack, Depends(_until_replied)]
CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
Reasons = Annotated[int, Depends(_reasons)]
