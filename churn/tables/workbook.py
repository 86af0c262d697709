"""Excel workbooks."""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from string import ascii_uppercase, digits
from typing import IO

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from churn.errors import InputError, TooLargeError
from churn.phrases import figure, listed
from churn.reading import MB, ReadOptions
from churn.tables.header import HEAD_ROWS, header_at, is_empty, names_in
from churn.tables.notation import WrittenTable
from churn.tables.table import Chunk, cell_text
from churn.tables.unpack import too_large

_FILLED_CELL = r'c r="[A-Z]{1,9}0*[0-9]{1,12}"[^>/]*>'
_LONGEST_TAG = 200
_BYTES_A_CELL = 24


class WorkbookTable(WrittenTable):
    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        # A sheet is slow to load and large, so the last one is kept.
        self._path, self._loaded = path, lru_cache(maxsize=1)(partial(_load, path))
        try:
            _refuse_size(name, path, options.most_in_memory)
            self._sheet, head = self._choose(name, options.sheet)
        except (CalamineError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"{name} is a damaged workbook; export it again") from None
        self._header_rows = header_at(head) + 1
        names = [(cell or "").strip() for cell in head[self._header_rows - 1]]
        super().__init__(name, names, options)

    def _choose(self, name: str, wanted: str | None) -> tuple[str, list[list[str | None]]]:
        """The named sheet, or the only visible one that looks like a table; and its first rows."""
        with self._path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = book.sheets_metadata
        if wanted is None:
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        else:
            names = [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]
        if not names:
            known = listed(sheet.name for sheet in sheets)
            raise InputError(f"{name} has no sheet {wanted}; its sheets are {known}")
        heads = {
            sheet: [list(map(_text, row)) for row in islice(self._rows(sheet), HEAD_ROWS)]
            for sheet in reversed(names)
        }
        filled = [sheet for sheet in names if heads[sheet]]
        tables = [sheet for sheet in filled if _is_table(heads[sheet])] or filled
        if not tables:
            raise InputError(f"{name} is empty")
        if len(tables) > 1:
            raise InputError(
                f"{name} has several sheets that could be the table: {listed(tables)};"
                " choose one with --sheet"
            )
        return tables[0], heads[tables[0]]

    def _rows(self, sheet_name: str) -> Iterator[Sequence[object]]:
        sheet = self._loaded(sheet_name)
        if not (height := sheet.height and sheet.total_height + 1):
            return
        for done, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
            self.share_read = done / height
            if not is_empty(map(_text, cells)):
                yield cells

    def _read(self, wanted: Sequence[int], numbers: Collection[int]) -> Iterator[Chunk]:
        rows = islice(self._rows(self._sheet), self._header_rows, None)
        while part := list(islice(rows, self._chunk_rows)):
            columns = {at: _column([row[at] for row in part], at in numbers) for at in wanted}
            yield Chunk(len(part), columns)


def _load(path: Path, sheet_name: str) -> CalamineSheet:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        return book.get_sheet_by_name(sheet_name, load_merged_cells=False)


def _column(cells: list[object], as_numbers: bool) -> pl.Series:
    if not set(map(type, cells)) <= {float, type(None)}:
        return pl.Series(list(map(_text, cells)), dtype=pl.String)
    if as_numbers:
        return pl.Series(cells, dtype=pl.Float64)
    return pl.Series(list(map(cache(_text), cells)), dtype=pl.String)


def _text(cell: object) -> str | None:
    if type(cell) is float:
        # A true number must not look like the ambiguous text `1.234`.
        text = figure(cell)
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    return cell.value if isinstance(cell, CellError) else cell_text(cell)


def _is_table(head: list[list[str | None]]) -> bool:
    """Notes and cover sheets have one or two columns, or nothing below their first row."""
    at = header_at(head)
    return names_in(head[at]) >= 3 and len(head) > at + 1


def _refuse_size(name: str, path: Path, limit: int) -> None:
    """A sheet is held as a full rectangle, so one far-flung cell could take all memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise too_large(name, limit, "save it as CSV")
        for member in archive.namelist():
            with archive.open(member) as xml:
                last, rows = _reach(xml)
            width = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(last[::-1]))
            if rows * width > limit // _BYTES_A_CELL:
                raise TooLargeError(
                    f"{name} has a sheet that reaches {last}{rows}, past the limit of"
                    f" {limit // _BYTES_A_CELL:,} cells; clear stray cells, or save it as CSV"
                )


def _reach(xml: IO[bytes]) -> tuple[str, int]:
    """The last column and the last row that hold anything."""
    letters, rows, text = {"A"}, 0, ""
    while block := xml.read(4 * MB):
        text = text[-_LONGEST_TAG:] + block.decode("latin-1")
        tags = pl.Series([text]).str.extract_all(_FILLED_CELL)[0]
        places = tags.str.slice(len('c r="')).str.splitn('"', 2).struct[0]
        numbers = places.str.strip_chars_start(ascii_uppercase).cast(pl.Float64)
        rows = max(rows, int(numbers.to_numpy().max(initial=0)))
        letters.update(places.str.strip_chars_end(digits).unique())
    return max(letters, key=lambda column: (len(column), column)), rows
