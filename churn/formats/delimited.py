"""Reads CSV and its relatives, in UTF-8."""

import codecs
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from churn.formats.dialect import dialect_of
from churn.formats.encoding import not_in
from churn.formats.notation import WrittenTable
from churn.formats.signatures import start_of
from churn.formats.splitting import Block, OpenQuoteError, split_rows
from churn.phrases import counted
from churn.tables.options import LONGEST_ROW, MB, ReadOptions
from churn.tables.table import Chunk, blank

# In a table of up to three columns, a line of an address may have as many separators as a row. So
# a quoted cell there may hold four such lines, as a long address does. Both are by judgement.
_NARROW_WIDTH, _ADDRESS_LINES = 3, 4


class DelimitedTable(WrittenTable):
    """A delimited file. Its layout is settled here, and every chunk is then read by it."""

    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        self._dialect = dialect = dialect_of(start_of(path, LONGEST_ROW), name, options)
        super().__init__(
            name,
            dialect.names,
            options,
            # A program that writes commas and never a quote has not grouped its thousands.
            points_may_group=dialect.separator != "," or _has_quotes(path),
            # Spreadsheets write semicolons where the decimal mark is a comma.
            point_by_default=dialect.separator != ";",
        )
        self._path, self._preamble = path, dialect.preamble
        self.notices += dialect.notices

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        dialect, size = self._dialect, self._path.stat().st_size
        with self._path.open("rb") as file:
            file.seek(dialect.header_bytes)
            # A block is cut into equal parts, so this limit keeps each near a chunk's size.
            line, most_rows = dialect.header_lines + 1, 2 * self._chunk_rows
            for block in split_rows(file, dialect.separator, line, most_rows, self.name):
                self.share_read = min(1.0, file.tell() / size)
                yield self._chunk(block, wanted, is_last=file.tell() >= size)

    def _chunk(self, block: Block, wanted: Sequence[int], is_last: bool) -> Chunk:
        """A block's rows, but for empty ones. An unreadable row stays, as nulls with a fault."""
        self._refuse_swallowed_rows(block)
        width, filled = self._dialect.width, block.filled(self._dialect.separator)
        whole, cells = (block.cells == width) & filled, block.cells[filled]
        faults = {
            row: f"has {counted(cells[row], 'cell')} where the other rows have {width}"
            for row in np.flatnonzero(cells != width).tolist()
        }
        if self._is_cut_short(block, is_last):
            whole[np.flatnonzero(filled)[-1]], faults[len(cells) - 1] = False, "is cut short"
        spare = [*range(len(self.names), width)]
        frame = self._cells(block.only(whole), [*wanted, *spare])
        if faults:
            sources = pl.Series(whole[filled].cumsum() - 1).scatter(sorted(faults), None)
            frame = [column.gather(sources) for column in frame]
        columns = dict(zip(wanted, frame, strict=False))
        chunk = Chunk(len(cells), columns, faults, numbers=block.lines[:-1][filled], unit="line")
        if spare:
            overruns = (~blank(frame[-1])).arg_true()
            chunk.refuse(dict.fromkeys(overruns, "has more cells than the header has names"))
        return chunk

    def _cells(self, text: bytes, wanted: list[int]) -> list[pl.Series]:
        if not (text and wanted):
            return [pl.Series(dtype=pl.String) for _ in wanted]
        return pl.read_csv(
            b"\n" + text,  # Polars takes text that starts with `x^` for a compressed file.
            skip_lines=1,
            has_header=False,
            separator=self._dialect.separator,
            quote_char='"' if b'"' in text else None,
            schema=dict.fromkeys(map(str, range(self._dialect.width)), pl.String),
            columns=wanted,
        ).get_columns()

    def _is_cut_short(self, block: Block, is_last: bool) -> bool:
        """Whether the file ends inside a character. Raises for any other text that is not UTF-8."""
        if block.text.isascii():
            return False
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            decoder.decode(block.text.rstrip(b"\r\n"), final=not is_last)
        except UnicodeDecodeError as error:
            line = block.lines[0] + block.text.count(b"\n", 0, error.start)
            raise not_in(self.name, "UTF-8", self._options, f" (see line {line:,})") from None
        return bool(decoder.getstate()[0])

    def _refuse_swallowed_rows(self, block: Block) -> None:
        """Raises if two stray quotes, such as ditto marks, have made one cell of several rows."""
        separator, least = self._dialect.separator.encode(), self._dialect.width - 1
        most_lines = _ADDRESS_LINES if self._dialect.width <= _NARROW_WIDTH else 1
        for row in np.flatnonzero(np.diff(block.lines) > most_lines):
            lines = block.text[block.ends[row - 1] if row else 0 : block.ends[row]].splitlines()
            if sum(line.count(separator) >= least for line in lines) > most_lines:
                raise OpenQuoteError(self.name, block.lines[row])


def _has_quotes(path: Path) -> bool:
    with path.open("rb") as file:
        return any(b'"' in block for block in iter(lambda: file.read(MB), b""))
