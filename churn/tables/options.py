"""What a user may say about how a table is read, and how large it may be."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

MB = 2**20
MOST_COLUMNS = 2_000
LONGEST_ROW = 2 * MB
# A chunk of rows holds about this much text at most, however well its file had packed it.
CHUNK_BYTES = 16 * MB

# Python has codecs that are no character set, and some of them take quadratic time.
_CHARACTER_SETS = re.compile("utf|ascii|iso|latin|cp|gb|big5|euc|shift|koi|mac|tis")

# Is told the stage's name, and how much of it is done, from 0 to 1.
Progress = Callable[[str, float], None]


def quietly(stage: str, share: float) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class ReadOptions:
    """The first three settle what one file leaves open.

    `prefix` starts the names under which the user gives them: `test_` for `test_sheet`.
    `most_in_memory` applies to the unpacked size of workbooks and JSON documents, which cannot be
    read a piece at a time. `most_held` bounds the columns that are held whole, as for a join.
    `take_disk` is told of the bytes that are written to the temporary folder. `first_cells` says
    that only about so many will be looked at, which spares a database the rest.
    """

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    prefix: str = ""
    most_unpacked: int = 65_536 * MB
    most_in_memory: int = 1_024 * MB
    most_held: int | None = None
    take_disk: Callable[[int], None] = lambda size: None
    first_cells: int | None = None

    def parameter(self, name: str) -> str:
        """One of the first three, as the advice in a `Notice` names it."""
        return f"{{{self.prefix}{name}}}"


def encoding_named(name: str) -> str | None:
    """Python's own name for a character set, or None if there is no such set."""
    try:
        known_as = codecs.lookup(name).name
    except LookupError, ValueError:
        return None
    return known_as if _CHARACTER_SETS.match(known_as) else None
