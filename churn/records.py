"""Applies the rules to records: mappings from a key to a cell, as JSON brings them."""

import struct
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from churn.binding import Binder, is_memorable
from churn.jsontext import RepeatedKeys
from churn.rules import WHOLE_RECORD, ChoiceRule, Note, Rule, read_id, rule_for
from churn.schema import Floats, Rows, Schema, Values

Cells = Sequence[Any] | NDArray[Any]
Ids = Sequence[str | None]

# Below this many records, setting up arrays costs more than reading cell by cell.
_COLUMN_AT = 40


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
        self._lows = np.array([[rule.low] for rule in self.rules])
        self._highs = np.array([[rule.high] for rule in self.rules])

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
        binding = self._remembered(keys) if is_memorable(keys) else self.binder.bind(keys)
        checked, absent = Checked(np.empty((size, len(self.rules)), order="F")), (None,) * size
        for problem in binding.problems:
            for row in range(size):
                checked.note(row, problem)
        columns = [absent if position is None else by_key[position] for position in binding.fields]
        pairs, rows = zip(self.rules, columns, strict=True), range(size)
        if size < _COLUMN_AT:
            checked.values.T[:] = [_read_cells(*pair, checked, rows) for pair in pairs]
        else:
            for values, (rule, cells) in zip(checked.values.T, pairs, strict=True):
                values[:] = (
                    as_codes(cells, rule.plain)
                    if isinstance(rule, ChoiceRule)
                    else _as_numbers(cells)
                )
            self.read_the_rest(checked, lambda place, rows: _picked(columns[place], rows))
        return checked, absent if binding.id is None else read_ids(by_key[binding.id], checked)

    def read_the_rest(self, checked: Checked, cells: Callable[[int, list[int]], Cells]) -> None:
        """For values taken in bulk: hands each that is NaN or out of range to its rule.

        `cells` gives the cells of one field in some rows, as they were sent.
        """
        by_field = checked.values.T
        plain = (by_field >= self._lows) & (by_field <= self._highs)
        if np.count_nonzero(plain) == plain.size:
            return
        for place in np.flatnonzero(~plain.all(axis=1)).tolist():
            rows = np.flatnonzero(~plain[place]).tolist()
            by_field[place, rows] = _read_cells(
                self.rules[place], cells(place, rows), checked, rows
            )


def is_record(item: object) -> bool:
    return isinstance(item, dict | Mapping | RepeatedKeys)


def read_ids(cells: Cells, checked: Checked) -> Ids:
    cells = _listed(cells)
    with suppress(TypeError):
        if "".join(cells).isascii() and all(map(str.strip, cells)):
            return cells
    if set(map(type, cells)) == {int}:
        return list(map(str, cells))
    readings = [read_id(cell) for cell in cells]
    for row, (_, note) in enumerate(readings):
        if note:
            checked.note(row, note)
    return [text for text, _ in readings]


def _by_key(records: Sequence[Any]) -> list[Cells]:
    return list(zip(*[record.values() for record in records], strict=True))


def _read_cells(rule: Rule, cells: Cells, checked: Checked, rows: Sequence[int]) -> Sequence[float]:
    if not rows:
        return ()
    values, notes = zip(*map(rule.read, _listed(cells)), strict=True)
    if any(notes):
        for row, note in zip(rows, notes, strict=True):
            if note:
                checked.note(row, note)
    return values


def _picked(cells: Cells, rows: list[int]) -> Cells:
    return cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows]


def _as_numbers(cells: Cells) -> NDArray[Any]:
    """NaN for each cell that is not a number already. To NumPy, but not to a rule, True is 1."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        return cells
    if set(map(type, cells)) <= {int, float, type(None)}:
        with suppress(OverflowError):
            return np.fromiter(cells, float, len(cells))
    return np.full(len(cells), np.nan)


def as_codes(cells: Cells, codes: dict[str | int, float]) -> Floats:
    """NaN for each cell that is not spelled as in training."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        if (codes.get(0), codes.get(1)) == (0, 1) and ((cells == 0) | (cells == 1)).all():
            return cells
        distinct = np.unique(cells)
        return as_codes(distinct.tolist(), codes)[distinct.searchsorted(cells)]
    with suppress(TypeError):
        if codes.keys().isdisjoint((0, 1)) or bool not in set(map(type, _listed(cells))):
            return as_array(list(map(codes.get, cells, repeat(np.nan))))
    return np.full(len(cells), np.nan)


def as_array(numbers: Sequence[float], kind: str = "d") -> NDArray[Any]:
    """`struct` unboxes numbers faster than NumPy does. The array cannot be written to."""
    return np.frombuffer(struct.pack(f"{len(numbers)}{kind}", *numbers), kind)


def _listed(cells: Cells) -> Sequence[Any]:
    listed: Sequence[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
    return listed
