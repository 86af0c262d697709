"""Reads frames and Arrow tables, whose columns have types already.

The fields of a struct become columns, named like `account.balance`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute

from churn.errors import InputError
from churn.records.schema import Field, Floats, Number, Schema, Values
from churn.tables.table import Chunk, Table, cell_text

# A column's name, then the names of the struct fields that lead to a leaf.
Steps = tuple[str, ...]


def leaves(names: Iterable[str], arrays: Iterable[Any]) -> Iterator[tuple[Steps, Any]]:
    """Yields each column, or each field of a struct column, with the names that lead to it."""
    for name, array in zip(names, arrays, strict=True):
        if pa.types.is_struct(array.type) and array.type.num_fields:
            inner = leaves((field.name for field in array.type), array.flatten())
            yield from (((name, *steps), leaf) for steps, leaf in inner)
        else:
            yield (name,), array


class ArrowTable(Table):
    """A table whose columns are described by an Arrow schema."""

    def __init__(self, name: str, schema: Any) -> None:
        columns = list(leaves(schema.names, (pa.nulls(0, kind) for kind in schema.types)))
        self._paths = [steps for steps, _ in columns]
        self._types = [array.type for _, array in columns]
        super().__init__(name, [".".join(steps) for steps in self._paths])
        self._unreadable = {at for at, (_, array) in enumerate(columns) if _panics(array.type)}

    def _series(self, position: int, array: Any) -> pl.Series:
        """An Arrow column as a Polars one, with bytes, UUIDs and dictionaries as text."""
        if position in self._unreadable:
            raise InputError(
                f"in {self.name}, {self.names[position]} has the type {array.type}, which cannot"
                " be read; export it as a number or as text",
                code="unsupported_type",
            )
        if isinstance(array.type, pa.BaseExtensionType) or pa.types.is_binary(array.type):
            return _texts(array.to_pylist())
        if pa.types.is_timestamp(array.type) and array.type.tz:  # As the clock in its zone read.
            array = pyarrow.compute.local_timestamp(array)
        cells = pl.Series(array)
        if cells.dtype == pl.Binary:
            return _texts(cells.to_list())
        return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _panics(kind: Any) -> bool:
    """Whether Polars cannot hold this type."""
    if pa.types.is_dictionary(kind):
        return _panics(kind.value_type)
    unsupported = pa.types.is_decimal256, pa.types.is_interval, pa.types.is_union
    inner = (kind.field(place).type for place in range(kind.num_fields))
    return any(test(kind) for test in unsupported) or any(map(_panics, inner))


def _texts(cells: Iterable[object]) -> pl.Series:
    return pl.Series(list(map(cell_text, cells)), dtype=pl.String)


class FrameTable(ArrowTable):
    """A frame in memory. NaN is a blank in a pandas frame, and is refused in any other."""

    def __init__(self, name: str, frame: Any) -> None:
        if hasattr(frame, "iloc"):
            frame = _from_pandas(frame)
        elif isinstance(frame, pl.DataFrame):
            frame = _from_polars(frame)
        else:
            frame = pa.table(frame)
        super().__init__(name, frame.schema)
        self._size = len(frame)
        self._arrays = [array for _, array in leaves(frame.schema.names, frame.columns)]

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        for start in range(0, self._size, self._chunk_rows):
            size = min(self._chunk_rows, self._size - start)
            self.share_read = start / self._size
            arrays = {at: self._arrays[at].slice(start, size) for at in wanted}
            yield Chunk(size, {at: self._series(at, array) for at, array in arrays.items()})


def cells_of(schema: Schema, values: Values) -> pl.DataFrame:
    """Turns a matrix of values back into the table that would be read as them."""

    def cells(field: Field, column: Floats) -> pl.Series:
        numbers = pl.Series(field.name, column, nan_to_null=True)
        if isinstance(field, Number):
            return numbers
        spellings = {code: str(field.spell(code)) for code in numbers.drop_nulls().unique()}
        return numbers.replace_strict(spellings, default=None, return_dtype=pl.String)

    return pl.DataFrame(list(map(cells, schema.fields, values.T, strict=True)))


def _from_polars(frame: pl.DataFrame) -> Any:
    """Converts to Arrow. It has no Python objects or 128-bit integers, so those become text."""
    unsupported = [cells for cells in frame if cells.dtype in (pl.Object, pl.Int128, pl.UInt128)]
    frame = frame.with_columns(_texts(cells.to_list()).alias(cells.name) for cells in unsupported)
    return frame.to_arrow(compat_level=pl.CompatLevel.newest())


def _from_pandas(frame: Any) -> Any:
    # An id is often the index. Its name is what tells it from a row count.
    named = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    arrays = [_pandas_column(cells) for _, cells in frame.items()]
    return pa.table(arrays, names=[str(name) for name in frame.columns])


def _pandas_column(cells: Any) -> Any:
    cells = cells.sparse.to_dense() if hasattr(cells, "sparse") else cells
    # Arrow would make one type of a column of mixed Python objects, such as 1.0 of True.
    if cells.dtype != object or {*map(type, cells.dropna())} in ({str}, {dict}):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(cells, from_pandas=True)
    pairs = zip(cells, cells.isna(), strict=True)
    return pa.array([None if gap else cell_text(cell) for cell, gap in pairs], pa.string())
