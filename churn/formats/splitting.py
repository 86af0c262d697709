"""Splits delimited text into rows, so that each is accounted for before its cells are read.

Polars reads cells quickly, but it pads a short row without a word, and a stray quote makes it join
rows. So it is given only rows that have been counted here, with quotes as CSV's rules have them.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from churn.errors import InputError
from churn.records.schema import Flags, Rows
from churn.tables.options import LONGEST_ROW, MB

# The text that is split at once. It is twice `LONGEST_ROW`, so that it always holds a whole row.
_BLOCK = 4 * MB
_QUOTE, _RETURN, _NEWLINE = b'"\r\n'


@dataclass(frozen=True)
class Block:
    """Some whole rows of delimited text.

    Attributes:
        text: The rows.
        ends: Where in `text` each row ends.
        cells: How many cells each row has.
        lines: The line on which each row starts, and then that of the row after the last.
    """

    text: bytes
    ends: Rows
    cells: Rows
    lines: Rows

    @property
    def starts(self) -> Rows:
        starts: Rows = np.r_[0, self.ends[:-1]]
        return starts

    def parts(self, most_rows: int) -> Iterator[Block]:
        """Cuts the block into equal parts, since very short rows would make a huge chunk."""
        size = len(self.ends)
        step = ceil(size / ceil(size / most_rows))
        for first in range(0, size, step):
            rows, start = slice(first, first + step), self.ends[first - 1] if first else 0
            text, lines = self.text[start : self.ends[rows][-1]], self.lines[first : rows.stop + 1]
            yield Block(text, self.ends[rows] - start, self.cells[rows], lines)

    def only(self, rows: Flags) -> bytes:
        """The text of the chosen rows."""
        if rows.all():
            return self.text
        kept = np.repeat(rows, self.ends - self.starts)
        return np.frombuffer(self.text, np.uint8)[kept].tobytes()

    def filled(self, separator: str) -> Flags:
        """The rows that hold more than separators, quotes and spaces."""
        counts = np.ones(256, bool)
        counts[list(f'{separator}" \t\r\n\x1a'.encode())] = False
        text, starts = np.frombuffer(self.text, np.uint8), self.starts
        # One of the first two characters settles nearly every row.
        filled: Flags = counts[text[starts]] | counts[text[np.minimum(starts + 1, self.ends - 1)]]
        return filled if filled.all() else np.logical_or.reduceat(counts[text], starts)


class OpenQuoteError(InputError):
    """A quote is never closed, so the end of its row cannot be found."""

    default_code = "unclosed_quote"

    def __init__(self, name: str, line: int) -> None:
        limit = f"or a row there is over the limit of {LONGEST_ROW // MB} MB"
        super().__init__(f"{name} has an unclosed quote on line {line:,}, {limit}")


def split_rows(
    file: BinaryIO, separator: str, line: int, most_rows: int, name: str
) -> Iterator[Block]:
    """Splits the rest of `file`, which stands at the start of the line numbered `line`."""
    while text := file.read(_BLOCK):
        start, is_last = file.tell() - len(text), not file.read(1)
        if is_last:
            text = text.removesuffix(b"\n") + b"\n"
        else:  # A last carriage return may be half of a line's end.
            text = text[: (text.rfind(b"\n") + 1) or (text.rfind(b"\r", 0, -1) + 1)]
        used, block = len(text), _split(text, separator, line)
        if block is None:
            text, used = _requoted(text, separator)
            block = _split(text, separator, line)
        if block is None:
            raise OpenQuoteError(name, line)
        if (too_long := block.ends - block.starts > LONGEST_ROW).any():
            raise OpenQuoteError(name, block.lines[too_long.argmax()])
        file.seek(start + used)
        line = block.lines[-1]
        yield from block.parts(most_rows)


def _split(text: bytes, separator: str, line: int) -> Block | None:
    """Finds the rows. None if there are none, or if a quote or a line end breaks CSV's rules."""
    if not text.endswith(b"\n"):
        return None
    characters = np.frombuffer(text, np.uint8)
    separators, newlines = characters == ord(separator), characters == _NEWLINE
    returns = characters == _RETURN if b"\r" in text else np.False_
    ends = line_ends = np.flatnonzero(newlines) + 1
    if b'"' in text:
        quotes = characters == _QUOTE
        inside = _odd_so_far(quotes)
        if not _are_paired(quotes, inside, borders=separators | newlines | returns | quotes):
            return None
        separators, returns = separators > inside, returns > inside
        ends = line_ends[~inside[line_ends - 1]]
    if returns.any() and (returns[:-1] > newlines[1:]).any():  # type: ignore[call-overload]
        return None
    cells = np.diff(_count_before(separators, ends), prepend=0) + 1
    return Block(text, ends, cells, line + np.r_[0, line_ends.searchsorted(ends) + 1])


def _are_paired(quotes: Flags, inside: Flags, borders: Flags) -> bool:
    """Whether each quote opens a cell, closes one, or is doubled inside one."""
    opening, closing = quotes & inside, quotes > inside
    return not (
        inside[-1] or (opening[1:] > borders[:-1]).any() or (closing[:-1] > borders[1:]).any()
    )


def _words(flags: Flags) -> NDArray[np.uint64]:
    """The flags as bits, 64 to a word and with room to spare, so that NumPy takes 64 at a step."""
    packed = np.packbits(flags, bitorder="little")
    return np.concatenate([packed, np.zeros(8 - len(packed) % 8, np.uint8)]).view("<u8")


def _count_before(flags: Flags, places: Rows) -> Rows:
    """How many flags are set before each place: a quicker `flags.cumsum()[places - 1]`."""
    words, (word, bit) = _words(flags), np.divmod(places, 64)
    later = np.bitwise_count(words[word] >> bit.astype(np.uint64))
    counts: Rows = np.bitwise_count(words).cumsum(dtype=np.intp)[word] - later
    return counts


def _odd_so_far(flags: Flags) -> Flags:
    """Whether an odd number of flags is set up to each: a quicker `flags.cumsum() % 2 == 1`."""
    words = _words(flags)
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words >> 63)[:-1]
    return np.unpackbits(words.view(np.uint8), count=len(flags), bitorder="little").view(bool)


def _requoted(text: bytes, separator: str) -> tuple[bytes, int]:
    """Rewrites rows by CSV's rules, up to one whose quote stays open. Says how many bytes that was.

    The csv module reads quotes as Excel does: one inside a cell, as in `5" disk`, is only text.
    """
    # Latin-1 keeps each byte as one character.
    source, rewritten, used = io.StringIO(text.decode("latin-1"), newline=""), io.StringIO(), 0
    dialect = {"delimiter": separator, "skipinitialspace": True}
    writer = csv.writer(rewritten, delimiter=separator, lineterminator="\r\n")
    for line in source:
        if '"' not in line:
            rewritten.write(line.rstrip("\r\n") + "\n")
        else:
            try:
                # A second line shows whether the first leaves a quote open.
                cells, *closed = csv.reader([line, "\n"], **dialect)  # type: ignore[arg-type]
                if not closed:
                    source.seek(used)
                    cells = next(csv.reader(source, strict=True, **dialect))  # type: ignore[arg-type]
            except csv.Error:
                break
            writer.writerow(cells)
        used = source.tell()
    return rewritten.getvalue().encode("latin-1"), used
