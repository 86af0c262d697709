"""Reads SAS data sets and transport files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import polars as pl
import pyreadstat

from churn.errors import InputError
from churn.tables.options import CHUNK_BYTES, ReadOptions
from churn.tables.table import Chunk, Table

# The library walks the file from its start for each reading, so they are few and large.
_CHUNKS_A_READING = 8
# By the format, a transport file is made of 80-byte records, and a number takes 8 bytes.
_RECORD_BYTES, _NUMBER_BYTES = 80, 8


class SasTable(Table):
    def __init__(
        self, name: str, path: Path, options: ReadOptions, form: Literal["sas7bdat", "xport"]
    ) -> None:
        self.name, self._path, self._options = name, path, options
        self._reader: Any = pyreadstat.read_xport if form == "xport" else pyreadstat.read_sas7bdat
        _, metadata = self._load(metadataonly=True)
        super().__init__(name, metadata.column_names)
        self._widths: dict[str, int] = metadata.variable_storage_width
        self._total: int | None = metadata.number_rows  # A transport file does not say.
        if form == "xport" and path.stat().st_size % _RECORD_BYTES:
            raise self._damaged()

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        names, done = [self.names[position] for position in wanted or [0]], 0
        width = sum(self._widths.get(name, _NUMBER_BYTES) for name in names)
        most = min(self._chunk_rows, CHUNK_BYTES // width + 1) * _CHUNKS_A_READING
        while self._total is None or done < self._total:
            frame, _ = self._load(usecols=names, row_offset=done, row_limit=most)
            for part in frame.iter_slices(self._chunk_rows):
                done += len(part)
                self.share_read = done / (self._total or 2 * done)
                yield Chunk(len(part), {at: part[self.names[at]] for at in wanted})
            if len(frame) < most:
                break
        if self._total not in (None, done):
            raise self._damaged()

    def _load(self, **arguments: Any) -> tuple[pl.DataFrame, Any]:
        try:
            with self._path.open("rb") as file:
                loaded: tuple[pl.DataFrame, Any] = self._reader(
                    file, encoding=self._options.encoding, output_format="polars", **arguments
                )
        except pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError:
            raise self._damaged() from None
        return loaded

    def _damaged(self) -> InputError:
        return InputError(
            f"{self.name} is a damaged SAS data set, or is not in the encoding that it declares",
            f"export it again, or name its encoding with {self._options.parameter('encoding')}",
            code="damaged_file",
        )
