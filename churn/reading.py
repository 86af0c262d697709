"""What a user may say about how a table is read, and how large it may be."""

from dataclasses import dataclass
from typing import Literal

MB = 2**20
MOST_COLUMNS = 2_000
LONGEST_ROW = 2 * MB


@dataclass(frozen=True)
class ReadOptions:
    """The first three settle what a file leaves open.

    `most_in_memory` applies to the unpacked size of workbooks and JSON documents, which cannot be
    read a piece at a time.
    """

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    most_unpacked: int = 65_536 * MB
    most_in_memory: int = 1_024 * MB
