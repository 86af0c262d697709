"""Reads JSON records quickly, with a decoder compiled for the keys that callers keep sending.

The decoder only parses: numbers, nulls, and categories spelled as in training. What it reads meets
the same rules as any record, and text that it cannot read is left to `json_parser.parse`.
"""

import struct
from contextlib import suppress
from enum import Enum
from functools import cached_property, lru_cache
from itertools import starmap
from math import nan
from operator import attrgetter
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from msgspec.structs import astuple

from churn.records.json_parser import has_only, parse
from churn.records.key_matching import KeyMatch, may_be_cached
from churn.records.schema import Category, Field, Flag, Number
from churn.records.validator import Checked, Ids, Validator, read_ids
from churn.records.vectorized import take_column


class _Code(float, Enum):
    """A choice, which the decoder finds by its spelling and `struct` packs as its code."""

    def __new__(cls, spelling: str | int, code: int) -> Self:
        member = float.__new__(cls, code)
        member._value_ = spelling
        return member


class CompiledRecord(msgspec.Struct, gc=False):
    layout: ClassVar["_Layout"]


class RecordDecoder:
    """`record` and `batch` give what only this reader's `check` takes. Threads may share it."""

    def __init__(self, validator: Validator) -> None:
        self._validator = validator
        self._layout: _Layout | None = None
        self._missed: tuple[str, ...] = ()
        self._compiled = lru_cache(maxsize=16)(self._compile)

    def record(self, text: bytes) -> object:
        if layout := self._layout:
            try:
                record = layout.decode_record(text)
                if has_only(text, len(layout.keys)):
                    return record
            except (ValueError, RecursionError):
                pass
        record = parse(text)
        self._learn(record)
        return record

    def batch(self, text: bytes) -> list[object] | None:
        """The records of `{"customers": [...]}`, or None if the JSON has another shape."""
        if layout := self._layout:
            with suppress(ValueError, RecursionError):
                records: Any = layout.decode_batch(text).customers
                if has_only(text, len(layout.keys) * len(records) + 1):
                    return records  # type: ignore[no-any-return]
        batch = parse(text)
        records = batch.get("customers") if isinstance(batch, dict) else None
        if not isinstance(records, list):
            return None
        for record in records[:2]:
            self._learn(record)
        return records

    def check(self, records: list[Any]) -> tuple[Checked, Ids]:
        kinds = set(map(type, records))
        compiled = [kind for kind in kinds if issubclass(kind, CompiledRecord)]
        if compiled and len(kinds) == 1:
            return compiled[0].layout.check(records)
        if compiled:
            records = [_as_dict(one) if isinstance(one, CompiledRecord) else one for one in records]
        return self._validator.check(records)

    def _learn(self, record: object) -> None:
        """Compiling costs as much as hundreds of records, so it waits for keys that come twice."""
        keys = tuple(record) if type(record) is dict else ()
        if keys != self._missed:
            self._missed = keys if may_be_cached(keys) else ()
        elif keys:
            self._layout = self._compiled(keys) or self._layout

    def _compile(self, keys: tuple[str, ...]) -> "_Layout | None":
        match = self._validator.matcher.match(keys)
        if match.problems or None in match.fields:
            return None
        try:
            return _Layout(self._validator, keys, match, self._kinds)
        except ValueError:  # msgspec takes no key that JSON would escape.
            return None

    @cached_property
    def _kinds(self) -> list[Any]:
        return list(map(_kind, self._validator.schema.fields))


def _kind(field: Field) -> Any:
    """`Any` is for a pooled category, where no list could hold what callers may send."""
    if isinstance(field, Number):
        return float | None
    if isinstance(field, Category) and field.pooled:
        return Any
    members = {f"code_{code}": (value, code) for code, value in enumerate(field.values)}
    codes: Any = _Code("Codes", members)  # type: ignore[arg-type]
    return codes | bool | None if isinstance(field, Flag) else codes | None


def _as_dict(record: CompiledRecord) -> dict[str, object]:
    cells = (cell.value if isinstance(cell, _Code) else cell for cell in astuple(record))
    return dict(zip(record.layout.keys, cells, strict=True))


class _Layout:
    """Decodes records that have all of these keys, in any order."""

    def __init__(
        self, validator: Validator, keys: tuple[str, ...], match: KeyMatch, kinds: list[Any]
    ) -> None:
        self.keys = keys
        self._validator, self._positions = validator, np.array(match.fields)
        slots = [f"key_{position}" for position in range(len(keys))]
        by_position = dict(zip(match.fields, kinds, strict=True))
        typed = [by_position.get(position, Any) for position in range(len(keys))]
        record = msgspec.defstruct(
            "Record",
            zip(slots, typed, strict=True),
            bases=(CompiledRecord,),
            namespace={"layout": self},
            rename=dict(zip(slots, keys, strict=True)),
        )
        batch = msgspec.defstruct("Batch", [("customers", list[record])])  # type: ignore[valid-type]
        self.decode_record = msgspec.json.Decoder(record).decode
        self.decode_batch: Any = msgspec.json.Decoder(batch).decode
        # Eight bytes a key. `?` takes any object, and so holds the place of what is no number.
        self._pack = struct.Struct("".join("?7x" if kind is Any else "d" for kind in typed)).pack
        self._cell = [attrgetter(slots[position]) for position in self._positions]
        self._id = None if match.id is None else attrgetter(slots[match.id])
        self._pooled = [place for place, kind in enumerate(kinds) if kind is Any]

    def check(self, records: list[CompiledRecord]) -> tuple[Checked, Ids]:
        try:
            packed = b"".join(starmap(self._pack, map(astuple, records)))
        except struct.error:
            packed = b"".join(map(self._pack_nulls, map(astuple, records)))
        by_field = np.frombuffer(packed).reshape(len(records), -1).T[self._positions]
        for place in self._pooled:
            cells = list(map(self._cell[place], records))
            by_field[place] = take_column(self._validator.rules[place], cells)
        checked = Checked(by_field.T)
        self._validator.read_unsettled(
            checked, lambda place, rows: [self._cell[place](records[row]) for row in rows]
        )
        if self._id is None:
            return checked, (None,) * len(records)
        return checked, read_ids(list(map(self._id, records)), checked)

    def _pack_nulls(self, cells: tuple[object, ...]) -> bytes:
        try:
            return self._pack(*cells)
        except struct.error:
            return self._pack(*[nan if cell is None else cell for cell in cells])
