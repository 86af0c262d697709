"""Tells from the top of delimited text what separates its cells, and where its header is."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from churn.errors import InputError
from churn.formats.encoding import not_in
from churn.formats.header import HEAD_ROWS, header_at, is_empty, names_in
from churn.formats.signatures import unsupported
from churn.records.spelling import is_id_name
from churn.tables.options import ReadOptions

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE | re.MULTILINE)

# A row of the head, with the number of the line on which it ends.
_Row = tuple[list[str], int]


@dataclass(frozen=True)
class Dialect:
    """`width` is the cells in a row: one more than the names, if only rows end in a separator."""

    separator: str
    header_lines: int
    names: list[str]
    width: int
    header_bytes: int
    preamble: list[str]
    has_row_names: bool


def dialect_of(start: bytes, name: str, options: ReadOptions) -> Dialect:
    head = start.decode(errors="replace")
    declared = _SEPARATOR_LINE.match(head)
    readings = {mark: _head_rows(head, mark) for mark in (declared[1] if declared else ",;\t|")}
    separator = max(readings, key=lambda mark: _fit(readings[mark]))
    rows = readings[separator][bool(declared) :]
    if not rows:
        raise InputError(f"{name} is empty")
    at = header_at([cells for cells, _ in rows])
    header, header_lines = rows[at]
    if "\0" in "".join(header) or not separator.isascii():
        raise unsupported(name)
    if "\ufffd" in "".join(header):
        raise not_in(name, "UTF-8", options)
    names, body = [cell.strip() for cell in header], [cells for cells, _ in rows[at + 1 :]]
    # Between commas, the extra cell may be half of a number, unless names are quoted as R does it.
    could_be_r = len(names) > 2 and (separator != "," or head.startswith('"'))
    if has_row_names := could_be_r and _has_row_names(names, body):
        names.insert(0, "")
    width = _width(names, body)
    header_bytes = sum(map(len, start.splitlines(keepends=True)[:header_lines]))
    preamble = [cell for cells, _ in rows[: at + 1] for cell in cells]
    return Dialect(
        separator, header_lines, names[:width], width, header_bytes, preamble, has_row_names
    )


def _has_row_names(names: list[str], body: list[list[str]]) -> bool:
    """R starts each row with its number, and gives that column no name."""
    if not body or any(len(row) != len(names) + 1 for row in body[:-1] or body):
        return False
    firsts, seconds = ({"".join(row[at : at + 1]) for row in body} for at in (0, 1))
    # If the id would not be unique, it may be the last column that has lost its name.
    shifts_the_id = is_id_name(names[0]) and len(seconds) < 0.95 * len(body)
    numbered = len(firsts) == len(body) and all(map(str.isdecimal, firsts))
    return numbered and not shifts_the_id and not is_empty(row[-1] for row in body)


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


def _fit(rows: list[_Row]) -> tuple[int, int, int]:
    """The right separator gives an early header of many names, above rows about as long."""
    if not rows:
        return 0, 0, 0
    at = header_at([cells for cells, _ in rows])
    below = [len(cells) for cells, _ in rows[at + 1 :] or rows[:1]]
    return min(names_in(rows[at][0]), median_high(below)), -at, min(len(rows[at][0]), *below)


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
