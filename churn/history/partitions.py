"""Stores a table's rows by their customer's bucket, so that a history is computed in parts."""

from collections import defaultdict
from pathlib import Path

import polars as pl

# Both were chosen by judgement. A part is one bucket or more, so this is the most parts there are.
BUCKETS = 128
# Past this many rows in memory, a table's rows go to disk.
_MOST_HELD = 2_000_000


def bucket_of(ids: pl.Expr, buckets: int = BUCKETS) -> pl.Expr:
    return (ids.hash() % buckets).cast(pl.Int32)


class Partitions:
    """One table's rows, in memory while they are few and then in `file`. Their order is kept."""

    def __init__(self, file: Path) -> None:
        self.rows = 0
        self._file = file
        self._held: list[pl.DataFrame] = []
        self._written: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, rows: pl.DataFrame) -> None:
        self.rows += len(rows)
        self._held.append(rows)
        if self._rows_held > _MOST_HELD:
            self._spill()

    def take(self, buckets: range) -> pl.DataFrame:
        """The rows of these buckets."""
        if len(buckets) < BUCKETS and self._rows_held:
            self._spill()
        pieces = []
        with self._file.open("rb") as file:
            for start, size in (piece for bucket in buckets for piece in self._written[bucket]):
                file.seek(start)
                pieces.append(pl.read_ipc_stream(file.read(size)))
        return pl.concat([*pieces, *self._held], rechunk=True)

    @property
    def _rows_held(self) -> int:
        return sum(len(rows) for rows in self._held)

    def _spill(self) -> None:
        held = pl.concat(self._held).with_columns(bucket=bucket_of(pl.col("id")))
        self._held = [self._held[0].clear()]
        pieces = held.partition_by("bucket", as_dict=True, include_key=False)
        with self._file.open("ab") as file:
            for (bucket,), rows in pieces.items():
                piece = rows.write_ipc_stream(None, compression="lz4").getbuffer()
                self._written[bucket].append((file.tell(), file.write(piece)))
