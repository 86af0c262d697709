"""Reads workbooks (xlsx, xlsb, xls and ods), and chooses the sheet that holds the table."""

import subprocess
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from churn.errors import InputError, Notice, TooLargeError
from churn.formats.header import (
    HEAD_ROWS,
    MIN_TABLE_COLUMNS,
    header_at,
    header_notices,
    is_empty,
    names_in,
)
from churn.formats.notation import WrittenTable
from churn.formats.sheet_xml import survey
from churn.formats.unpack import too_large
from churn.phrases import listed
from churn.tables.options import MB, ReadOptions
from churn.tables.table import INEXACT_FROM, Chunk, as_text, cell_text

_NUMBERS = frozenset([int, float])
# Below this, Python spells a float with an exponent, and Polars may not.
_SMALLEST_PLAIN = 1e-4
# A trial load takes time, so a workbook that unpacks to more than an upload may is spared it.
_LARGEST_TRIED = 64 * MB
# The memory that a trial load may take. By judgement, it is six times the largest workbook tried.
_MEMORY_FOR_A_SHEET = 384 * MB
_CLEAR_CELLS = "clear stray cells and long notes, or save it as CSV"
_UNCALCULATED = (
    "has a formula in {} that was never calculated; open the workbook in a spreadsheet program,"
    " recalculate and save it"
)
_TRIAL_LOAD = """
import resource, sys, python_calamine
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
book = python_calamine.CalamineWorkbook.from_filelike(sys.stdin.buffer)
for name in book.sheet_names:
    try:
        book.get_sheet_by_name(name, load_merged_cells=False)
    except python_calamine.CalamineError:
        pass
"""


_Ranges = Sequence[tuple[tuple[int, int], tuple[int, int]]]


class _Sheet(NamedTuple):
    """A loaded sheet.

    `merged` has at least the merged ranges that span rows. `uncalculated` has the rows of the
    formulas that were never calculated, by column.
    """

    cells: CalamineSheet
    merged: _Ranges
    uncalculated: dict[int, list[int]]


class SheetTable(WrittenTable):
    """One sheet. Its header is found here, and a sheet that holds nothing has no columns."""

    def __init__(self, name: str, options: ReadOptions, load: Callable[[], _Sheet]) -> None:
        self._load = load
        numbered = list(islice(self._rows(), HEAD_ROWS))
        head = [list(map(_text, cells)) for _, cells in numbered]
        self._header_rows = header_at(head) + 1 if head else 0
        top = head[: self._header_rows]
        header = top[-1] if top else []
        super().__init__(name, [(cell or "").strip() for cell in header], options)
        self._preamble = [cell for row in top for cell in row if cell]
        self.looks_like_customers = names_in(header) >= MIN_TABLE_COLUMNS and len(head) > len(top)
        if top:
            header_number, _ = numbered[len(top) - 1]
            self.notices += header_notices(name, top, f"sheet row {header_number}")

    def _rows(self) -> Iterator[tuple[int, Sequence[object]]]:
        """Each row that holds anything, with its number in the sheet."""
        sheet, merged, _ = self._load()
        if not (height := sheet.height and sheet.total_height + 1):
            return
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        for number, cells in enumerate(_unmerged(sheet, merged, rows), 1):
            self.share_read = number / height
            # A row that has a number is not empty, which saves turning its cells into text.
            if not _NUMBERS.isdisjoint(map(type, cells)) or not is_empty(map(_text, cells)):
                yield number, cells

    @cached_property
    def _uncalculated(self) -> dict[int, list[int]]:
        sheet, _, by_column = self._load()
        return {column - (sheet.start or (0, 0))[1]: rows for column, rows in by_column.items()}

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        rows = islice(self._rows(), self._header_rows, None)
        while part := list(islice(rows, self._chunk_rows)):
            numbers, cells = zip(*part, strict=True)
            columns = {at: _column(list(map(itemgetter(at), cells))) for at in wanted}
            sheet_rows = np.array(numbers)
            faults: dict[int, str] = {}
            for at in self._uncalculated.keys() & columns.keys():
                unknown = np.flatnonzero(np.isin(sheet_rows, self._uncalculated[at])).tolist()
                columns[at].scatter(unknown, None)
                faults |= dict.fromkeys(unknown, _UNCALCULATED.format(self.names[at]))
            yield Chunk(len(part), columns, faults, numbers=sheet_rows, unit="sheet row")


def open_workbook(name: str, path: Path, options: ReadOptions, every: bool) -> list[SheetTable]:
    """Opens the sheet that `options` name, or else `every` sheet, or else the likeliest one."""
    with _reading(name):
        _refuse_size(name, path, options)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [
                sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
            ]
    if options.sheet is not None:
        titles = [
            sheet.name for sheet in sheets if sheet.name.casefold() == options.sheet.casefold()
        ]
        if not titles:
            known = listed(sheet.name for sheet in sheets)
            raise InputError(
                f"{name} has no sheet {options.sheet}; its sheets are {known}", code="missing_sheet"
            )
    else:
        titles = [
            sheet.name for sheet in sheets if every or sheet.visible == SheetVisibleEnum.Visible
        ]

    # A sheet is slow to load and large, so only the latest is kept. Opening them in reverse leaves
    # the first one loaded, which is usually the one that is read.
    load = lru_cache(maxsize=1)(partial(_load, name, path))
    tables = {}
    for title in reversed(titles):
        called = f"the sheet {title} of {name}" if every and titles[1:] else name
        tables[title] = SheetTable(called, options, partial(load, title))
    filled = {title: tables[title] for title in titles if tables[title].names}
    if not filled:
        raise InputError(f"{name} is empty", code="empty_file")
    if every or len(filled) == 1:
        return list(filled.values())
    return [_likeliest_sheet(name, filled, options)]


