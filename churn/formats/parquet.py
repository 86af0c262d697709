"""A Parquet file, or a folder of parts as Spark writes one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from churn.errors import InputError
from churn.formats.frames import ArrowTable, leaves
from churn.formats.signatures import start_of, unsupported
from churn.formats.unpack import too_large
from churn.tables.options import ReadOptions
from churn.tables.table import Chunk

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class ParquetTable(ArrowTable):
    """Folders named like `Country=France` give their parts a column."""

    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        self._parts = _parts(path, name) if path.is_dir() else {path: {}}
        try:
            footers = [pyarrow.parquet.read_metadata(part) for part in self._parts]
            schemas = [footer.schema.to_arrow_schema() for footer in footers]
        except (pa.ArrowException, OSError):
            raise _damaged(name) from None
        partitions = [list(values) for values in self._parts.values()]
        layouts = {(*sorted(s.names), *p) for s, p in zip(schemas, partitions, strict=True)}
        try:
            # A column that is all null in one part has no type there.
            self._schema = pa.unify_schemas(schemas) if schemas[1:] else schemas[0]
        except pa.ArrowException:
            layouts.add(())
        if len(layouts) > 1:
            raise InputError(f"the parts of {name} have different columns; write it as one table")
        further = [(key, pa.string()) for key in partitions[0] if key not in self._schema.names]
        super().__init__(name, pa.schema([*self._schema, *further]))

        self._total = sum(footer.num_rows for footer in footers)
        groups = (footer.row_group(i) for footer in footers for i in range(footer.num_row_groups))
        stored = sum(group.total_byte_size for group in groups)
        if max(stored, 4 * self._total * len(self.columns)) > options.most_unpacked:
            raise too_large(name, options.most_unpacked)

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        roots, done = {self._paths[position][0] for position in wanted}, 0
        try:
            for part, partition in self._parts.items():
                for batch in self._batches(part, [n for n in self._schema.names if n in roots]):
                    done += len(batch)
                    self.share_read = done / max(self._total, 1)
                    arrays = {
                        (key,): pa.repeat(pa.scalar(value, pa.string()), len(batch))
                        for key, value in partition.items()
                    } | dict(leaves(batch.schema.names, batch.columns))
                    columns: dict[int, pl.Series] = {
                        at: self._series(at, arrays[self._paths[at]]) for at in wanted
                    }
                    yield Chunk(len(batch), columns)
        except (pa.ArrowException, OSError):
            raise _damaged(self.name) from None
        if done != self._total:
            raise _damaged(self.name)

    def _batches(self, part: Path, names: list[str]) -> Iterator[Any]:
        with pyarrow.parquet.ParquetFile(part, pre_buffer=False) as file:
            for batch in file.iter_batches(self._chunk_rows, columns=names, use_threads=False):
                schema = pa.schema([self._schema.field(name) for name in batch.schema.names])
                yield batch.cast(schema) if names and len(self._parts) > 1 else batch


def _parts(folder: Path, name: str) -> dict[Path, dict[str, str | None]]:
    """Each part, with the values that its folders give. Spark hides its own files by `_` or `.`."""
    if (folder / "_delta_log").exists() or (folder / ".hoodie").exists():
        raise unsupported(name, "a Delta or Hudi table")  # It keeps the files of deleted rows.
    if (folder / "_temporary").exists():
        raise InputError(f"{name} is still being written, or its job failed: it has _temporary")
    parts = {}
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        if path.is_dir() or any(step[0] in "_." and "=" not in step for step in steps):
            continue
        if start_of(path, 4) != b"PAR1":
            raise InputError(f"{name} is a folder, and {'/'.join(steps)} in it is not Parquet")
        pairs = (map(unquote, step.split("=", 1)) for step in steps[:-1] if "=" in step)
        parts[path] = {key: None if value == _NULL_PARTITION else value for key, value in pairs}
    if not parts:
        raise InputError(f"{name} is a folder with no Parquet file in it")
    return parts


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is a damaged Parquet file; export it again")
