"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from churn.errors import InputError, TooLargeError
from churn.phrases import figure, listed
from churn.reading import MB, ReadOptions
from churn.tables.header import HEAD_ROWS, header_at, is_empty, names_in
from churn.tables.notation import WrittenTable
from churn.tables.table import Chunk, cell_text
from churn.tables.unpack import too_large

_FILLED_CELL = re.compile(rb'c r="([A-Z]+)([0-9]+)"[^>/]*>')
_BYTES_A_CELL = 24


class WorkbookTable(WrittenTable):
    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        self._path = path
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
        heads = {sheet: list(islice(self._rows(sheet), HEAD_ROWS)) for sheet in names}
        filled = [sheet for sheet, head in heads.items() if head]
        tables = [sheet for sheet in filled if _is_table(heads[sheet])] or filled
        if not tables:
            raise InputError(f"{name} is empty")
        if len(tables) > 1:
            raise InputError(
                f"{name} has several sheets that could be the table: {listed(tables)};"
                " choose one with --sheet"
            )
        return tables[0], heads[tables[0]]

    def _rows(self, sheet_name: str) -> Iterator[list[str | None]]:
        with self._path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = book.get_sheet_by_name(sheet_name, load_merged_cells=False)
        if not sheet.height:
            return
        for done, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
            self.share_read = done / (sheet.total_height + 1)
            if not is_empty(row := list(map(_text, cells))):
                yield row

    def _read(self, wanted: Sequence[int], numbers: Collection[int]) -> Iterator[Chunk]:
        rows = islice(self._rows(self._sheet), self._header_rows, None)
        while part := list(islice(rows, self._chunk_rows)):
            columns = {at: pl.Series([row[at] for row in part], dtype=pl.String) for at in wanted}
            yield Chunk(len(part), columns)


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
            rows, letters = 0, {b"A"}
            with archive.open(member) as xml:
                while cells := _FILLED_CELL.findall(xml.read(MB)):
                    columns, numbers = zip(*cells, strict=True)
                    rows = max(rows, *map(int, set(numbers)))
                    letters.update(columns)
            last = max(letters, key=lambda column: (len(column), column))
            width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
            if rows * width > limit // _BYTES_A_CELL:
                raise TooLargeError(
                    f"{name} has a sheet that reaches {last.decode()}{rows}, past the limit of"
                    f" {limit // _BYTES_A_CELL:,} cells; clear stray cells, or save it as CSV"
                )
