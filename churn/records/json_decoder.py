"""Reads JSON records quickly, with a decoder compiled for the keys that callers keep sending.

The decoder only parses: numbers, also as text, nulls, and categories spelled as in training.
What it reads meets the same rules as any record, and the rest is left to `json_parser.parse`.
"""

import struct
from collections import defaultdict, deque
from enum import Enum
from functools import cached_property, lru_cache
from itertools import repeat, starmap
from math import nan
from operator import attrgetter, is_
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from msgspec.structs import astuple

from churn.records.json_parser import has_only, parse
from churn.records.key_matching import KeyMatch, may_be_cached
from churn.records.schema import Category, Field, Flag, Number
from churn.records.validator import Checked, Ids, Validator, merged, plain_ids, read_ids
from churn.records.vectorized import take_column

# How many sets of keys are tried on each request. Each miss costs time. Chosen by judgement.
_MOST_LAYOUTS = 4
# How many compiled decoders are kept for keys that may come back. Chosen by judgement.
_CACHED_LAYOUTS = 16
# Stands for a key that a record lacks. It packs as a blank does, and no JSON gives this object.
_ABSENT = float("nan")


class _Code(float, Enum):
    """A choice, which the decoder finds by its spelling and `struct` packs as its code."""

    def __new__(cls, spelling: str | int, code: int) -> Self:
        member = float.__new__(cls, code)
        member._value_ = spelling
        return member


class CompiledRecord(msgspec.Struct, gc=False):
    layout: ClassVar[_Layout]


class RecordDecoder:
    """Decodes and checks JSON records. Threads may share it.

    What `record` and `batch` return can be checked only by the same decoder's `check`.
    """

    def __init__(self, validator: Validator) -> None:
        self._validator = validator
        self._layouts: tuple[_Layout, ...] = ()
        self._missed: deque[tuple[str, ...]] = deque(maxlen=_MOST_LAYOUTS)
        self._compiled = lru_cache(maxsize=_CACHED_LAYOUTS)(self._compile)

    def record(self, text: bytes) -> object:
        for layout in self._layouts:
            if records := layout.decode(text, False):
                return records[0]
        record = parse(text)
        self._learn(record)
        return record

    def batch(self, text: bytes) -> list[object] | None:
        """The records of `{"customers": [...]}`, or None if the JSON has another shape."""
        for layout in self._layouts:
            if (records := layout.decode(text, True)) is not None:
                return records
        batch = parse(text)
        records = batch.get("customers") if isinstance(batch, dict) else None
        if not isinstance(records, list):
            return None
        for record in records[:2]:  # Keys are learned when they have come twice.
            self._learn(record)
        return records

    def check(self, records: list[Any]) -> tuple[Checked, Ids]:
        kinds = set(map(type, records))
        if len(kinds) <= 1:
            return self._check_alike(records)
        # Each layout's records go together, and so do all the others.
        groups: dict[object, list[int]] = defaultdict(list)
        for row, record in enumerate(records):
            groups[isinstance(record, CompiledRecord) and record.layout].append(row)
        parts = ((rows, self._check_alike([records[r] for r in rows])) for rows in groups.values())
        return merged(len(records), len(self._validator.rules), parts)

    def _check_alike(self, records: list[Any]) -> tuple[Checked, Ids]:
        if records and isinstance(records[0], CompiledRecord):
            return records[0].layout.check(records)
        return self._validator.check(records)

    def _learn(self, record: object) -> None:
        """Compiles a decoder for keys that come a second time, as it costs hundreds of records."""
        keys = tuple(record) if type(record) is dict else ()
        if keys not in self._missed:
            self._missed.append(keys if may_be_cached(keys) else ())
        elif keys and (layout := self._compiled(keys)) and layout not in self._layouts:
            self._layouts = (layout, *self._layouts)[:_MOST_LAYOUTS]

    def _compile(self, keys: tuple[str, ...]) -> _Layout | None:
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
    """The type to decode a field as. It is `Any` for a pooled category, which takes any value."""
    if isinstance(field, Number):
        return float | None
    if isinstance(field, Category) and field.pooled:
        return Any
    members = {f"code_{code}": (value, code) for code, value in enumerate(field.values)}
    codes: Any = _Code("Codes", members)  # type: ignore[arg-type]
    return codes | bool | None if isinstance(field, Flag) else codes | None


