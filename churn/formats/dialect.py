"""Tells from the top of delimited text what separates its cells, and where its header is."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from churn.errors import InputError, Notice
from churn.formats.encoding import not_in
from churn.formats.header import (
    HEAD_ROWS,
    MIN_TABLE_COLUMNS,
    header_at,
    header_notices,
    is_empty,
    names_in,
)
from churn.formats.signatures import unsupported
from churn.records.spelling import is_id_name
from churn.tables.options import ReadOptions

# If several separators fit equally well, the first of these is taken.
_SEPARATORS = ",;\t|"
# The share of distinct values at which a column is unique, allowing for a few doubled customers.
_NEARLY_UNIQUE = 0.95
# Excel's way to declare the separator in a first line, as in `sep=;`.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE | re.MULTILINE)

# A row of the head, with the number of the line on which it ends.
_Row = tuple[list[str], int]


@dataclass(frozen=True)
class Dialect:
    """The layout of a delimited file, which is settled when the file is opened.

    Attributes:
        separator: The character between cells.
        names: The names of the columns.
        width: The cells in a row. It is one more than the names if only rows end in a separator.
        header_lines: The lines up to the end of the header.
        header_bytes: The bytes in those lines.
        preamble: The cells in those lines.
        notices: What was assumed, where the layout was not plain.
    """

    separator: str
    names: list[str]
    width: int
    header_lines: int
    header_bytes: int
    preamble: list[str]
    notices: list[Notice]


def dialect_of(start: bytes, name: str, options: ReadOptions) -> Dialect:
    """The layout that best fits the `start` of a file in UTF-8."""
    head = start.decode(errors="replace")
    separator, rows = _separated(head)
    if not rows:
        raise InputError(f"{name} is empty", code="empty_file")
    cells = [row for row, _ in rows]
    at = header_at(cells)
    header, header_lines = rows[at]
    if "\0" in "".join(header) or not separator.isascii():
        raise unsupported(name)
    if "\ufffd" in "".join(header):
        raise not_in(name, "UTF-8", options)
    names, top, body = [cell.strip() for cell in header], cells[: at + 1], cells[at + 1 :]
    notices = header_notices(name, top, f"line {header_lines}")
    # Between commas, the extra cell may be half of a number, unless names are quoted as R does it.
    could_be_r = len(names) >= MIN_TABLE_COLUMNS and (separator != "," or head.startswith('"'))
    if could_be_r and _has_row_names(names, body):
        names.insert(0, "")
        fact = f"{name} has no name for its first column, which was taken for R's row names"
        notices.append(Notice("row_names_guessed", fact))
    width = _width(names, body)
    return Dialect(
        separator=separator,
        names=names[:width],
        width=width,
        header_lines=header_lines,
        header_bytes=sum(map(len, start.splitlines(keepends=True)[:header_lines])),
        preamble=[cell for row in top for cell in row],
        notices=notices,
    )


def _separated(head: str) -> tuple[str, list[_Row]]:
    """The separator that is declared or that fits best, and the first rows as it splits them."""
    if declared := _SEPARATOR_LINE.match(head):
        return declared[1], _head_rows(head, declared[1])[1:]
    readings = [(separator, _head_rows(head, separator)) for separator in _SEPARATORS]
    return max(readings, key=lambda reading: _fit(reading[1]))


def _has_row_names(names: list[str], body: list[list[str]]) -> bool:
    """Whether each row starts with a number that the header has no name for, as R writes it."""
    if not body or any(len(row) != len(names) + 1 for row in body[:-1] or body):
        return False
    firsts, seconds = ({"".join(row[at : at + 1]) for row in body} for at in (0, 1))
    # If the id would not be unique, it may be the last column that has lost its name.
    shifts_the_id = is_id_name(names[0]) and len(seconds) < _NEARLY_UNIQUE * len(body)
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
    """Ranks a separator. The right one gives an early header of many names, and rows as long."""
    if not rows:
        return 0, 0, 0
    at = header_at([cells for cells, _ in rows])
    below = [len(cells) for cells, _ in rows[at + 1 :] or rows[:1]]
    return min(names_in(rows[at][0]), median_high(below)), -at, min(len(rows[at][0]), *below)


def _width(names: list[str], body: list[list[str]]) -> int:
    """The cells in a row: as in the header, unless only it or only the rows end in a separator."""
    lengths = Counter(
        len(row) for row in body if len(row) <= len(names) or is_empty(row[len(names) :])
    )
    if lengths[len(names) + 1] > len(body) / 2:
        return len(names) + 1
    if not names[-1] and lengths[len(names) - 1] > len(body) / 2:
        return len(names) - 1
    return len(names)
