"""CSV and its relatives, in UTF-8."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.phrases import counted
from churn.reading import LONGEST_ROW, MB, ReadOptions
from churn.tables.dialect import dialect_of
from churn.tables.notation import WrittenTable
from churn.tables.regular import read_regular
from churn.tables.table import Chunk, blank
from churn.tables.unpack import not_in, start_of

if TYPE_CHECKING:
    from churn.tables.ragged import Strays

_BLOCK = 4 * MB


class DelimitedTable(WrittenTable):
    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        head = start_of(path, LONGEST_ROW).decode(errors="replace")
        dialect = dialect_of(head, name)
        super().__init__(name, dialect.names, options)
        self._path, self._size = path, path.stat().st_size
        self._separator, self._width = dialect.separator, dialect.width
        self._header_lines = dialect.header_lines
        with path.open("rb") as file:
            self._quoted = any(b'"' in block for block in iter(lambda: file.read(MB), b""))
        self._rows_are_lines = not (self._quoted or re.search("\r[^\n]", head))
        self.points_may_group = self._separator != "," or self._quoted
        self.point_by_default = self._separator != ";"

    def _read(self, wanted: Sequence[int], numbers: Collection[int]) -> Iterator[Chunk]:
        try:
            if self._rows_are_lines:
                yield from self._read_lines(wanted, numbers if self.has_plain_points else ())
                return
            for blocks, chunk in enumerate(self._read_any(self._path, self._header_lines, wanted)):
                self.share_read = min(1.0, (blocks + 1) * LONGEST_ROW / self._size)
                yield chunk
        except UnicodeError:
            raise not_in(self.name, "UTF-8") from None
        except EOFError:
            raise InputError(
                f"{self.name} has a quote that is never closed,"
                f" or a row over the limit of {LONGEST_ROW // MB} MB"
            ) from None

    def _read_lines(self, wanted: Sequence[int], numbers: Collection[int]) -> Iterator[Chunk]:
        with self._path.open("rb") as file:
            for _ in range(self._header_lines):
                file.readline()
            while block := file.read(_BLOCK):
                if len(rest := file.readline(LONGEST_ROW)) == LONGEST_ROW:
                    raise EOFError
                block += rest
                self.share_read = file.tell() / self._size
                columns = None
                if self._width == len(self.columns):
                    columns = read_regular(block, self._separator, self._width, wanted, numbers)
                if columns:
                    yield Chunk(len(columns[0]), dict(zip(wanted, columns, strict=True)))
                else:
                    numbers = ()  # Where one number is written oddly, more will be.
                    yield from self._read_any(block, 0, wanted)

    def _read_any(self, source: Path | bytes, skip: int, wanted: Sequence[int]) -> Iterator[Chunk]:
        from churn.tables.ragged import read_ragged  # Arrow is slow to import.

        for frame, strays in read_ragged(source, self._separator, self._width, skip):
            yield self._chunk(frame, strays, wanted)

    def _chunk(self, frame: pl.DataFrame, strays: "Strays", wanted: Sequence[int]) -> Chunk:
        """Each stray is put back as a row of nulls, with a fault. Empty rows go."""
        if self._quoted:
            self._refuse_open_quotes(frame, [text for text, _ in strays.values()])
        faults = {
            row: f"has {counted(cells, 'cell')} where the other rows have {self._width}"
            for row, (text, cells) in strays.items()
            if text.replace(self._separator, "").strip('" \t\x1a')
        }
        if strays:
            places = np.arange(len(frame) + len(strays), dtype=float)
            places[np.delete(np.arange(len(places)), list(strays))] = np.arange(len(frame))
            places[list(strays)] = np.nan
            frame = frame.select(pl.all().gather(pl.Series(places).cast(pl.UInt32, strict=False)))
        if self._width > len(self.columns):
            overrun = ~blank(frame.to_series(-1))
            faults |= dict.fromkeys(overrun.arg_true(), "has more cells than the header has names")

        empty = np.arange(len(frame))
        for cells in frame:
            if len(empty):
                empty = empty[blank(cells if len(empty) == len(cells) else cells[empty]).to_numpy()]
        kept = np.ones(len(frame), bool)
        kept[empty] = False
        kept[list(faults)] = True
        if not kept.all():
            frame, renumbered = frame.filter(kept), kept.cumsum() - 1
            faults = {int(renumbered[row]): fault for row, fault in faults.items()}
        columns = {position: frame.to_series(position) for position in wanted}
        if faults:
            columns = {at: cells.scatter(sorted(faults), None) for at, cells in columns.items()}
        return Chunk(len(frame), columns, faults)

    def _refuse_open_quotes(self, frame: pl.DataFrame, ragged: list[str]) -> None:
        """Arrow lets an open quote swallow the rows below it, which would then go unscored."""
        mark = f"\\x{ord(self._separator):02x}"
        whole_row = rf"[\r\n](?:[^\r\n{mark}]*{mark}){{{min(self._width - 1, 20)}}}"
        for cells in [*frame, pl.Series(ragged, dtype=pl.String)]:
            if cells.str.contains(whole_row).any() and self._open_quote:
                raise InputError(f"{self.name} has an unclosed quote on line {self._open_quote}")

    @cached_property
    def _open_quote(self) -> int | None:
        """The first line of a row that runs on over others and does not end as CSV must."""
        with self._path.open(encoding="utf-8", errors="replace", newline="") as lines:
            reader = csv.reader(lines, delimiter=self._separator, strict=True)
            while True:
                first = reader.line_num + 1
                try:
                    next(reader)
                except StopIteration:
                    return None
                except csv.Error:
                    if reader.line_num > first:
                        return first
