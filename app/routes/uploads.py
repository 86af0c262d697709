"""Routes that take or give a table: their forms, their temporary files, and their downloads."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Form, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import ConfigDict, Field, PlainValidator, ValidationInfo, WithJsonSchema
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData, UploadFile
from starlette.types import Message, Receive, Scope, Send

from app.http.bodies import bounded, declared_charset
from app.http.errors import BusyError, HttpError
from app.http.limits import UPLOAD_ROOM, Limits
from app.http.replies import PRIVATE
from app.routes.dependencies import is_what_if, names_what_if
from churn import InputError, ModelError
from churn.parameters import Name, Parameters
from churn.scratch import path_of, scratch_file
from churn.tables.options import MB, ReadOptions
from churn.workspace.requests import Upload

if TYPE_CHECKING:
    from churn.formats.writers import Frames

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

# The form fields that may be files, and what messages call each.
_FILE_NAMES = {"file": "the file", "skip": "the skip file", "plan": "the plan"}
# The limits of an upload, as docs/tables.md states them.
_MOST_IN_MEMORY = 64 * MB
_MOST_HELD = 128 * MB
_UNPACKED_FACTOR = 2
# A form's closing boundary is looked for among so many of its last bytes.
_FORM_END = 4_096
_DOWNLOAD_BLOCK = MB // 4
# What a row of a workbook takes in the temporary folder while it is written.
_BYTES_A_SHEET_ROW = 1_024
_NO_ROOM_RETRY_SECONDS = 30


def _sent_file(value: object, about: ValidationInfo) -> Upload:
    """Text is refused, since a job would take it for a path on this machine."""
    if not isinstance(value, Upload):
        field = "file" if about.field_name == "table" else about.field_name
        raise InputError(advice=f"send {{{field}}} as a file: curl -F {field}=@table.csv")
    return value


_BINARY = WithJsonSchema({"type": "string", "format": "binary"})
SentFile = Annotated[Any, PlainValidator(_sent_file), _BINARY]
SentTable = Annotated[SentFile, Field(alias="file", description="The table, in any form.")]
SentList = Annotated[Any, PlainValidator(lambda file, about: [_sent_file(file, about)]), _BINARY]
EarlierVersion = Annotated[
    Name,
    Field(description="A version that was in service earlier. Nothing is counted or recorded."),
]
MULTIPART = Form(media_type="multipart/form-data")


class Sent(Parameters):
    """Parameters that came over HTTP. An unknown one is refused, since it may be misspelled.

    A form has it as its last base, since pydantic takes the configuration of that one. A form must
    declare each table as a `SentFile`, so that no text is taken for a path.
    """

    model_config = ConfigDict(defer_build=False)


class Transfer:
    """One request's temporary files, which last until its reply has been sent."""

    def __init__(self, limits: Limits, held: ExitStack) -> None:
        self._limits, self._held = limits, held
        self._take_disk = held.enter_context(limits.disk.claim(UPLOAD_ROOM * limits.largest_upload))

    async def work[Result](self, job: Callable[[], Result]) -> Result:
        """Runs a job on a thread. It takes its place in the queue only once its files are here."""
        try:
            return await self._limits.uploads.run(job)
        except ModelError as error:  # Its text has the paths of this machine.
            fact = "the store lacks the version or the effects that this needs, or they are damaged"
            raise InputError(fact, code=error.code) from None

    def download(self, frames: Frames, name: str, form: str) -> Response:
        """Writes the whole table before sending any, so that an error is never half a file."""
        from churn.formats.writers import WRITERS

        def counted(file: IO[bytes]) -> Frames:
            written = 0
            for frame in frames:
                if form == "xlsx":
                    self._take_disk(_BYTES_A_SHEET_ROW * len(frame))
                yield frame
                self._take_disk(file.tell() - written)
                written = file.tell()

        path = self._held.enter_context(scratch_file())
        with path.open("wb") as file:
            WRITERS[form](counted(file), file)
        headers = PRIVATE | {
            "Content-Disposition": f'attachment; filename="{name}.{form}"',
            "Content-Length": str(path.stat().st_size),
        }
        read_block = partial(self._held.enter_context(path.open("rb")).read, _DOWNLOAD_BLOCK)
        return StreamingResponse(iter(read_block, b""), 200, headers, MEDIA_TYPES[form])

    async def receive(self, request: Request, form: type[Parameters]) -> FormData:
        """The query's parameters and the form's as one form. A bare body is its `file`."""
        limits, content_type = self._limits, request.headers.get("content-type", "")
        texts, files = request.query_params.multi_items(), list[tuple[str, Path, str]]()
        request = bounded(request, limits.largest_upload, limits.timeout, self._take_disk)
        if content_type.startswith("multipart/form-data"):
            for name, part in (await self._whole_form(request)).multi_items():
                if isinstance(part, str):
                    texts.append((name, part))
                else:
                    path = self._held.enter_context(path_of(part.file))
                    files.append((name, path, part.content_type or ""))
        else:
            path = self._held.enter_context(scratch_file())
            with path.open("wb") as file:
                async for block in request.stream():
                    file.write(block)
            files.append(("file", path, content_type))
        fields = _each_once(texts)
        for name, path, content_type in files:
            self._add_file(fields, name, path)
            encoding = "encoding" if name == "file" else f"{name}_encoding"
            if encoding in form.model_fields and encoding not in fields:
                fields[encoding] = declared_charset(content_type) or ""
        return FormData(fields)

    async def _whole_form(self, request: Request) -> FormData:
        """Starlette drops a file that was cut short, which would lose a skip list in silence."""
        end = b""

        async def receive() -> Message:
            nonlocal end
            message = await request.receive()
            end = (end + message.get("body", b"")[-_FORM_END:])[-_FORM_END:]
            return message

        form = await Request(request.scope, receive).form(
            max_files=len(_FILE_NAMES), max_fields=32, max_part_size=4_096
        )
        for _, part in form.multi_items():
            if isinstance(part, UploadFile):
                self._held.enter_context(part.file)
        boundary = parse_options_header(request.headers["content-type"])[1][b"boundary"]
        if b"--%b--" % boundary not in end:
            raise HttpError(400, "the form is cut short: it lacks its closing boundary")
        return form

    def _add_file(self, fields: dict[str, Any], field: str, path: Path) -> None:
        if field not in _FILE_NAMES:
            raise InputError(advice="send one table, as the form field {file}")
        if isinstance(fields.get(field), Upload):
            raise InputError(advice=f"send one table, as the form field {{{field}}}")
        limits = ReadOptions(
            most_unpacked=self._limits.largest_upload * _UNPACKED_FACTOR,
            most_in_memory=_MOST_IN_MEMORY,
            most_held=_MOST_HELD,
            take_disk=self._take_disk,
        )
        fields[field] = Upload(path, _FILE_NAMES[field], limits)


