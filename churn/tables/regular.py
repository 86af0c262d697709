"""Reads the usual block of delimited text, in which every line has every cell and no quote.

Polars reads it in half the time that Arrow takes, but would pad a short row without a word. So
the block's shape is proved first, and any other block is left to `ragged`.
"""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from churn.tables.table import blank


def read_regular(
    block: bytes, separator: str, width: int, wanted: Sequence[int], numbers: Collection[int]
) -> list[pl.Series] | None:
    """The wanted columns, with `numbers` as floats. None unless all of it is plainly readable."""
    if not (wanted and _is_regular(block, separator, width)):
        return None
    schema = {str(at): pl.Float64 if at in numbers else pl.String for at in range(width)}
    try:
        if not block.isascii():
            block.decode()
        columns = pl.read_csv(
            b"\n" + block,  # Polars takes text that starts with `x^` for a compressed file.
            skip_lines=1,
            has_header=False,
            separator=separator,
            quote_char=None,
            schema=schema,
            columns=list(wanted),
        ).get_columns()
    except (UnicodeError, pl.exceptions.ComputeError):
        return None
    # A row of nothing but separators is no customer, and a column without blanks rules that out.
    return columns if any(_is_filled(cells) for cells in columns[::-1]) else None


def _is_filled(cells: pl.Series) -> bool:
    return not (cells.has_nulls() or (cells.dtype == pl.String and blank(cells).any()))


def _is_regular(block: bytes, separator: str, width: int) -> bool:
    text = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
    line_ends = text == ord("\n")
    if b"\r" in block and np.count_nonzero((text[:-1] == ord("\r")) > line_ends[1:]):
        return False
    cell_ends = np.flatnonzero(line_ends | (text == ord(separator)))
    rows = np.count_nonzero(line_ends)
    return len(cell_ends) == rows * width and bool(line_ends[cell_ends[width - 1 :: width]].all())
