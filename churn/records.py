"""Applies the rules to records: mappings from a key to a cell, as JSON brings them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from churn.binding import Binder
from churn.jsontext import RepeatedKeys
from churn.rules import ChoiceRule, Note, NumberRule, read_id, rule_for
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

    def check(self, records: Sequence[object]) -> tuple[Checked, list[str | None]]:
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
                checked.note(row, Note("record", "must be an object of fields and their values"))

        for keys, rows in layouts.items():
            small = sum(map(len, map(str, keys))) < _REMEMBERED_CHARACTERS
            binding = self._remembered(keys) if small else self.binder.bind(keys)
            for problem in binding.problems:
                for row in rows:
                    checked.note(row, problem)
            by_key = list(zip(*[cells[row] for row in rows], strict=True))
            absent = (None,) * len(rows)
            columns = [absent if at is None else by_key[at] for at in binding.fields]
            self.read_columns(columns, rows, checked)
            if binding.id is not None:
                for row, found in zip(rows, read_ids(by_key[binding.id], rows, checked), strict=True):
                    ids[row] = found
        return checked, ids

    def read_columns(
        self, columns: Sequence[Sequence[object]], rows: Sequence[int], checked: Checked
    ) -> None:
        """Fills `rows` of `checked` from one column of cells for each field."""
        read = _read_column if len(rows) >= _COLUMN_AT else _read_cells
        values = [
            read(rule, cells, rows, checked)
            for rule, cells in zip(self.rules, columns, strict=True)
        ]
        checked.values.T[:, slice(None) if len(rows) == len(checked.values) else rows] = values


def read_ids(cells: Sequence[Any], rows: Sequence[int], checked: Checked) -> Sequence[str | None]:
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
    for row, cell in zip(rows, cells, strict=True):
        value, note = rule.read(cell)
        values.append(value)
        if note:
            checked.note(row, note)
    return values


def _read_column(
    rule: NumberRule | ChoiceRule, cells: Sequence[Any], rows: Sequence[int], checked: Checked
) -> Floats | list[float]:
    """Takes the plainly valid cells at once, and hands only the rest to the rule."""
    kinds = set(map(type, cells))
    if isinstance(rule, ChoiceRule) and kinds <= {int, str, type(None)}:
        values = np.fromiter(map(rule.plain.get, cells, repeat(np.nan)), float, len(cells))
        plain = values == values
    elif isinstance(rule, NumberRule) and kinds <= {int, float, type(None)}:
        try:
            values = np.fromiter(cells, float, len(cells))
        except OverflowError:
            return _read_cells(rule, cells, rows, checked)
        plain = (values >= rule.low) & (values <= rule.high)
    else:
        return _read_cells(rule, cells, rows, checked)
    if not plain.all():
        rest = np.flatnonzero(~plain).tolist()
        values[rest] = _read_cells(rule, [cells[i] for i in rest], [rows[i] for i in rest], checked)
    return values
