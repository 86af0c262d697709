"""Opens a table from any source. A file's form is told from its content, never from its name.

What a file leaves open is settled once, and every chunk is then read by that answer. An answer
that is not plain is stated in the table's `notices`. Where there is none, an error asks for it.

- The form, in `signatures`, and the encoding, in `encoding`.
- The sheet, in `workbook`; the separator, in `dialect`; and the header's row, in `header`.
- The decimal mark, in `notation`. It takes a pass over the file, so it waits until it is needed.
- The id's column, in `churn.tables.id_column`. It waits for the model, whose fields are not ids.

Readers whose libraries are slow to import are loaded when a table needs them.
"""

import errno
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol

from churn.database.names import is_query, table_in
from churn.errors import InputError, Notice
from churn.formats.delimited import DelimitedTable
from churn.formats.documents import RecordTable, open_json
from churn.formats.encoding import as_utf8
from churn.formats.json_lines import is_json_lines, open_json_lines
from churn.formats.signatures import form_of, is_json
from churn.formats.unpack import unpacked
from churn.scratch import scratch_file
from churn.tables.options import ReadOptions
from churn.tables.table import Table, refusing_panics

# These failures mean that the machine is out of disk or file handles, whatever the file holds.
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE


class Frame(Protocol):
    """A pandas or Polars frame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Customers = str | os.PathLike[str] | Frame | Sequence[Mapping[str, object]]


@contextmanager
def open_table(
    source: Customers, options: ReadOptions | None = None, name: str | None = None
) -> Iterator[Table]:
    """Opens a file, a folder of Parquet, `db:NAME`, a frame or a list of records.

    Messages call it `name`.
    """
    with open_sheets(source, options, name, every=False) as [table]:
        yield table


@contextmanager
def open_sheets(
    source: Customers,
    options: ReadOptions | None = None,
    name: str | None = None,
    *,
    every: bool = True,
) -> Iterator[Sequence[Table]]:
    """Like `open_table`, but a workbook gives a table for `every` sheet that holds anything."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            name = name or str(source)
            if Path(source).suffix.lower() == ".toml":
                raise InputError(
                    f"{name} is a history file, and only a flat table will do here",
                    code="flat_table_needed",
                )
            try:
                with refusing_panics(name):
                    tables = _open_file(Path(source), name, options or ReadOptions(), every, stack)
            except OSError as error:
                if error.errno in _NO_ROOM:
                    raise
                raise InputError(
                    f"cannot read {name}: {error.strerror}", code="unreadable_file"
                ) from None
        elif isinstance(source, Sequence):
            tables = [RecordTable(name or "the list", lambda: [(source, None)], is_file=False)]
        elif hasattr(source, "__arrow_c_stream__"):
            from churn.formats.frames import FrameTable

            tables = [FrameTable(name or "the frame", source)]
        else:
            wanted = "a path, a pandas or Polars frame, or a list of records"
            raise InputError(
                f"customers must be {wanted}, not {type(source).__name__}", code="invalid_parameter"
            )
        for table in tables:
            table.most_held = options.most_held if options else None
        yield tables


def _open_file(
    path: Path, name: str, options: ReadOptions, every: bool, stack: ExitStack
) -> Sequence[Table]:
    if table_in(path) is not None or is_query(path):
        return [_open_in_database(path, name, options, stack)]
    path = path if path.is_dir() else unpacked(path, name, options, stack)
    match form := form_of(path, name):
        case "parquet":
            from churn.formats.parquet import ParquetTable

            return [ParquetTable(name, path, options)]
        case "workbook":
            from churn.formats.workbook import open_workbook

            return open_workbook(name, path, options, every)
        case "sas7bdat" | "xport":
            from churn.formats.sas import SasTable

            return [SasTable(name, path, options, form)]
    path, decoding = as_utf8(path, name, options, stack)
    if not is_json(path):
        table: Table = DelimitedTable(name, path, options)
    elif is_json_lines(path):
        table = open_json_lines(name, path)
    else:
        table = open_json(name, path, options)
    return [_decoded(table, decoding)]


def _open_in_database(path: Path, name: str, options: ReadOptions, stack: ExitStack) -> Table:
    from churn.database.reading import copy_rows
    from churn.formats.parquet import ParquetTable

    query, decoding, copy = None, None, stack.enter_context(scratch_file())
    if is_query(path):
        text, decoding = as_utf8(path, name, options, stack)
        query = text.read_text("utf-8", "replace")
    notices = copy_rows(path, query, copy, options.first_cells)
    table = ParquetTable(name, copy, options)
    table.notices = notices
    return _decoded(table, decoding)


def _decoded(table: Table, decoding: Notice | None) -> Table:
    """Tells the table's user which encoding it was read in, unless that was UTF-8."""
    if decoding:
        table.encoding = decoding.values["encoding"]
        table.notices.insert(0, decoding)
    return table
