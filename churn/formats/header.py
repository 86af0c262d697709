"""Finds the header among a table's first rows, below any title or export details."""

import re
from collections.abc import Iterable, Sequence

HEAD_ROWS = 50

_NUMERIC = re.compile(r"[\d\W]*")


def names_in(row: Sequence[str | None]) -> int:
    """How many different cells could be the names of columns."""
    return len({cell.strip() for cell in row if cell and not _NUMERIC.fullmatch(cell)})


def header_at(rows: Sequence[Sequence[str | None]]) -> int:
    """The first row with nearly as many names as any. A title or a row of groups has far fewer."""
    counts = [names_in(row) for row in rows]
    return next(place for place, count in enumerate(counts) if count >= 0.75 * max(counts))


def is_empty(row: Iterable[str | None]) -> bool:
    return not any(cell and cell.strip() for cell in row)
