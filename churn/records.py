"""Applies the rules to records: mappings from a key to a cell, as JSON brings them."""

import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from churn.binding import Binder
from churn.jsontext import RepeatedKeys
from churn.rules import WHOLE_RECORD, ChoiceRule, Note, NumberRule, read_id, rule_for
from churn.schema import Floats, Rows, Schema, Values

Cells = Sequence[Any] | NDArray[Any]
Ids = Sequence[str | None]

# Below this many records, setting up arrays costs more than reading cell by cell.
_COLUMN_AT = 40
# Key layouts are remembered, but not the huge ones, so that callers cannot fill memory.
_REMEMBERED_CHARACTERS = 20_000


@dataclass(slots=True)
class Checked:
    """Customers as values, with notes by row. A refused row's values mean nothing."""

    values: Values
    warnings: dict[int, list[Note]] = field(default_factory=dict)
    problems: dict[int, list[Note]] = field(default_factory=dict)

    def note(self, row: int, note: Note) -> None:
        """Keeps every warning, and each field's first problem."""
        if not note.refuses:
            self.warnings.setdefault(row, []).append(note)
        elif all(other.field != note.field for other in self.problems.setdefault(row, [])):
            self.problems[row].append(note)

    @property
    def accepted(self) -> Rows:
        """The rows that are not refused."""
        return np.delete(np.arange(len(self.values)), list(self.problems))


class Validator:
    def __init__(self, schema: Schema, ignored: Sequence[str] = ()) -> None:
        self.schema = schema
        self.rules = [rule_for(field) for field in schema.fields]
        self.binder = Binder(schema, ignored)
        self._remembered = lru_cache(maxsize=256)(self.binder.bind)

    def check(self, records: Sequence[Any]) -> tuple[Checked, Ids]:
        """Each record's values and notes, and its id. Records with the same keys go together."""
        layouts: dict[tuple[object, ...] | None, list[int]] = defaultdict(list)
        for row, record in enumerate(records):
            layouts[tuple(record) if type(record) is dict or is_record(record) else None].append(
                row
            )
        if len(layouts) == 1 and (keys := next(iter(layouts))):
            return self.check_columns(keys, _by_key(records), len(records))

        checked = Checked(np.zeros((len(records), len(self.rules))))
        ids: list[str | None] = [None] * len(records)
        for row in layouts.pop(None, ()):
            checked.note(row, Note(WHOLE_RECORD, "must be an object of fields and their values"))
        for keys, rows in layouts.items():
            part, found = self.check_columns(
                keys or (), _by_key([records[r] for r in rows]), len(rows)
            )
            checked.values[rows] = part.values
            checked.warnings |= {rows[row]: notes for row, notes in part.warnings.items()}
            checked.problems |= {rows[row]: notes for row, notes in part.problems.items()}
            for row, customer in zip(rows, found, strict=True):
                ids[row] = customer
        return checked, ids

    def check_columns(
        self, keys: tuple[object, ...], by_key: Sequence[Cells], size: int
    ) -> tuple[Checked, Ids]:
        """As `check`, for records that come as one column of cells for each key."""
        small = len("".join(map(str, keys))) < _REMEMBERED_CHARACTERS
        binding = self._remembered(keys) if small else self.binder.bind(keys)
        checked = Checked(np.empty((size, len(self.rules)), order="F"))
        for problem in binding.problems:
            for row in range(size):
                checked.note(row, problem)
        read, absent = _read_column if size >= _COLUMN_AT else _read_cells, (None,) * size
        checked.values.T[:] = [
            read(rule, absent if position is None else by_key[position], checked)
            for rule, position in zip(self.rules, binding.fields, strict=True)
        ]
        return checked, absent if binding.id is None else read_ids(by_key[binding.id], checked)


def is_record(item: object) -> bool:
    return isinstance(item, dict | Mapping | RepeatedKeys)


def read_ids(cells: Cells, checked: Checked) -> Ids:
    cells = _listed(cells)
    kinds = set(map(type, cells))
    if kinds == {int}:
        return list(map(str, cells))
    if kinds == {str} and all(map(str.strip, cells)) and "".join(cells).isascii():
        return cells
    readings = [read_id(cell) for cell in cells]
    for row, (_, note) in enumerate(readings):
        if note:
            checked.note(row, note)
    return [text for text, _ in readings]


def _by_key(records: Sequence[Any]) -> list[Cells]:
    return list(zip(*[record.values() for record in records], strict=True))


def _read_cells(
    rule: NumberRule | ChoiceRule, cells: Cells, checked: Checked, rows: Sequence[int] = ()
) -> Sequence[float]:
    """`rows` says which rows the cells belong to, where they are not the whole column."""
    if not len(cells):
        return ()
    values, notes = zip(*map(rule.read, _listed(cells)), strict=True)
    if any(notes):
        for row, note in zip(rows or range(len(notes)), notes, strict=True):
            if note:
                checked.note(row, note)
    return values


def _read_column(rule: NumberRule | ChoiceRule, cells: Cells, checked: Checked) -> Floats:
    """Takes the plainly valid cells at once, and hands only the rest to the rule."""
    if isinstance(rule, NumberRule):
        values = _as_numbers(cells)
        plain = (values >= rule.low) & (values <= rule.high)
    else:
        values = _as_codes(cells, rule.plain)
        plain = values >= 0
    if not plain.all():
        rest = np.flatnonzero(~plain).tolist()
        listed = _listed(cells)
        values[rest] = _read_cells(rule, [listed[row] for row in rest], checked, rest)
    return values


def _as_numbers(cells: Cells) -> Floats:
    """NaN for each cell that is not a number already. To NumPy, but not to a rule, True is 1."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        return cells.astype(float)
    if set(map(type, cells)) <= {int, float, type(None)}:
        with suppress(OverflowError):
            return np.fromiter(cells, float, len(cells))
    return np.full(len(cells), np.nan)


def _as_codes(cells: Cells, codes: dict[str | int, float]) -> Floats:
    """NaN for each cell that is not spelled as in training."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        distinct = np.unique(cells)
        return _as_codes(distinct.tolist(), codes)[distinct.searchsorted(cells)]
    with suppress(TypeError):
        if codes.keys().isdisjoint((0, 1)) or bool not in set(map(type, _listed(cells))):
            return as_array(list(map(codes.get, cells, repeat(np.nan))))
    return np.full(len(cells), np.nan)


def as_array(numbers: Sequence[float]) -> Floats:
    """`struct` unboxes floats faster than NumPy does."""
    return np.frombuffer(bytearray(struct.pack(f"{len(numbers)}d", *numbers)))


def _listed(cells: Cells) -> Sequence[Any]:
    listed: Sequence[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
    return listed
