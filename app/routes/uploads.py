"""Takes an uploaded table to a temporary file, and works on it in a thread."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from app.http.errors import HttpError
from app.http.limits import bounded
from app.serving.runtime import Runtime
from churn.errors import InputError
from churn.scratch import scratch_file
from churn.tables.options import MB, ReadOptions

if TYPE_CHECKING:
    from churn.formats.writers import Frames
    from churn.tables.table import Table

MOST_IN_MEMORY = 64 * MB
MOST_FOR_A_SHEET = 512 * MB
_UNPACKED_FACTOR = 2

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass(frozen=True)
class Upload:
    """`fields` are the query's parameters and the form's. `files` are keyed by their field."""

    fields: Mapping[str, str]
    files: Mapping[str, Path]
    limit: int

    def table(self) -> AbstractContextManager["Table"]:
        # Polars and Arrow are loaded only once there is a table to read.
        from churn.formats.opening import open_table

        decimal: Any = self.choice("decimal", ("", ".", ",")) or None
        options = ReadOptions(self.text("encoding"), decimal, self.text("sheet"))
        return open_table(self.files["file"], self._limited(options), "the file")

    def skip_list(self) -> AbstractContextManager[Sequence["Table"]]:
        from churn.formats.opening import open_sheets

        options = ReadOptions(self.text("skip_encoding"), prefix="skip_")
        return open_sheets(self.files["skip"], self._limited(options), "the skip file")

    def _limited(self, options: ReadOptions) -> ReadOptions:
        return replace(
            options,
            most_unpacked=self.limit * _UNPACKED_FACTOR,
            most_in_memory=MOST_IN_MEMORY,
            most_for_a_sheet=MOST_FOR_A_SHEET,
        )

    def text(self, field: str) -> str | None:
        return self.fields.get(field) or None

    def flag(self, field: str) -> bool:
        return self.choice(field, ("false", "true")) == "true"

    def choice(self, field: str, choices: tuple[str, ...]) -> str:
        """The first choice, unless the field names another."""
        chosen = self.fields.get(field) or choices[0]
        if chosen not in choices:
            raise InputError(f"{field} must be {' or '.join(filter(None, choices))}")
        return chosen

    def number(self, field: str, default: str = "") -> float:
        try:
            return float(self.fields.get(field) or default)
        except ValueError:
            raise InputError(f"{field} must be a number") from None


async def work_on_upload(
    request: Request, runtime: Runtime, work: Callable[[Upload], Response]
) -> Response:
    limit = runtime.settings.max_upload_mb * MB
    request = Request(request.scope, bounded(request, limit))
    async with runtime.limits.uploads.turn():
        try:
            with ExitStack() as stack:
                fields, files = await _receive(request, stack)
                return await asyncio.to_thread(work, Upload(fields, files, limit))
        except OSError as error:
            message = f"no room for the upload: {error.strerror}"
            raise HttpError(503, message, {"Retry-After": "30"}) from None


async def _receive(request: Request, stack: ExitStack) -> tuple[dict[str, str], dict[str, Path]]:
    """A form with a field `file`, or the bare table as the body."""
    fields, files = dict(request.query_params), {}
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        files["file"] = stack.enter_context(scratch_file())
        with files["file"].open("wb") as file:
            async for block in request.stream():
                file.write(block)
        return fields, files
    async with request.form(max_files=2, max_fields=20) as form:
        for name, part in form.multi_items():
            if not isinstance(part, UploadFile):
                fields[name] = part
            elif name in ("file", "skip") and name not in files:
                files[name] = stack.enter_context(scratch_file())
                with files[name].open("wb") as file:
                    await asyncio.to_thread(shutil.copyfileobj, part.file, file, MB)
            else:
                raise InputError("send one table, as the form field `file`")
    if "file" not in files:
        raise InputError("send the table as the form field `file`: curl -F file=@customers.csv")
    return fields, files


def download(frames: "Frames", name: str, form: str) -> Response:
    """Writes the whole table before sending any, so that an error is never half a file."""
    from churn.formats.writers import WRITERS

    file = tempfile.TemporaryFile()  # noqa: SIM115 (`_blocks` closes it.)
    try:
        WRITERS[form](frames, file)
    except BaseException:
        file.close()
        raise
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.{form}"',
        "Content-Length": str(file.seek(0, 2)),
    }
    return StreamingResponse(_blocks(file), headers=headers, media_type=MEDIA_TYPES[form])


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(MB), b"")


def documented(
    required: Mapping[str, Any] = {}, optional: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """The OpenAPI of an upload that has these further form fields."""
    schema = {
        "type": "object",
        "required": ["file", *required],
        "properties": {"file": {"type": "string", "format": "binary"}, **required, **optional},
    }
    reading = {
        "encoding": {"type": "string"},
        "decimal": {"type": "string", "enum": [".", ","]},
        "sheet": {"type": "string"},
        "id": {"type": "string"},
    }
    return {
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}},
        "parameters": [
            {"name": name, "in": "query", "schema": kind} for name, kind in reading.items()
        ],
    }
