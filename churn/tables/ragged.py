"""Reads any delimited text, with quotes and with rows of the wrong length, by Arrow."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.csv

from churn.reading import LONGEST_ROW

# Rows of the wrong length, by their place among all the rows: their text and how many cells.
Strays = dict[int, tuple[str, int]]


def read_ragged(
    source: Path | bytes, separator: str, width: int, skip: int = 0
) -> Iterator[tuple[pl.DataFrame, Strays]]:
    """The rows below the first `skip` lines, a block at a time.

    Raises `UnicodeError` if the text is not UTF-8, and `EOFError` for a row that does not end.
    """
    ragged: deque[tuple[int, str, int]] = deque()

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append((row.number - skip - 1, row.text, row.actual_columns))
        return "skip"

    names = [str(position) for position in range(width)]
    options = (
        pyarrow.csv.ReadOptions(
            skip_rows=skip, column_names=names, block_size=LONGEST_ROW, use_threads=False
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    done = 0
    for frame in _frames(source, options, names):
        strays: Strays = {}
        while ragged and ragged[0][0] <= done + len(frame) + len(strays):
            number, text, cells = ragged.popleft()
            strays[number - done] = text, cells
        done += len(frame) + len(strays)
        yield frame, strays


def _frames(
    source: Path | bytes, options: tuple[object, ...], names: list[str]
) -> Iterator[pl.DataFrame]:
    is_file = isinstance(source, Path)
    with pa.OSFile(str(source)) if is_file else pa.BufferReader(source) as file:
        size = file.size()
        try:
            yield from map(pl.DataFrame, pyarrow.csv.open_csv(file, *options))
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise UnicodeError from None
            if size > LONGEST_ROW:
                raise EOFError from None
            # What remains is a header with nothing below it, which is the caller's to report.
    # Strays below the last whole row still need a frame.
    yield pl.DataFrame(schema=dict.fromkeys(names, pl.String))
