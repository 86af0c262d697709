"""Applies the rules to records: mappings from a key to a cell, as JSON brings them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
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

# Below this many records, setting up arrays costs more than reading cell by cell.
_COLUMN_AT = 24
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
    def accepted(self) -> slice | Rows:
        """An index of the rows that are not refused."""
        if not self.problems:
            return slice(None)
        return np.delete(np.arange(len(self.values)), list(self.problems))


class Validator:
    def __init__(self, schema: Schema, ignored: Sequence[str] = ()) -> None:
        self.schema = schema
        self.rules = [rule_for(field) for field in schema.fields]
        self.binder = Binder(schema, ignored)
        self._remembered = lru_cache(maxsize=256)(self.binder.bind)

    def check(self, records: Sequence[object]) -> tuple[Checked, Sequence[str | None]]:
        """Each record's values and notes, and its id."""
        checked = Checked(np.zeros((len(records), len(self.rules))))
        ids: list[str | None] = [None] * len(records)
        layouts: dict[tuple[object, ...], list[int]] = defaultdict(list)
        cells: list[Any] = [None] * len(records)
        for row, record in enumerate(records):
            if type(record) is dict or isinstance(record, Mapping | RepeatedKeys):
                layouts[tuple(record)].append(row)
                cells[row] = tuple(record.values())
            else:
                checked.note(
                    row, Note(WHOLE_RECORD, "must be an object of fields and their values")
                )

        for keys, rows in layouts.items():
            by_key = list(zip(*[cells[row] for row in rows], strict=True))
            found = self._read(keys, by_key, rows, checked)
            if len(rows) == len(records):
                return checked, found
            for row, customer in zip(rows, found, strict=True):
                ids[row] = customer
        return checked, ids

    def check_columns(self, keys: tuple[str, ...], columns: Sequence[Any]) -> Checked:
        """As `check`, for records that come as one list or array of cells for each key."""
        checked = Checked(np.empty((len(columns[0]), len(self.rules)), order="F"))
        self._read(keys, columns, range(len(checked.values)), checked)
        return checked

    def _read(
        self, keys: tuple[object, ...], by_key: Sequence[Any], rows: Sequence[int], checked: Checked
    ) -> Sequence[str | None]:
        """Fills `rows` of `checked`, and gives their ids."""
        small = sum(map(len, map(str, keys))) < _REMEMBERED_CHARACTERS
        binding = self._remembered(keys) if small else self.binder.bind(keys)
        for problem in binding.problems:
            for row in rows:
                checked.note(row, problem)
        read = _read_column if len(rows) >= _COLUMN_AT else _read_cells
        absent = (None,) * len(rows)
        values = [
            read(rule, absent if position is None else by_key[position], rows, checked)
            for rule, position in zip(self.rules, binding.fields, strict=True)
        ]
        checked.values.T[:, slice(None) if len(rows) == len(checked.values) else rows] = values
        return absent if binding.id is None else read_ids(by_key[binding.id], rows, checked)


def read_ids(cells: Sequence[Any], rows: Sequence[int], checked: Checked) -> Sequence[str | None]:
    cells = _listed(cells)
    kinds = set(map(type, cells))
    if kinds == {int}:
        return list(map(str, cells))
    if kinds == {str} and all(map(str.strip, cells)) and "".join(cells).isascii():
        return cells
    readings = [read_id(cell) for cell in cells]
    for row, (_, note) in zip(rows, readings, strict=True):
        if note:
            checked.note(row, note)
    return [text for text, _ in readings]


def _read_cells(
    rule: NumberRule | ChoiceRule, cells: Sequence[object], rows: Sequence[int], checked: Checked
) -> list[float]:
    values = []
    for row, cell in zip(rows, _listed(cells), strict=True):
        value, note = rule.read(cell)
        values.append(value)
        if note:
            checked.note(row, note)
    return values


def _read_column(
    rule: NumberRule | ChoiceRule, cells: Sequence[Any], rows: Sequence[int], checked: Checked
) -> Floats | list[float]:
    """Takes the plainly valid cells at once, and hands only the rest to the rule."""
    try:
        values = (
            _plain_numbers(cells) if isinstance(rule, NumberRule) else _plain_codes(rule, cells)
        )
    except (OverflowError, TypeError):
        return _read_cells(rule, cells, rows, checked)
    plain = (
        (values >= rule.low) & (values <= rule.high)
        if isinstance(rule, NumberRule)
        else values >= 0
    )
    if not plain.all():
        rest = np.flatnonzero(~plain).tolist()
        values[rest] = _read_cells(rule, [cells[i] for i in rest], [rows[i] for i in rest], checked)
    return values


def _plain_numbers(cells: Any) -> Floats:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        return cells.astype(float)
    _require(cells, {int, float, type(None)})
    return np.fromiter(cells, float, len(cells))


def _plain_codes(rule: ChoiceRule, cells: Any) -> Floats:
    cells = _listed(cells)
    _require(cells, {int, str, type(None)})
    return np.fromiter(map(rule.plain.get, cells, repeat(np.nan)), float, len(cells))


def _require(cells: Sequence[object], kinds: set[type]) -> None:
    """To NumPy and to a dict, True is 1. To the rules it is not."""
    if not set(map(type, cells)) <= kinds:
        raise TypeError


def _listed(cells: Sequence[Any] | NDArray[Any]) -> Sequence[Any]:
    return list(cells.tolist()) if isinstance(cells, np.ndarray) else cells
