"""Reads a multipart form, and writes its files straight to temporary ones."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.http.errors import HttpError
from churn.scratch import scratch_file

_MOST_FILES = 2
_MOST_FIELDS = 32
_LONGEST_FIELD = 4_096


class SentFile(NamedTuple):
    field: str
    path: Path
    content_type: str


async def read_form(request: Request, stack: ExitStack) -> tuple[dict[str, str], list[SentFile]]:
    """The fields of text, and the files, which last as long as `stack`."""
    with ExitStack() as writing:
        parser = _Parser(request, stack, writing)
        try:
            parts = (await parser.parse()).multi_items()
        except MultiPartException as error:
            raise HttpError(400, error.message) from None
    fields = {name: part for name, part in parts if isinstance(part, str)}
    if sum(not isinstance(part, str) for _, part in parts) < len(parser.files):
        raise HttpError(400, "the form ends in the middle of a file")
    return fields, parser.files


class _Parser(MultiPartParser):
    """Starlette's own temporary files have no path, and so would have to be copied."""

    def __init__(self, request: Request, stack: ExitStack, writing: ExitStack) -> None:
        limits = {"max_files": _MOST_FILES, "max_fields": _MOST_FIELDS}
        super().__init__(request.headers, request.stream(), **limits, max_part_size=_LONGEST_FIELD)
        self._stack, self._writing = stack, writing
        self.files: list[SentFile] = []

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if upload := self._current_part.file:
            path = self._stack.enter_context(scratch_file())
            upload.file.close()
            upload.file = self._writing.enter_context(path.open("wb"))
            field = self._current_part.field_name
            self.files.append(SentFile(field, path, upload.content_type or ""))
