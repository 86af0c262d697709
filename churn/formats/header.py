"""Finds the header among a table's first rows, below any title or export details."""

import re
from collections.abc import Iterable, Sequence

from churn.errors import Notice

# The rows in which the header is looked for. It was chosen as far more than any title takes.
HEAD_ROWS = 50
# Notes, cover sheets and lists of ids have one or two columns, and a table of customers has more.
MIN_TABLE_COLUMNS = 3
# A header has at least this share of the names of the row that has most. By judgement, that allows
# for a few unnamed columns, and is still more than a title or a row of groups has.
_MIN_NAME_SHARE = 0.75
# A row above the header is plainly a title if it fills at most this share of the header's cells.
_MAX_TITLE_SHARE = 0.5

_NUMERIC = re.compile(r"[\d\W]*")


def names_in(row: Sequence[str | None]) -> int:
    """How many different cells could be the names of columns."""
    return len({cell.strip() for cell in row if cell and not _NUMERIC.fullmatch(cell)})


def header_at(rows: Sequence[Sequence[str | None]]) -> int:
    """The position of the header, which is the first row with nearly as many names as any."""
    counts = [names_in(row) for row in rows]
    enough = _MIN_NAME_SHARE * max(counts)
    return next(position for position, count in enumerate(counts) if count >= enough)


def header_notices(name: str, rows: Sequence[Sequence[str | None]], where: str) -> list[Notice]:
    """Says where the header was found, if a row above it is too full to be plainly a title.

    `rows` end with the header, and `where` is its place in the file, such as `line 3`.
    """
    *above, header = (sum(1 for cell in row if cell and cell.strip()) for row in rows)
    if header < MIN_TABLE_COLUMNS or max(above, default=0) <= _MAX_TITLE_SHARE * header:
        return []
    fact = f"In {name}, {where} was taken for the header"
    return [Notice("header_guessed", fact, "if that is wrong, put the header in the first row")]


def is_empty(row: Iterable[str | None]) -> bool:
    return not any(cell and cell.strip() for cell in row)
