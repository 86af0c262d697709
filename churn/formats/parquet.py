"""Reads a Parquet file, or a folder of parts as Spark writes one."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from churn.errors import InputError
from churn.formats.frames import ArrowTable, Steps, leaves
from churn.formats.signatures import start_of, unsupported
from churn.formats.unpack import too_large
from churn.tables.options import CHUNK_BYTES, MB, ReadOptions
from churn.tables.table import NESTED, Chunk

# The rows read at once from delta-encoded text, whose size is unknown. Chosen by judgement.
_DELTA_ROWS = 2_000
# What a cell is taken to need once unpacked, however well it was packed: a 32-bit number.
_MIN_BYTES_PER_CELL = 4
# A row group is held only briefly, so it may be this many times `most_held`. Chosen by judgement.
_ROW_GROUP_ALLOWANCE = 4
_SIGNATURE = b"PAR1"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class ParquetTable(ArrowTable):
    """A table in Parquet. Folders named like `Country=France` give their parts a column."""

    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        self._options = options
        self._parts = _parts(path, name) if path.is_dir() else {path: {}}
        try:
            footers = [pyarrow.parquet.read_metadata(part) for part in self._parts]
            schemas = [footer.schema.to_arrow_schema() for footer in footers]
        except pa.ArrowException, OSError:
            raise _damaged(name) from None
        partitions = [list(values) for values in self._parts.values()]
        layouts = {
            (*sorted(schema.names), *keys) for schema, keys in zip(schemas, partitions, strict=True)
        }
        if len(layouts) > 1:
            raise _unlike_parts(name)
        try:
            # A column that is all null in one part has no type there.
            self._schema = pa.unify_schemas(schemas) if len(schemas) > 1 else schemas[0]
        except pa.ArrowException:
            raise _unlike_parts(name) from None
        further = [(key, pa.string()) for key in partitions[0] if key not in self._schema.names]
        super().__init__(name, pa.schema([*self._schema, *further]))

        self._total = sum(footer.num_rows for footer in footers)
        groups = (footer.row_group(i) for footer in footers for i in range(footer.num_row_groups))
        stored = sum(group.total_byte_size for group in groups)
        if max(stored, _MIN_BYTES_PER_CELL * self._total * len(self.names)) > options.most_unpacked:
            raise too_large(name, options.most_unpacked)

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        # No list is read: a few bytes of one can stand for gigabytes, and no field takes one.
        lists = {at for at in wanted if pa.types.is_nested(self._types[at])}
        leaves_read = [".".join(self._paths[at]) for at in wanted if at not in lists]
        done = unpacked = 0
        try:
            for part, partition in self._parts.items():
                for batch, size in self._batches(part, leaves_read):
                    done, unpacked = done + len(batch), unpacked + size
                    if unpacked > self._options.most_unpacked:
                        raise too_large(self.name, self._options.most_unpacked)
                    self.share_read = done / max(self._total, 1)
                    constants: dict[Steps, str | None] = {(k,): v for k, v in partition.items()}
                    constants |= {self._paths[at]: NESTED for at in lists}
                    arrays = {
                        steps: pa.repeat(pa.scalar(value, pa.string()), len(batch))
                        for steps, value in constants.items()
                    } | dict(leaves(batch.schema.names, batch.columns))
                    yield Chunk(len(batch), {at: self._cells(at, arrays) for at in wanted})
        except (pa.ArrowException, OSError) as error:
            if "not yet implemented" in str(error).lower():
                raise InputError(
                    f"{self.name} uses a Parquet encoding that pyarrow cannot read; "
                    "export it with the default encodings",
                    code="unsupported_format",
                ) from None
            raise _damaged(self.name) from None
        if done != self._total:
            raise _damaged(self.name)

    def _cells(self, position: int, arrays: dict[Steps, Any]) -> pl.Series:
        array = arrays[self._paths[position]]
        if pa.types.is_dictionary(array.type):
            array = array.cast(array.type.value_type)
        return self._series(
            position, array.cast(self._types[position]) if array.type == pa.null() else array
        )

    def _batches(self, part: Path, names: list[str]) -> Iterator[tuple[Any, int]]:
        """Yields batches of rows, each with its size once unpacked.

        Text stays in its dictionary until the batch has been cut to a safe size.
        """
        footer = pyarrow.parquet.read_metadata(part)
        most_bytes = _ROW_GROUP_ALLOWANCE * (self._options.most_held or 0)
        for group in range(footer.num_row_groups):
            rows = footer.row_group(group)
            stored = [
                c for c in map(rows.column, range(rows.num_columns)) if c.path_in_schema in names
            ]
            size = sum(column.total_uncompressed_size for column in stored)
            if most_bytes and size > most_bytes:
                raise too_large(f"a row group of {self.name}", most_bytes, "write smaller ones")
            step = min(self._chunk_rows, CHUNK_BYTES * rows.num_rows // max(size, 1) + 1)
            texts = [column for column in stored if column.physical_type == "BYTE_ARRAY"]
            coded = [column.path_in_schema for column in texts if column.has_dictionary_page]
            # Each of these values may repeat all of the one before, and no size is recorded.
            if any("DELTA_BYTE_ARRAY" in column.encodings for column in texts):
                step = min(step, _DELTA_ROWS)
            options = {"metadata": footer, "pre_buffer": False, "buffer_size": MB}
            with pyarrow.parquet.ParquetFile(part, read_dictionary=coded, **options) as file:
                for batch in file.iter_batches(step, [group], names, use_threads=False):
                    yield from _within_bytes(batch)


def _within_bytes(batch: Any) -> Iterator[tuple[Any, int]]:
    """Cuts a batch into slices of about `CHUNK_BYTES` unpacked, and yields each with its size."""
    sizes = np.zeros(len(batch), np.int64)
    for _, array in leaves(batch.schema.names, batch.columns):
        if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
            lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
            sizes += lengths.fill_null(0).to_numpy()
        else:
            sizes += array.nbytes // max(len(batch), 1)
    starts = np.flatnonzero(np.diff(sizes.cumsum() // CHUNK_BYTES, prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(batch)]):
        yield batch.slice(start, end - start), int(sizes[start:end].sum())


def _parts(folder: Path, name: str) -> dict[Path, dict[str, str | None]]:
    """Each part, with the values that its folders give. Spark hides its own files by `_` or `.`."""
    if (folder / "_delta_log").exists() or (folder / ".hoodie").exists():
        raise unsupported(name, "a Delta or Hudi table")  # It keeps the files of deleted rows.
    if (folder / "_temporary").exists():
        raise InputError(
            f"{name} is still being written, or its job failed: it has _temporary",
            code="unfinished_folder",
        )
    parts = {}
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        if path.is_dir() or any(step[0] in "_." and "=" not in step for step in steps):
            continue
        if start_of(path, len(_SIGNATURE)) != _SIGNATURE:
            raise InputError(
                f"{name} is a folder, and {'/'.join(steps)} in it is not Parquet",
                code="unsupported_format",
            )
        pairs = (map(unquote, step.split("=", 1)) for step in steps[:-1] if "=" in step)
        parts[path] = {key: None if value == _NULL_PARTITION else value for key, value in pairs}
    if not parts:
        raise InputError(f"{name} is a folder with no Parquet file in it", code="empty_file")
    return parts


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is a damaged Parquet file; export it again", code="damaged_file")


def _unlike_parts(name: str) -> InputError:
    fact = f"the parts of {name} have different columns; write it as one table"
    return InputError(fact, code="different_columns")
