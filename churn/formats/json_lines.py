"""JSON Lines. A regular file is read as typed columns, and any other as records."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl

from churn.errors import InputError, TooLargeError
from churn.formats.documents import BrokenLine, RecordTable
from churn.records.json_parser import has_only, parse
from churn.records.schema import Rows
from churn.records.spelling import fold_key
from churn.records.validator import shared_keys
from churn.tables.options import LONGEST_ROW, MB
from churn.tables.table import Chunk, Table, refuse_width

# By the kinds of value that a key has, nulls aside: its type for msgspec, and for Polars.
_TYPES: dict[frozenset[type], tuple[Any, Any]] = {
    frozenset(): (None, pl.String),
    frozenset([str]): (str | None, pl.String),
    frozenset([bool]): (bool | None, pl.Boolean),
    frozenset([int]): (Annotated[int, msgspec.Meta(gt=-(10**18), lt=10**18)] | None, pl.Int64),
    # Past this, a whole number would lose digits as a float.
    **dict.fromkeys(
        (frozenset([float]), frozenset([int, float])),
        (Annotated[float, msgspec.Meta(gt=-1e15, lt=1e15)] | None, pl.Float64),
    ),
}

_Kinds = dict[str, frozenset[type]]


class RegularLines(Table):
    """Every line is a flat object with the same keys, and each key has values of one type."""

    def __init__(self, name: str, path: Path, kinds: _Kinds, rows: int) -> None:
        super().__init__(name, list(kinds))
        self._path, self._kinds, self._rows = path, kinds, rows

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        keys = [self.columns[at] for at in wanted]
        schema, done = {key: _TYPES[self._kinds[key]][1] for key in keys}, 0
        for lines, numbers in _blocks(self.name, self._path):
            cells = pl.read_ndjson(b"\n".join(lines), schema=schema) if wanted else ()
            done += len(lines)
            self.share_read = done / self._rows
            columns = dict(zip(wanted, cells, strict=True))
            yield Chunk(len(lines), columns, numbers=numbers, unit="line")


def is_json_lines(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        filled = filter(str.strip, iter(lambda: file.readline(LONGEST_ROW), ""))
        lines = [line.strip() for line in islice(filled, 2)]
    return len(lines) == 2 and all(line.startswith("{") for line in lines)


def open_json_lines(name: str, path: Path) -> Table:
    return _as_regular(name, path) or RecordTable(
        name, lambda: ((list(map(_parsed, lines)), at) for lines, at in _blocks(name, path))
    )


def _as_regular(name: str, path: Path) -> RegularLines | None:
    """Polars turns a value of the wrong type into another without a word, so msgspec goes first."""
    kinds: _Kinds = {}
    fits, rows = None, 0
    for lines, _ in _blocks(name, path):
        rows += len(lines)
        if not (fits and fits(lines)):
            kinds = _widened(kinds, lines)
            refuse_width(name, len(kinds))
            if not ((fits := _test_of(kinds)) and fits(lines)):
                return None
    return RegularLines(name, path, kinds, rows)


def _widened(kinds: _Kinds, lines: list[bytes]) -> _Kinds:
    """Empty, unless the lines have the same keys as those before."""
    records: list[Any] = list(map(_parsed, lines))
    keys = list(map(str, shared_keys(records) or ()))
    if not keys or len({*map(fold_key, keys)}) < len(keys) or (kinds and kinds.keys() != {*keys}):
        return {}
    return {
        key: kinds.get(key, frozenset()) | {type(one[key]) for one in records} - {type(None)}
        for key in kinds or keys
    }


def _test_of(kinds: _Kinds) -> Callable[[list[bytes]], bool] | None:
    """Whether each line has these keys, once each, with such values. None if no column can."""
    if not (kinds and _TYPES.keys() >= {*kinds.values()}):
        return None
    slots = {f"key_{place}": key for place, key in enumerate(kinds)}
    typed = [(slot, _TYPES[kinds[key]][0]) for slot, key in slots.items()]
    try:
        decode = msgspec.json.Decoder(
            msgspec.defstruct("Line", typed, rename=slots, gc=False)
        ).decode
    except ValueError:  # msgspec takes no key that JSON would escape.
        return None

    def fits(lines: list[bytes]) -> bool:
        try:
            deque(map(decode, lines), maxlen=0)
        except (ValueError, RecursionError):
            return False
        return has_only(b"".join(lines), len(kinds) * len(lines))

    return fits


def _blocks(name: str, path: Path) -> Iterator[tuple[list[bytes], Rows]]:
    """The lines that hold anything, a few thousand at a time, with their numbers."""
    first = 1
    with path.open(encoding="utf-8", errors="surrogateescape") as file:
        while block := file.read(LONGEST_ROW):
            block += file.readline(LONGEST_ROW)
            lines = block.encode(errors="surrogateescape").split(b"\n")
            if max(map(len, lines)) >= LONGEST_ROW:
                raise TooLargeError(f"{name} has a line over the limit of {LONGEST_ROW // MB} MB")
            filled = bytes(map(bool, map(bytes.strip, lines)))
            if any(filled):
                numbers = first + np.flatnonzero(np.frombuffer(filled, bool))
                yield list(compress(lines, filled)), numbers
            first += len(lines) - 1


def _parsed(line: bytes) -> object:
    try:
        return parse(line)
    except InputError:
        return BrokenLine()
