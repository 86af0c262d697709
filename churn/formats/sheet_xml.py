"""Looks through an xlsx sheet for formulas that were never calculated, and for merged cells.

Programs that write workbooks store 0, or nothing, as a formula's result, and ask Excel to calculate
on opening. Any other reader takes that for the value.
"""

import re
import zipfile
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl

from churn.tables.options import MB

# The XML that is searched at once. Chosen by judgement, to keep memory flat.
_BLOCK = 4 * MB
_WORKBOOK = "xl/workbook.xml"
_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ >/]")
_FORMULA_CELL = (
    r'<(?:\w+:)?c\s(?<attributes>[^>]*?\br="(?<column>[A-Z]+)(?<row>[0-9]+)"[^>]*)>\s*'
    r"<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)\s*(?:<(?:\w+:)?v>(?<value>[^<]*))?"
)
# Any merged range that is not plainly within one row.
_MERGED_DOWN = re.compile(rb'mergeCell\s(?!ref="[A-Z]+([0-9]+):[A-Z]+\1")')


class Survey(NamedTuple):
    """What a sheet's XML shows. `uncalculated` has the rows of such formulas, by column from 0."""

    uncalculated: dict[int, list[int]]
    may_merge_down: bool


def survey(path: Path, sheet: str) -> Survey:
    """Looks through one sheet. In any form but xlsx it finds no formulas, and merges may exist."""
    if not zipfile.is_zipfile(path):
        return Survey({}, True)
    with zipfile.ZipFile(path) as archive:
        if _WORKBOOK not in archive.namelist():
            return Survey({}, True)
        book = ElementTree.fromstring(archive.read(_WORKBOOK))
        cells, merges = _formula_cells(archive, _member(archive, book, sheet))
    value = pl.col("value").fill_null("")
    unknown = (value == "") & ~pl.col("attributes").str.contains('t="str"', literal=True)
    if book.find("{*}calcPr[@fullCalcOnLoad]") is not None:
        # If the program stored any real result in a column, its zeros are real too.
        unknown |= value.is_in(["", "0"]).all().over("column")
    grouped = cells.filter(unknown).group_by("column").agg(pl.col("row").cast(pl.Int64))
    by_column = {_position(letters): rows for letters, rows in grouped.iter_rows()}
    return Survey(by_column, merges)


def _member(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    """The path of a sheet's XML inside the archive."""
    entry = next(
        element for element in book.iterfind(".//{*}sheet") if element.get("name") == sheet
    )
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(element.attrib["Target"] for element in links if element.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _formula_cells(archive: zipfile.ZipFile, member: str) -> tuple[pl.DataFrame, bool]:
    """The cells that have a formula, and whether any cells may be merged down rows."""
    matches, rest, merges = [pl.Series(dtype=pl.String)], b"", False
    with archive.open(member) as xml:
        while block := xml.read(_BLOCK):
            text, _, rest = (rest + block).rpartition(b"row>")
            merges = merges or bool(_MERGED_DOWN.search(text))
            if b"f>" in text and _FORMULA_TAG.search(text):
                matches.append(
                    pl.Series([text.decode("latin-1")]).str.extract_all(_FORMULA_CELL)[0]
                )
    cells = pl.concat(matches).str.extract_groups(_FORMULA_CELL).struct.unnest()
    return cells, merges or bool(_MERGED_DOWN.search(rest))


def _position(letters: str) -> int:
    """A column's position from its letters: 0 for `A`, and 26 for `AA`."""
    digits = (ascii_uppercase.index(letter) + 1 for letter in reversed(letters))
    position: int = sum(digit * len(ascii_uppercase) ** power for power, digit in enumerate(digits))
    return position - 1
