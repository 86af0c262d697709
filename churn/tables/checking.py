"""Applies the record rules to a table, a column of a chunk at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from churn.binding import ID_KEY
from churn.errors import InputError
from churn.phrases import listed
from churn.records import Checked, Validator, read_ids
from churn.rules import WHOLE_RECORD, ChoiceRule, Note, NumberRule, Rule
from churn.schema import Flag, Floats, Rows
from churn.tables.table import Chunk, Table, as_text, blank

_NO_FIELDS = "; it is for another model, lacks a header row, or is JSON with text around it"


class TableChecker:
    def __init__(self, validator: Validator, table: Table) -> None:
        """Raises `InputError` if a field has no column, or two."""
        self._validator, self._table = validator, table
        self._binding = binding = validator.binder.bind(table.columns)
        self._spellings = {
            place: pl.Enum([spelling for spelling in rule.plain if isinstance(spelling, str)])
            for place, rule in enumerate(validator.rules)
            if isinstance(rule, ChoiceRule)
        }
        self.has_ids = binding.id is not None
        if not table.needs_every_column:
            return
        fields = zip(validator.schema.names, binding.fields, strict=True)
        if missing := [name for name, position in fields if position is None]:
            none = len(missing) == len(binding.fields)
            hint = _NO_FIELDS if none else ""
            raise InputError(f"{table.name} has no column for {listed(missing)}{hint}")
        if binding.problems and not table.keeps_records:
            doubled = listed(note.field for note in binding.problems)
            raise InputError(f"{table.name} has two columns for {doubled}; rename or remove one")

    def chunks(self, also: Sequence[int] = ()) -> Iterator[Chunk]:
        """The chunks that `check` takes, with further columns if the caller wants them."""
        bound = [] if self._table.keeps_records else [*self._binding.fields, self._binding.id]
        fields = zip(self._validator.rules, self._binding.fields, strict=True)
        numbers = {at for rule, at in fields if at is not None and isinstance(rule, NumberRule)}
        wanted = [*(at for at in bound if at is not None), *also]
        return self._table.chunks(wanted, numbers - {*also, self._binding.id})

    def check(self, chunk: Chunk) -> tuple[Checked, pl.Series]:
        """Values and notes, and the ids as text: row numbers, where the table has no id."""
        if chunk.records is None:
            checked, ids = self._check_columns(chunk)
        else:
            checked, texts = self._validator.check(chunk.records)
            ids = pl.Series(texts, dtype=pl.String)
        for row, fault in chunk.faults.items():
            checked.problems[row] = [Note(WHOLE_RECORD, fault)]
        if not self.has_ids:
            first = chunk.first_row
            ids = pl.int_range(first, first + chunk.size, eager=True).cast(pl.String)
        return checked, ids.alias(ID_KEY)

    def _check_columns(self, chunk: Chunk) -> tuple[Checked, pl.Series]:
        table, validator = self._table, self._validator
        checked = Checked(np.empty((chunk.size, len(validator.rules)), order="F"))
        columns = []
        for place, position in enumerate(self._binding.fields):
            assert position is not None
            cells = chunk.columns[position]
            if place in self._spellings:
                plain = as_text(cells).cast(self._spellings[place], strict=False).to_physical()
            else:
                plain = cells = table.numbers(position, cells)
            checked.values[:, place] = plain.to_numpy()
            columns.append(cells)
        for place, rows in validator.unsettled(checked.values):
            unread = columns[place].gather(rows)
            if isinstance(validator.schema.fields[place], Flag):
                unread = table.without_markers(unread)
            rule = validator.rules[place]
            checked.values[rows, place] = _read_distinct(rule, unread, rows, checked)
        if self._binding.id is None:
            return checked, pl.Series(dtype=pl.String)
        return checked, id_texts(table, chunk.columns[self._binding.id], checked)


def id_texts(table: Table, cells: pl.Series, checked: Checked) -> pl.Series:
    """Ids as text, null where blank. One that cannot be trusted refuses its row in `checked`."""
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    if cells.dtype == pl.String:
        if not cells.str.contains(r"^$|\s").any():
            return cells
        return table.trimmed(cells).set(blank(cells), None)
    return pl.Series(read_ids(cells.to_list(), checked), dtype=pl.String)


def _read_distinct(rule: Rule, cells: pl.Series, rows: Rows, checked: Checked) -> Floats:
    """Asks the rule once for each different cell."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Null):
        distinct, places = cells.to_list(), np.arange(len(cells))
    else:
        ranks = cells.rank("dense").fill_null(0).to_numpy()
        _, firsts, places = np.unique(ranks, return_index=True, return_inverse=True)
        distinct = cells.gather(firsts).to_list()
    values, notes = zip(*map(rule.read, distinct), strict=True)
    noted = np.array([note is not None for note in notes])[places]
    for row, place in zip(rows[noted].tolist(), places[noted].tolist(), strict=True):
        checked.note(row, notes[place])
    return np.array(values)[places]