def _sent(cells: list[object]) -> list[object]:
    """The cells with None in place of each absent one."""
    return [None if cell is _ABSENT else cell for cell in cells]


class _Layout:
    """Decodes records that have these keys, in any order. They may lack one that can be blank."""

    def __init__(
        self, validator: Validator, keys: tuple[str, ...], match: KeyMatch, kinds: list[Any]
    ) -> None:
        self.keys = keys
        self._validator, self._positions = validator, np.array(match.fields)
        slots = [f"key_{position}" for position in range(len(keys))]
        by_position = dict(zip(match.fields, kinds, strict=True))
        typed = [by_position.get(position, Any) for position in range(len(keys))]
        # Beside an unknown key, an absent one may be a misspelling, or leave another as the id.
        others = (key for at, key in enumerate(keys) if at not in (*match.fields, match.id))
        rest = validator.matcher.match(tuple(others))
        absent = msgspec.NODEFAULT if rest.problems or rest.id is not None else _ABSENT

        def decoders(default: object, strict: bool) -> tuple[Any, Any]:
            record = msgspec.defstruct(
                "Record",
                [(slot, kind, default) for slot, kind in zip(slots, typed, strict=True)],
                bases=(CompiledRecord,),
                namespace={"layout": self},
                forbid_unknown_fields=True,  # So that another caller's keys fail at once.
                rename=dict(zip(slots, keys, strict=True)),
            )
            batch = msgspec.defstruct("Batch", [("customers", list[record])])  # type: ignore[valid-type]
            decoder = msgspec.json.Decoder
            return decoder(record, strict=strict).decode, decoder(batch, strict=strict).decode

        # The ways to decode, cheapest first: whether keys may be absent, and numbers may be text.
        self._ways = [
            (lacking, texts, decoders(absent if lacking else msgspec.NODEFAULT, not texts))
            for lacking, texts in ((False, False), (True, False), (False, True), (True, True))
        ]
        # Eight bytes a key. `?` takes any object, and so holds the place of what is no number.
        self._pack = struct.Struct("".join("?7x" if kind is Any else "d" for kind in typed)).pack
        self._cell = [attrgetter(slots[position]) for position in self._positions]
        self._id = None if match.id is None else attrgetter(slots[match.id])
        self._pooled = [place for place, kind in enumerate(kinds) if kind is Any]

    def decode(self, text: bytes, is_batch: bool) -> list[Any] | None:
        """None if the text needs the general parser, as with an unknown or a repeated key."""
        for lacking, texts, decoders in self._ways:
            try:
                decoded = decoders[is_batch](text)
            except ValueError, RecursionError:
                continue
            # A decoder that takes numbers as text would also take the text "null" for a null.
            if texts and (b"\\" in text or b'"null"' in text.lower()):
                return None
            records = decoded.customers if is_batch else [decoded]
            keys = len(self.keys) * len(records) + is_batch
            if lacking:
                keys -= sum(map(tuple.count, map(astuple, records), repeat(_ABSENT)))
            return records if has_only(text, keys) else None
        return None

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
            checked, lambda place, rows: _sent([self._cell[place](records[row]) for row in rows])
        )
        ids = list(map(self._id, records)) if self._id else []
        if all(map(is_, ids, repeat(_ABSENT))):
            return checked, (None,) * len(records)
        return checked, plain_ids(ids) or read_ids(_sent(ids), checked)

    def _pack_nulls(self, cells: tuple[object, ...]) -> bytes:
        try:
            return self._pack(*cells)
        except struct.error:
            return self._pack(*[nan if cell is None else cell for cell in cells])
