"""What a user may say about how a table is read, and how large it may be."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

MB = 2**20
# These two limits bound the memory that one row can take. Both were chosen by judgement.
MOST_COLUMNS = 2_000
LONGEST_ROW = 2 * MB
# A chunk of rows holds about this much text at most, however well its file had packed it.
CHUNK_BYTES = 16 * MB

# Python has codecs that are no character set, and some of them take quadratic time.
_CHARACTER_SETS = re.compile("utf|ascii|iso|latin|cp|gb|big5|euc|shift|koi|mac|tis")

# A callback that is given the name of a stage, and how much of it is done, from 0 to 1.
Progress = Callable[[str, float], None]


def quietly(stage: str, share: float) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class ReadOptions:
    """The user's answers to what a file leaves open, and the limits on its size.

    Attributes:
        encoding: The character set of a text file.
        decimal: The decimal mark, for numbers such as `1,234` that could be read either way.
        sheet: The sheet of a workbook.
        prefix: What starts the names under which the user gives those three, such as `test_`.
        most_unpacked: The most bytes that any file may unpack to.
        most_in_memory: The same for workbooks and JSON documents, which must be read whole.
        most_held: The most bytes of columns that may be held whole, as for a join.
        take_disk: A callback that is told of the bytes written to the temporary folder.
        first_cells: About how many cells will be looked at, which spares a database the rest.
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
        """The placeholder for `encoding`, `decimal` or `sheet` in the advice of a `Notice`."""
        return f"{{{self.prefix}{name}}}"


def encoding_named(name: str) -> str | None:
    """Python's own name for a character set, or None if there is no such set."""
    try:
        known_as = codecs.lookup(name).name
    except LookupError, ValueError:
        return None
    return known_as if _CHARACTER_SETS.match(known_as) else None