def _likeliest_sheet(name: str, sheets: dict[str, SheetTable], options: ReadOptions) -> SheetTable:
    """The only one of several sheets that looks like a table, with a notice. Otherwise it asks."""
    # A sheet as wide as the table may be the rest of it, with no header.
    widths = {len(table.names) for table in sheets.values() if table.looks_like_customers}
    titles = [title for title, table in sheets.items() if len(table.names) in widths]
    option = options.parameter("sheet")
    if len(titles) != 1:
        raise InputError(
            f"{name} has several sheets that could be the table: {listed(titles or sheets)}",
            f"choose one with {option}",
            code="several_sheets",
            values={"sheets": titles or list(sheets)},
        )
    [title] = titles
    fact = f"{name} has several sheets, of which only {title} was read"
    notice = Notice("sheet_guessed", fact, f"{option} overrules that", values={"sheet": title})
    sheets[title].notices.insert(0, notice)
    return sheets[title]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Turns the failures of the libraries that read a workbook into errors for the user."""
    try:
        yield
    except PasswordError:
        raise InputError(
            f"{name} has a password; save it without one", code="password_protected"
        ) from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError) as error:
        if "limit exceeded" in str(error):
            limit = "past the limit of 100 million cells"
            raise TooLargeError(
                f"{name} has a sheet that reaches {limit}; {_CLEAR_CELLS}"
            ) from None
        raise InputError(
            f"{name} is a damaged workbook, or is none; export it again", code="damaged_file"
        ) from None


def _load(name: str, path: Path, title: str) -> _Sheet:
    with _reading(name), path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        uncalculated, may_merge_down = survey(path, title)
        if may_merge_down:  # Finding them reads the sheet a second time.
            with suppress(MergedCellsNotSupported):  # Not in ods.
                cells = book.get_sheet_by_name(title, load_merged_cells=True)
                return _Sheet(cells, cells.merged_cell_ranges, uncalculated)
        return _Sheet(book.get_sheet_by_name(title, load_merged_cells=False), [], uncalculated)


def _unmerged(
    sheet: CalamineSheet, ranges: _Ranges, rows: Iterator[list[Any]]
) -> Iterator[list[Any]]:
    """The rows, with a cell that is merged down several of them repeated in each."""
    merged: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for (top, left), (bottom, right) in ranges:
        if left == right and 0 <= (column := left - (sheet.start or (0, 0))[1]) < sheet.width:
            merged[top].append((column, bottom))
    running: dict[int, tuple[object, int]] = {}
    for number, cells in enumerate(rows):
        for column, (cell, bottom) in running.items():
            if number <= bottom:
                cells[column] = cell
        if number in merged:
            running |= {column: (cells[column], bottom) for column, bottom in merged[number]}
        yield cells


def _column(cells: list[object]) -> pl.Series:
    """The `_text` of each cell. A column of only text, or of everyday numbers, is taken at once."""
    kinds = {*map(type, cells)} - {type(None)}
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if kinds <= _NUMBERS:
        numbers = pl.Series(cells, dtype=pl.Float64)
        if ((numbers == 0) | numbers.abs().is_between(_SMALLEST_PLAIN, INEXACT_FROM, "left")).all():
            return as_text(numbers).str.replace(r"\.[0-9]{3}$", "${0}0")
    return pl.Series(list(map(_text, cells)), dtype=pl.String)


def _text(cell: object) -> str | None:
    text = cell.value if isinstance(cell, CellError) else cell_text(cell)
    # A true number must not look like the ambiguous text `1.234`.
    if text and type(cell) is float and text[-4:-3] == "." and "e" not in text:
        return text + "0"
    return text


def _refuse_size(name: str, path: Path, options: ReadOptions) -> None:
    """Raises if a workbook is too large unpacked, or would take too much memory to load."""
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > options.most_in_memory:
        raise too_large(name, options.most_in_memory, "save it as CSV")
    # A sheet is held as a full rectangle, with each shared text repeated, so a small file can take
    # gigabytes. Running out of memory aborts the process, so another process tries first.
    if size <= _LARGEST_TRIED:
        most = _MEMORY_FOR_A_SHEET
        with path.open("rb") as file:
            command = [sys.executable, "-P", "-c", _TRIAL_LOAD, str(most)]
            trial = subprocess.run(command, stdin=file, capture_output=True)
        if trial.returncode < 0 or b"MemoryError" in trial.stderr:
            limit = f"the limit of {most // MB:,} MB of memory"
            raise TooLargeError(f"{name} has a sheet that takes over {limit}; {_CLEAR_CELLS}")
