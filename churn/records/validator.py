"""Applies the rules to records: mappings from a key to a cell, as JSON brings them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from churn.records.ids import LONGEST_ID, SUSPECT_CHARACTERS, read_id
from churn.records.json_parser import RepeatedKeys
from churn.records.key_matching import KeyMatcher, may_be_cached
from churn.records.rules import WHOLE_RECORD, Note, Rule, rule_for
from churn.records.schema import Rows, Schema, Values
from churn.records.vectorized import Cells, as_list, take_column

Ids = Sequence[str | None]

# Below this many records, setting up arrays costs more than reading cell by cell.
_COLUMN_AT = 40
# How deep objects are flattened, and how many sets of keys are remembered. Chosen by judgement.
_MOST_NESTING, _CACHED_MATCHES = 8, 256
_NOT_PLAIN = SUSPECT_CHARACTERS.encode() + bytes(range(ord(" ") + 1))
_TOO_LONG = 10**LONGEST_ID


@dataclass(slots=True)
class Checked:
    """Customers as values, with notes by row. A refused row's values mean nothing."""

    values: Values
    warnings: dict[int, list[Note]] = field(default_factory=dict)
    problems: dict[int, list[Note]] = field(default_factory=dict)

    def note(self, row: int, note: Note) -> None:
        (self.problems if note.refuses else self.warnings).setdefault(row, []).append(note)

    @property
    def accepted(self) -> Rows:
        """The rows that are not refused."""
        rows = np.arange(len(self.values))
        return np.delete(rows, list(self.problems)) if self.problems else rows


class Validator:
    """Checks records against a schema. `ignored` are the training table's other columns."""

    def __init__(self, schema: Schema, ignored: Sequence[str] = ()) -> None:
        self.schema = schema
        self.rules = [rule_for(field) for field in schema.fields]
        self.matcher = KeyMatcher(schema, ignored)
        self._takes_nested = any("." in name for name in (*schema.names, schema.id_column or ""))
        self._cached_match = lru_cache(maxsize=_CACHED_MATCHES)(self.matcher.match)
        self._lows = np.array([[rule.low] for rule in self.rules])
        self._highs = np.array([[rule.high] for rule in self.rules])

    def check(self, records: Sequence[Any]) -> tuple[Checked, Ids]:
        """Each record's values and notes, and its id. Records with the same keys go together."""
        if self._takes_nested:
            records = list(map(flattened, records))
        if shared := shared_keys(records):
            return self.check_columns(shared, _by_key(records), len(records))

        layouts: dict[tuple[object, ...] | None, list[int]] = defaultdict(list)
        for row, record in enumerate(records):
            keys = tuple(record) if type(record) is dict or is_record(record) else None
            layouts[keys].append(row)
        others = layouts.pop(None, [])
        parts = (
            (rows, self.check_columns(keys or (), _by_key([records[r] for r in rows]), len(rows)))
            for keys, rows in layouts.items()
        )
        checked, ids = merged(len(records), len(self.rules), parts)
        for row in others:
            checked.note(row, Note(WHOLE_RECORD, "must be an object of fields and their values"))
        return checked, ids

    def check_columns(
        self, keys: tuple[object, ...], by_key: Sequence[Cells], size: int
    ) -> tuple[Checked, Ids]:
        """As `check`, for records that come as one column of cells for each key."""
        match = self._cached_match(keys) if may_be_cached(keys) else self.matcher.match(keys)
        checked, absent = Checked(np.empty((size, len(self.rules)), order="F")), (None,) * size
        columns = [absent if position is None else by_key[position] for position in match.fields]
        pairs, rows = zip(self.rules, columns, strict=True), range(size)
        if size < _COLUMN_AT:
            checked.values.T[:] = [_read_cells(*pair, checked, rows) for pair in pairs]
        else:
            for values, (rule, cells) in zip(checked.values.T, pairs, strict=True):
                values[:] = take_column(rule, cells)
            self.read_unsettled(checked, lambda place, rows: _picked(columns[place], rows))
        if match.problems:  # A problem with a key replaces any note on that field's cell.
            named = {problem.field for problem in match.problems}
            for row in rows:
                others = (note for note in checked.problems.get(row, ()) if note.field not in named)
                checked.problems[row] = [*match.problems, *others]
        return checked, absent if match.id is None else read_ids(by_key[match.id], checked)

    def read_unsettled(self, checked: Checked, cells: Callable[[int, list[int]], Cells]) -> None:
        """Hands the `unsettled` cells to their rules. `cells` gives a field's, as they came."""
        for place, rows in self.unsettled(checked.values):
            row_list = rows.tolist()
            read = _read_cells(self.rules[place], cells(place, row_list), checked, row_list)
            checked.values[rows, place] = read

    def unsettled(self, values: Values) -> list[tuple[int, Rows]]:
        """The rows of each field whose values are NaN or outside the training range."""
        plain = (self._lows <= values.T) & (self._highs >= values.T)
        if np.count_nonzero(plain) == plain.size:
            return []
        places = np.flatnonzero(~plain.all(axis=1)).tolist()
        return [(place, np.flatnonzero(~plain[place])) for place in places]


