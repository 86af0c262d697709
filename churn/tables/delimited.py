"""CSV and its relatives, in UTF-8."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import median_high

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from churn.errors import InputError
from churn.phrases import counted
from churn.reading import LONGEST_ROW, MB, ReadOptions
from churn.tables.header import HEAD_ROWS, header_at, is_empty, names_in
from churn.tables.notation import WrittenTable
from churn.tables.table import Chunk
from churn.tables.unpack import not_in, start_of

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE | re.MULTILINE)

# A row of the head, with the number of the line on which it ends.
_Row = tuple[list[str], int]


class DelimitedTable(WrittenTable):
    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        head = start_of(path, LONGEST_ROW).decode(errors="replace")
        declared = _SEPARATOR_LINE.match(head)
        readings = {mark: _head_rows(head, mark) for mark in (declared[1] if declared else ",;\t|")}
        self._separator = max(readings, key=lambda mark: _fit(readings[mark]))
        rows = readings[self._separator][bool(declared) :]
        if not rows:
            raise InputError(f"{name} is empty")
        at = header_at([cells for cells, _ in rows])
        header, self._header_lines = rows[at]
        if "\0" in "".join(header) or not self._separator.isascii():
            raise InputError(f"{name} is not a table: churn reads CSV, xlsx, Parquet and JSON")
        if "\ufffd" in "".join(header):
            raise not_in(name, "UTF-8")
        names = [cell.strip() for cell in header]
        self._width = _width(names, [cells for cells, _ in rows[at + 1 :]])
        super().__init__(name, names[: self._width], options)
        self._path = path
        with path.open("rb") as file:
            self._quoted = any(b'"' in block for block in iter(lambda: file.read(MB), b""))
        self.points_may_group = self._separator != "," or self._quoted
        self.point_by_default = self._separator != ";"

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        # Arrow leaves ragged rows out, so each is put back, by its number, as a row of nulls.
        ragged: deque[tuple[int, str, int]] = deque()

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append((row.number - self._header_lines - 1, row.text, row.actual_columns))
            return "skip"

        done = 0
        for frame in self._frames(set_aside):
            strays: dict[int, tuple[str, int]] = {}
            while ragged and ragged[0][0] <= done + len(frame) + len(strays):
                number, text, cells = ragged.popleft()
                strays[number - done] = text, cells
            done += len(frame) + len(strays)
            yield self._chunk(frame, strays, wanted)

    def _frames(self, set_aside: object) -> Iterator[pl.DataFrame]:
        names = [str(position) for position in range(self._width)]
        size = self._path.stat().st_size
        try:
            with pa.OSFile(str(self._path)) as file:
                reader = pyarrow.csv.open_csv(
                    file,
                    pyarrow.csv.ReadOptions(
                        skip_rows=self._header_lines,
                        column_names=names,
                        block_size=LONGEST_ROW,
                        use_threads=False,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self._separator,
                        newlines_in_values=self._quoted,
                        invalid_row_handler=set_aside,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(names, pa.string()),
                        null_values=[""],
                        strings_can_be_null=True,
                    ),
                )
                for blocks, batch in enumerate(reader, 1):
                    self.share_read = min(1.0, blocks * LONGEST_ROW / size)
                    yield pl.DataFrame(batch)
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise not_in(self.name, "UTF-8") from None
            if size > LONGEST_ROW:
                raise InputError(
                    f"{self.name} has a quote that is never closed,"
                    f" or a row over the limit of {LONGEST_ROW // MB} MB"
                ) from None
            # What remains is a header with nothing below it, which `chunks` reports.
        yield pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def _chunk(
        self, frame: pl.DataFrame, strays: dict[int, tuple[str, int]], wanted: Sequence[int]
    ) -> Chunk:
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
            overrun = ~_blank(frame.to_series(-1))
            faults |= dict.fromkeys(overrun.arg_true(), "has more cells than the header has names")

        empty = np.arange(len(frame))
        for cells in frame:
            if len(empty):
                empty = empty[
                    _blank(cells if len(empty) == len(cells) else cells[empty]).to_numpy()
                ]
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


def _blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars_start() == "").fill_null(True)


def _head_rows(head: str, separator: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[_Row] = []
    try:
        filled = ((cells, reader.line_num) for cells in reader if not is_empty(cells))
        for row in islice(filled, HEAD_ROWS):
            rows.append(row)
    except csv.Error:
        pass  # A cell too long for the csv module. The rows above it are enough to go on.
    return rows


def _fit(rows: list[_Row]) -> tuple[int, int]:
    """The right separator gives an early header of many names, above rows about as long."""
    if not rows:
        return 0, 0
    at = header_at([cells for cells, _ in rows])
    below = [len(cells) for cells, _ in rows[at + 1 :] or rows[:1]]
    return min(names_in(rows[at][0]), median_high(below)), -at


def _width(names: list[str], body: list[list[str]]) -> int:
    """The header's length, unless only the header or only the rows end with a separator."""
    lengths = Counter(
        len(row) for row in body if len(row) <= len(names) or is_empty(row[len(names) :])
    )
    if lengths[len(names) + 1] > len(body) / 2:
        return len(names) + 1
    if not names[-1] and lengths[len(names) - 1] > len(body) / 2:
        return len(names) - 1
    return len(names)
