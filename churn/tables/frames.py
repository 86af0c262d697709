"""Tables whose columns have types already: Parquet files, and frames in memory."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from churn.errors import InputError
from churn.reading import ReadOptions
from churn.tables.table import Chunk, Table, cell_text
from churn.tables.unpack import too_large


class ParquetTable(Table):
    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        self._path = path
        try:
            metadata = pyarrow.parquet.read_metadata(path)
            super().__init__(name, metadata.schema.to_arrow_schema().names)
        except (pa.ArrowException, OSError):
            raise _damaged(name) from None
        self._total = metadata.num_rows
        stored = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        if max(stored, 4 * self._total * len(self.columns)) > options.most_unpacked:
            raise too_large(name, options.most_unpacked)

    def _read(self, wanted: Sequence[int], numbers: Collection[int]) -> Iterator[Chunk]:
        names, done = [self.columns[position] for position in wanted], 0
        try:
            with pyarrow.parquet.ParquetFile(self._path, pre_buffer=False) as file:
                for batch in file.iter_batches(self._chunk_rows, columns=names, use_threads=False):
                    done += len(batch)
                    self.share_read = done / self._total
                    cells = (pl.Series(batch.column(name)) for name in names)
                    yield Chunk(len(batch), dict(zip(wanted, cells, strict=True)))
        except (pa.ArrowException, OSError):
            raise _damaged(self.name) from None


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is a damaged Parquet file; export it again")


class FrameTable(Table):
    """In a pandas frame NaN means blank, as it does to pandas. Elsewhere it is refused."""

    def __init__(self, name: str, frame: Any) -> None:
        if hasattr(frame, "iloc"):
            # An id is often the index. Its name is what tells it from a row count.
            named = [name for name in frame.index.names if name and name not in frame.columns]
            frame = frame.reset_index(named) if named else frame
        elif not isinstance(frame, pl.DataFrame):
            frame = pl.DataFrame(frame)
        self._frame = frame
        super().__init__(name, [str(column) for column in frame.columns])

    def _read(self, wanted: Sequence[int], numbers: Collection[int]) -> Iterator[Chunk]:
        columns = {position: self._column(position) for position in wanted}
        for start in range(0, len(self._frame), self._chunk_rows):
            size = min(self._chunk_rows, len(self._frame) - start)
            yield Chunk(size, {at: cells.slice(start, size) for at, cells in columns.items()})

    def _column(self, position: int) -> pl.Series:
        if isinstance(self._frame, pl.DataFrame):
            return self._frame.to_series(position)
        cells = self._frame.iloc[:, position]
        if cells.dtype != object:
            return pl.Series(pa.array(cells, from_pandas=True))
        pairs = zip(cells, cells.isna(), strict=True)
        return pl.Series([None if gap else cell_text(cell) for cell, gap in pairs], dtype=pl.String)
