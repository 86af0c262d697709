"""Reads JSON Lines: a regular file as typed columns, and any other as records."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress, islice, repeat
from operator import attrgetter, countOf
from pathlib import Path
from types import NoneType
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl
from msgspec import NODEFAULT, UNSET, UnsetType

from churn.errors import InputError, TooLargeError
from churn.formats.documents import BrokenLine, RecordTable
from churn.records.json_parser import has_only, parse
from churn.records.schema import Rows
from churn.records.spelling import fold_key
from churn.tables.options import LONGEST_ROW, MB
from churn.tables.table import INEXACT_FROM, Chunk, Table, refuse_width

# Whole numbers of up to 18 digits fit in 64 bits.
_INT64_BOUND = 10**18
_Integer = Annotated[int, msgspec.Meta(gt=-_INT64_BOUND, lt=_INT64_BOUND)]
_Float = Annotated[float, msgspec.Meta(gt=-INEXACT_FROM, lt=INEXACT_FROM)]

# A key's type for msgspec and for Polars, by the kinds of value that it has besides null.
_TYPES: dict[frozenset[type], tuple[Any, Any]] = {
    frozenset(): (None, pl.String),
    frozenset([str]): (str | None, pl.String),
    frozenset([bool]): (bool | None, pl.Boolean),
    frozenset([int]): (_Integer | None, pl.Int64),
    frozenset([float]): (_Float | None, pl.Float64),
    frozenset([int, float]): (_Float | None, pl.Float64),
}

# Blocks are about 2 MB, so a chunk is about 8 MB of text. Chosen by judgement.
_BLOCKS_A_CHUNK = 4
# The most cells in a block, which is about all that its bytes could spell out. Short lines that
# lack most of many keys would otherwise stand for a huge table.
_MOST_CELLS = 1_000_000

# For each key, the types of its values. A key that some line lacks has `UnsetType` among them.
_Kinds = dict[str, frozenset[type]]


class RegularLines(Table):
    """JSON Lines of flat objects, where some line has all the keys and each key has one type.

    `numbers` has the numbers of the lines that hold anything, for each block of the file.
    """

    def __init__(self, name: str, path: Path, kinds: _Kinds, numbers: list[Rows]) -> None:
        super().__init__(name, list(kinds))
        self._path, self._kinds, self._numbers = path, kinds, numbers

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        keys, blocks = [self.names[at] for at in wanted], _blocks(self._path)
        schema = {key: _TYPES[self._kinds[key] - {UnsetType}][1] for key in keys}
        for start in range(0, len(self._numbers), _BLOCKS_A_CHUNK):
            text = b"".join(islice(blocks, _BLOCKS_A_CHUNK))
            numbers = np.concatenate(self._numbers[start : start + _BLOCKS_A_CHUNK])
            self.share_read = start / len(self._numbers)
            if len(numbers):
                cells = pl.read_ndjson(text, schema=schema) if wanted else ()
                if wanted and len(cells) != len(numbers):
                    raise InputError(
                        f"{self.name} has changed while it was being read", code="file_changed"
                    )
                columns = dict(zip(wanted, cells, strict=True))
                yield Chunk(len(numbers), columns, numbers=numbers, unit="line")


def is_json_lines(path: Path) -> bool:
    """Whether each of the first two lines that hold anything starts an object."""
    with path.open(encoding="utf-8", errors="replace") as file:
        filled = filter(str.strip, iter(lambda: file.readline(LONGEST_ROW), ""))
        lines = [line.strip() for line in islice(filled, 2)]
    return len(lines) == 2 and all(line.startswith("{") for line in lines)


def open_json_lines(name: str, path: Path) -> Table:
    return _as_regular(name, path) or RecordTable(
        name, lambda: ((list(map(_parsed, lines)), at) for lines, at in _lines(name, path))
    )


def _as_regular(name: str, path: Path) -> RegularLines | None:
    """The file as typed columns, or None if it is not regular.

    Polars silently converts a value of the wrong type, so msgspec checks every line first.
    """
    kinds: _Kinds = {}
    fits, line_numbers = None, []
    for lines, numbers in _lines(name, path):
        line_numbers.append(numbers)
        if lines and not (fits and fits(lines)):
            kinds = _widened(kinds, lines)
            refuse_width(name, len(kinds))
            if not ((fits := _test_of(kinds)) and fits(lines)):
                return None
    return RegularLines(name, path, kinds, line_numbers)


def _widened(kinds: _Kinds, lines: list[bytes]) -> _Kinds:
    """Adds the keys and types of these lines to `kinds`.

    The result is empty unless some line has all the keys, since keys that never meet may be two
    spellings of one.
    """
    records: list[Any] = list(map(_parsed, lines))
    if {*map(type, records)} != {dict}:
        return {}
    keys = max(kinds, *records, key=len)
    if not {*keys}.issuperset(chain(kinds, *records)) or len({*map(fold_key, keys)}) < len(keys):
        return {}
    if len(keys) * len(records) > _MOST_CELLS:
        return {}
    before = frozenset([UnsetType] if kinds else [])
    return {
        key: kinds.get(key, before)
        | {type(record.get(key, UNSET)) for record in records} - {NoneType}
        for key in keys
    }


def _test_of(kinds: _Kinds) -> Callable[[list[bytes]], bool] | None:
    """A test of whether lines have only these keys, each once, with values of these types.

    It is None if some key's values would not fit one typed column.
    """
    if not kinds or any(types - {UnsetType} not in _TYPES for types in kinds.values()):
        return None
    keys = {f"key_{place}": key for place, key in enumerate(kinds)}
    optional = [slot for slot, key in keys.items() if UnsetType in kinds[key]]
    slots = [
        (slot, _TYPES[kinds[key] - {UnsetType}][0], UNSET if slot in optional else NODEFAULT)
        for slot, key in keys.items()
    ]
    try:
        line = msgspec.defstruct("Line", slots, rename=keys, kw_only=True, gc=False)
    except ValueError:  # msgspec takes no key that JSON would escape.
        return None
    decode = msgspec.json.Decoder(line).decode

    def fits(lines: list[bytes]) -> bool:
        if len(keys) * len(lines) > _MOST_CELLS:
            return False
        try:
            records = list(map(decode, lines))
        except ValueError, RecursionError:
            return False
        absent = sum(countOf(map(attrgetter(slot), records), UNSET) for slot in optional)
        return has_only(b"".join(lines), len(keys) * len(lines) - absent)

    return fits


def _blocks(path: Path) -> Iterator[bytes]:
    """Yields blocks of whole lines, with one kind of line end. Latin-1 keeps each byte as it is."""
    with path.open(encoding="latin-1") as file:
        while block := file.read(LONGEST_ROW):
            yield (block + file.readline(LONGEST_ROW)).encode("latin-1")


def _lines(name: str, path: Path) -> Iterator[tuple[list[bytes], Rows]]:
    """For each block, the lines that hold anything, and their numbers."""
    first = 1
    for block in _blocks(path):
        lines = block.split(b"\n")
        if max(map(len, lines)) >= LONGEST_ROW:
            raise TooLargeError(f"{name} has a line over the limit of {LONGEST_ROW // MB} MB")
        filled = bytes(map(bool, map(bytes.strip, lines, repeat(b" \t"))))
        yield list(compress(lines, filled)), first + np.flatnonzero(np.frombuffer(filled, bool))
        first += len(lines) - 1


def _parsed(line: bytes) -> object:
    try:
        return parse(line)
    except InputError:
        return BrokenLine()
