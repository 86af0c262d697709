"""What a user may say about how a table is read, and how large it may be."""

from dataclasses import dataclass
from typing import Literal

MB = 2**20
MOST_COLUMNS = 2_000
LONGEST_ROW = 2 * MB


@dataclass(frozen=True)
class ReadOptions:
    """The first three settle what one file leaves open.

    `prefix` starts the names under which the user gives them: `test_` for `test_sheet`.
    `most_in_memory` applies to the unpacked size of workbooks and JSON documents, which cannot be
    read a piece at a time. `most_for_a_sheet` bounds the memory that loading a sheet may take.
    """

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    prefix: str = ""
    most_unpacked: int = 65_536 * MB
    most_in_memory: int = 1_024 * MB
    most_for_a_sheet: int | None = None

    def parameter(self, name: str) -> str:
        """One of the first three, as the advice in a `Message` names it."""
        return f"{{{self.prefix}{name}}}"