def merged(
    size: int, fields: int, parts: Iterable[tuple[list[int], tuple[Checked, Ids]]]
) -> tuple[Checked, Ids]:
    """Puts together parts that were checked alone, each with its rows."""
    checked, ids = Checked(np.zeros((size, fields))), list[str | None]([None] * size)
    for rows, (part, part_ids) in parts:
        checked.values[rows] = part.values
        checked.warnings |= {rows[row]: notes for row, notes in part.warnings.items()}
        checked.problems |= {rows[row]: notes for row, notes in part.problems.items()}
        for row, customer in zip(rows, part_ids, strict=True):
            ids[row] = customer
    return checked, ids


def is_record(item: object) -> bool:
    return isinstance(item, dict | Mapping | RepeatedKeys)


def shared_keys(records: Sequence[Any]) -> tuple[object, ...] | None:
    """The keys, if every record is a dict that has the same ones in the same order."""
    if set(map(type, records)) != {dict}:
        return None
    keys = tuple(records[0])
    return keys if all(map(keys.__eq__, map(tuple, records))) else None


def flattened(record: Any) -> Any:
    """`{"account": {"balance": 5}}` as `{"account.balance": 5}`. Anything else is unchanged."""
    if not (is_record(record) and any(map(is_record, record.values()))):
        return record
    pairs = list(_leaves(record, "", _MOST_NESTING))
    flat = dict(pairs)
    return flat if len(flat) == len(pairs) else RepeatedKeys(pairs)


def _leaves(record: Any, prefix: str, depth: int) -> Iterator[tuple[str, object]]:
    for key, cell in zip(record, record.values(), strict=True):
        if depth and is_record(cell) and any(True for _ in cell):
            yield from _leaves(cell, f"{prefix}{key}.", depth - 1)
        else:
            yield f"{prefix}{key}", cell


def plain_ids(cells: Sequence[Any]) -> Ids | None:
    """None unless all are short and plain texts, or all whole numbers."""
    with suppress(TypeError):
        joined, lengths = "".join(cells), set(map(len, cells))
        plain = joined.isascii() and joined.encode().translate(None, _NOT_PLAIN) == joined.encode()
        if plain and 0 not in lengths and max(lengths, default=0) <= LONGEST_ID:
            return cells
    if set(map(type, cells)) == {int} and sum(map(abs, cells)) < _TOO_LONG:
        return list(map(str, cells))
    return None


def read_ids(cells: Cells, checked: Checked) -> Ids:
    if plain := plain_ids(cells := as_list(cells)):
        return plain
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
    values, notes = zip(*map(rule.read, as_list(cells)), strict=True)
    if any(notes):
        for row, note in zip(rows, notes, strict=True):
            if note:
                checked.note(row, note)
    return values


def _picked(cells: Cells, rows: list[int]) -> Cells:
    return cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows]
