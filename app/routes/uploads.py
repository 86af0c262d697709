"""Takes an uploaded table to a temporary file, and works on it in a thread."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from app.http.bodies import bounded, declared_charset
from app.http.errors import BusyError
from app.http.forms import read_form
from app.http.limits import UPLOAD_ROOM, Limits
from app.serving.runtime import Runtime
from churn.errors import InputError
from churn.scratch import scratch_file
from churn.tables.options import MB, ReadOptions

if TYPE_CHECKING:
    from churn.formats.writers import Frames
    from churn.tables.table import Table

MOST_IN_MEMORY = 64 * MB
MOST_HELD = 128 * MB
_BLOCK = MB // 4
# What a row of a workbook takes in the temporary folder while it is written.
_BYTES_A_SHEET_ROW = 1_024
_UNPACKED_FACTOR = 2

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

# Without an example, Swagger UI sends the word "string".
TEXT = {"type": "string", "example": ""}
FLAG = {"type": "boolean", "default": False}
FILE = {"type": "string", "format": "binary"}
EARLIER_VERSION = "A version that was in service earlier. Its scores are not counted or recorded."
SKIP_FIELDS: dict[str, Any] = {"skip": FILE, "skip_encoding": TEXT, "allow_unmatched_skip": FLAG}


@dataclass(frozen=True)
class Upload:
    """`fields` are the query's parameters and the form's. `files` are keyed by their field.

    `take_disk` counts bytes against the upload's room in the temporary folder. What is entered on
    `until_replied` lasts until the reply has been sent.
    """

    fields: Mapping[str, str]
    files: Mapping[str, Path]
    limit: int
    take_disk: Callable[[int], None]
    until_replied: ExitStack

    def table(self) -> AbstractContextManager[Table]:
        # Polars and Arrow are loaded only once there is a table to read.
        from churn.formats.opening import open_table

        decimal: Any = self.choice("decimal", ("", ".", ",")) or None
        options = ReadOptions(self.text("encoding"), decimal, self.text("sheet"))
        return open_table(self._file("file"), self._limited(options), "the file")

    def sheets(self, field: str, name: str) -> AbstractContextManager[Sequence[Table]]:
        from churn.formats.opening import open_sheets

        prefix = _prefix(field)
        options = ReadOptions(self.text(f"{prefix}encoding"), prefix=prefix)
        return open_sheets(self._file(field), self._limited(options), name)

    def skip_lists(self, stack: ExitStack) -> list[Sequence[Table]]:
        if "skip" not in self.files:
            return []
        return [stack.enter_context(self.sheets("skip", "the skip file"))]

    def _file(self, field: str) -> Path:
        if field not in self.files:
            raise InputError(
                f"send the table as the form field `{field}`: curl -F {field}=@table.csv"
            )
        return self.files[field]

    def _limited(self, options: ReadOptions) -> ReadOptions:
        return replace(
            options,
            most_unpacked=self.limit * _UNPACKED_FACTOR,
            most_in_memory=MOST_IN_MEMORY,
            most_held=MOST_HELD,
            take_disk=self.take_disk,
        )

    def text(self, field: str) -> str | None:
        return self.fields.get(field) or None

    def flag(self, field: str) -> bool:
        return self.choice(field, ("false", "true")) == "true"

    def choice(self, field: str, choices: tuple[str, ...]) -> str:
        """The first choice, unless the field names another."""
        chosen = self.fields.get(field) or choices[0]
        if chosen not in choices:
            raise InputError(advice=f"{{{field}}} must be {' or '.join(filter(None, choices))}")
        return chosen

    def number(self, field: str, default: str = "") -> float:
        try:
            return float(self.fields.get(field) or default)
        except ValueError:
            raise InputError(advice=f"{{{field}}} must be a number") from None

    def whole(self, field: str, default: int) -> int:
        if not (number := self.number(field, str(default))).is_integer() or number < 0:
            raise InputError(advice=f"{{{field}}} must be a whole number, and not negative")
        return int(number)

    def download(self, frames: Frames, name: str, form: str) -> Response:
        """Writes the whole table before sending any, so that an error is never half a file."""
        from churn.formats.writers import WRITERS

        def counted(file: IO[bytes]) -> Frames:
            written = 0
            for frame in frames:
                self.take_disk(_BYTES_A_SHEET_ROW * len(frame) if form == "xlsx" else 0)
                yield frame
                self.take_disk(file.tell() - written)
                written = file.tell()

        result = self.until_replied.enter_context(scratch_file())
        with result.open("wb") as file:
            WRITERS[form](counted(file), file)
        headers = {
            "Content-Disposition": f'attachment; filename="{name}.{form}"',
            "Cache-Control": "no-store",
            "Content-Length": str(result.stat().st_size),
        }
        blocks = iter(
            partial(self.until_replied.enter_context(result.open("rb")).read, _BLOCK), b""
        )
        return StreamingResponse(blocks, headers=headers, media_type=MEDIA_TYPES[form])


async def work_on_upload(
    request: Request, runtime: Runtime, until_replied: ExitStack, work: Callable[[Upload], Response]
) -> Response:
    """A place for work is taken only once the upload has arrived."""
    limits, limit = runtime.limits, runtime.limits.largest_upload
    take_disk = until_replied.enter_context(limits.disk.claim(UPLOAD_ROOM * limit))
    try:
        with ExitStack() as stack:
            fields, files = await _receive(request, limits, take_disk, stack)
            upload = Upload(fields, files, limit, take_disk, until_replied)
            return await limits.uploads.run(work, upload)
    except OSError as error:
        raise BusyError(f"no room for the upload: {error.strerror or error}", 30) from None


async def _receive(
    request: Request, limits: Limits, take_disk: Callable[[int], None], stack: ExitStack
) -> tuple[dict[str, str], dict[str, Path]]:
    """A form with a field `file`, or the bare table as the body. A GET has only its query."""
    fields, files = dict(request.query_params), dict[str, Path]()
    if request.method == "GET":
        return fields, files
    request = bounded(request, limits.largest_upload, limits.timeout, take_disk)
    content_type = request.headers.get("content-type", "")
    if not content_type.startswith("multipart/form-data"):
        files["file"] = stack.enter_context(scratch_file())
        with files["file"].open("wb") as file:
            async for block in request.stream():
                file.write(block)
        return {"encoding": declared_charset(content_type) or ""} | fields, files
    texts, sent = await read_form(request, stack)
    fields |= texts
    for field, path, kind in sent:
        if field not in ("file", "skip", "plan") or field in files:
            raise InputError("send one table, as the form field `file`")
        files[field] = path
        if charset := declared_charset(kind):
            fields.setdefault(f"{_prefix(field)}encoding", charset)
    return fields, files


def _prefix(field: str) -> str:
    return "" if field == "file" else f"{field}_"


def documented(*required: str, **fields: Any) -> dict[str, Any]:
    """The OpenAPI of an upload that has these further form fields."""
    schema = {
        "type": "object",
        "required": ["file", *required],
        "properties": {"file": FILE, **fields},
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
