"""The one reader of tables. A file's form is told from its content, never from its name.

Readers whose libraries are slow to import are loaded when a table needs them.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from churn.errors import InputError
from churn.reading import ReadOptions
from churn.tables.delimited import DelimitedTable
from churn.tables.documents import RecordTable, open_json
from churn.tables.table import Chunk, Table
from churn.tables.unpack import as_utf8, is_workbook, start_of, unpacked

__all__ = ["Chunk", "Customers", "Table", "open_table"]

_JSON = re.compile(rb'\s*(\[\s*[\[\]{]|\{\s*["}])')


class Frame(Protocol):
    """A pandas or Polars frame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Customers = str | os.PathLike[str] | Frame | Sequence[Mapping[str, object]]


@contextmanager
def open_table(
    source: Customers, options: ReadOptions | None = None, name: str | None = None
) -> Iterator[Table]:
    """Opens a file, a frame or a list of records. `name` is what messages call it."""
    if isinstance(source, str | os.PathLike):
        with tempfile.TemporaryDirectory(prefix="churn-") as scratch:
            name = name or str(source)
            try:
                table = _open_file(Path(source), name, options or ReadOptions(), Path(scratch))
            except OSError as error:
                raise InputError(f"cannot read {name}: {error.strerror}") from None
            yield table
    elif isinstance(source, Sequence):
        yield RecordTable(name or "the list", lambda: [source], is_file=False)
    elif hasattr(source, "__arrow_c_stream__"):
        from churn.tables.frames import FrameTable

        yield FrameTable(name or "the frame", source)
    else:
        wanted = "a path, a pandas or Polars frame, or a list of records"
        raise InputError(f"customers must be {wanted}, not {type(source).__name__}")


def _open_file(path: Path, name: str, options: ReadOptions, scratch: Path) -> Table:
    path = unpacked(path, name, options, scratch)
    if start_of(path).startswith(b"PAR1"):
        from churn.tables.frames import ParquetTable

        return ParquetTable(name, path, options)
    if is_workbook(path):
        from churn.tables.workbook import WorkbookTable

        return WorkbookTable(name, path, options)
    path, encoding = as_utf8(path, name, options, scratch)
    if _JSON.match(start_of(path)):
        table: Table = open_json(name, path, options)
    else:
        table = DelimitedTable(name, path, options)
    table.encoding = encoding
    return table
