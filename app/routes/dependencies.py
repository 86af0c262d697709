"""What routes ask FastAPI for. Each is async, or FastAPI would run it on a thread."""

from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from app.http.errors import HttpError
from app.serving.batcher import Ask
from app.serving.runtime import Runtime
from churn.errors import InputError
from churn.models.reasons import MOST_REASONS
from churn.records.spelling import FLAG_WORDS, fold_key

if TYPE_CHECKING:
    from app.serving.journal_writer import JournalWriter
    from churn.journal.journal import Journal

PRIVATE = {"Cache-Control": "no-store"}


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _reasons(request: Request) -> int:
    return count_in(request.query_params, "reasons", 0, MOST_REASONS)


def ask_of(query: Mapping[str, str]) -> Ask:
    return Ask(count_in(query, "reasons", 0, MOST_REASONS), not is_what_if(query))


def count_in(query: Mapping[str, str], parameter: str, default: int, most: int) -> int:
    asked = query.get(parameter, str(default))
    if not (asked.isascii() and asked.isdigit() and len(asked) < 9 and int(asked) <= most):
        raise InputError(advice=f"{{{parameter}}} must be a whole number from 0 to {most}")
    return int(asked)


def is_what_if(fields: Mapping[str, str]) -> bool:
    """In any spelling, since one that went unseen would record a made-up customer."""
    asked = next((value for key, value in fields.items() if fold_key(key) == "whatif"), None)
    if (meaning := FLAG_WORDS.get((asked or "false").casefold())) is None:
        raise InputError(advice="{what_if} must be true or false")
    return bool(meaning)


@dataclass(frozen=True)
class Caller:
    """Someone who has a key of the journal."""

    name: str
    writer: JournalWriter

    @property
    def journal(self) -> Journal:
        return self.writer.journal


def admit(request: Request, *, writes: bool = False) -> Caller:
    runtime: Runtime = request.app.state.runtime
    if not (writer := runtime.served.writer):
        raise HttpError(404, "this service has no journal; `churn journal init` makes one")
    name = runtime.access.journal_user(dict(request.headers.raw), writes=writes)
    writer.refuse_if_faulty()
    return Caller(name, writer)


async def _reader(request: Request) -> Caller:
    return admit(request)


async def _writer(request: Request) -> Caller:
    return admit(request, writes=True)


async def _until_replied() -> AsyncIterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


# What is entered on it is held until the reply has been sent, or the caller has gone.
UntilReplied = Annotated[ExitStack, Depends(_until_replied)]
CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
Reader = Annotated[Caller, Depends(_reader)]
Writer = Annotated[Caller, Depends(_writer)]
Reasons = Annotated[int, Depends(_reasons)]