def _each_once(texts: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """The parameters that have a value. Swagger UI sends the others as empty fields."""
    fields: dict[str, Any] = {}
    for name, text in texts:
        if text:
            is_flag = names_what_if(name)
            key, value = ("what_if", is_what_if({name: text})) if is_flag else (name, text)
            if fields.setdefault(key, value) != value:
                raise InputError(f"{key} has two different values", code="repeated_parameter")
    return fields


class _Received(Request):
    """A request whose form has been read already, for FastAPI to check."""

    def form(self, **_: Any) -> Awaitable[FormData]:  # type: ignore[override]
        async def received() -> FormData:
            form: FormData = self.state.form
            return form

        return received()


class TransferRoute(APIRoute):
    """A route that has a `Transfer`, and whose form is read within the service's limits."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        with ExitStack() as held:
            Request(scope).state.transfer = Transfer(scope["app"].state.runtime.limits, held)
            await super().handle(scope, receive, send)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def handler(request: Request) -> Response:
            try:
                if self.body_field:
                    form = self.body_field.field_info.annotation
                    request.state.form = await request.state.transfer.receive(request, form)
                return await answer(_Received(request.scope))
            except OSError as error:
                cause = f"no room for the upload: {error.strerror or error}"
                raise BusyError(cause, _NO_ROOM_RETRY_SECONDS) from None

        return handler


async def _transfer(request: Request) -> Transfer:
    transfer: Transfer = request.state.transfer
    return transfer


CurrentTransfer = Annotated[Transfer, Depends(_transfer)]
