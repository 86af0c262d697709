"""Applies the record rules to a table, a column of a chunk at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from churn.errors import InputError, Notice
from churn.phrases import listed
from churn.records.ids import ID_KEY
from churn.records.rules import WHOLE_RECORD, ChoiceRule, Note, Rule
from churn.records.schema import Flag, Number, Rows
from churn.records.validator import Checked, Ids, Validator, read_ids
from churn.tables.id_column import are_copies, id_elsewhere
from churn.tables.ids import id_texts
from churn.tables.table import Chunk, Column, Table, as_text

_NO_FIELDS = "; it is for another model, lacks a header row, or is JSON with text around it"


class TableChecker:
    """Matches a table's columns to a model's fields, and turns its chunks into checked values.

    The id is in `id_column`, or else under a name that the model knows, or else it is guessed
    before the first chunk is given out. All the checkers of a table share that guess.

    Raises `InputError` if a field has no column, or has two.
    """

    def __init__(self, validator: Validator, table: Table, id_column: str | None = None) -> None:
        self._validator, self._table = validator, table
        self._match = match = validator.matcher.match(table.names)
        columns = table.columns
        self._fields = [columns[at] for at in match.fields if at is not None]
        self._matched_id = None if match.id is None else columns[match.id]
        if id_column is None and not table.keeps_records:
            id_column = self._id_given_twice()
        self._spellings = {
            place: pl.Enum([spelling for spelling in rule.plain if isinstance(spelling, str)])
            for place, rule in enumerate(validator.rules)
            if isinstance(rule, ChoiceRule)
        }
        if table.needs_every_column:
            self._require_columns(ignore_id=id_column is not None)
        self._named_id = self._matched_id if id_column is None else table.require(id_column)

    def _id_given_twice(self) -> str | None:
        """The name of the first column that is named like the id, if the others are its copies."""
        if all(note.field != ID_KEY for note in self._match.problems):
            return None
        table = self._table
        columns = [table.columns[at] for at in self._validator.matcher.id_positions(table.names)]
        return columns[0].name if are_copies(table, columns) else None

    def _require_columns(self, ignore_id: bool) -> None:
        table, match = self._table, self._match
        fields = zip(self._validator.schema.names, match.fields, strict=True)
        if missing := [name for name, position in fields if position is None]:
            hint = _NO_FIELDS if len(missing) == len(match.fields) else ""
            raise InputError(
                f"{table.name} has no column for {listed(missing)}{hint}",
                code="missing_column",
                values={"columns": missing},
            )
        doubled = [
            note.field for note in match.problems if not (ignore_id and note.field == ID_KEY)
        ]
        if doubled and not table.keeps_records:
            raise InputError(
                f"{table.name} has two columns for {listed(doubled)}; rename or remove one",
                code="duplicate_column",
            )

    @property
    def has_named_id(self) -> bool:
        """Whether the user or the model named the id's column, so that it need not be guessed."""
        return self._named_id is not None

    @property
    def field_columns(self) -> list[Column]:
        """The columns that a chunk needs for the fields. A chunk of records needs none."""
        return [] if self._table.keeps_records else self._fields

    @cached_property
    def id_column(self) -> Column | None:
        """The id's column, if there is one. A guess is stated in a notice, and a doubt raises."""
        if self._named_id is not None or self._match.problems:
            return self._named_id
        table, schema = self._table, self._validator.schema
        free = {*table.columns} - {*self._fields}
        if column := id_elsewhere(table, free, "name the id's column with {id}"):
            lacks = f" has no {schema.id_column}, and" if schema.id_column else ""
            fact = f"{table.name}{lacks} has its ids in {column.name}"
            values = {"column": column.name}
            notice = Notice("id_column_guessed", fact, "{id} overrules that", values=values)
            if notice not in table.notices:
                table.notices.append(notice)
        return column

    def chunks(self, also: Sequence[Column] = (), *, with_ids: bool = True) -> Iterator[Chunk]:
        """The chunks that `check` takes, with further columns if the caller wants them."""
        id_column = self.id_column if with_ids else None
        is_in_record = self._table.keeps_records and id_column == self._matched_id
        ids = [] if id_column is None or is_in_record else [id_column]
        return self._table.chunks([*self.field_columns, *ids, *also])

    def check(self, chunk: Chunk) -> tuple[Checked, pl.Series | None]:
        """A chunk's values and notes, and its ids as text if the table has any."""
        checked, texts = self._check(chunk)
        if self.id_column is None and not self._match.problems:
            return checked, None
        if texts is not None and self.id_column == self._matched_id:
            return checked, pl.Series(texts, dtype=pl.String)
        assert self.id_column is not None
        if (cells := chunk[self.id_column]).dtype == pl.Boolean:
            return checked, pl.Series(read_ids(cells.to_list(), checked), dtype=pl.String)
        return checked, id_texts(self._table, cells, checked)

    def check_values(self, chunk: Chunk) -> Checked:
        """A chunk's values and notes, for a caller that needs no ids."""
        return self._check(chunk)[0]

    def _check(self, chunk: Chunk) -> tuple[Checked, Ids | None]:
        if chunk.records is None:
            checked, ids = self._check_columns(chunk), None
        else:
            checked, ids = self._validator.check(chunk.records)
        for row, fault in chunk.faults.items():
            checked.problems[row] = [Note(WHOLE_RECORD, fault)]
        return checked, ids

    def _check_columns(self, chunk: Chunk) -> Checked:
        table, validator = self._table, self._validator
        checked = Checked(np.empty((chunk.size, len(validator.rules)), order="F"))
        columns = []
        assert len(self._fields) == len(validator.rules)
        for place, column in enumerate(self._fields):
            cells = chunk[column]
            if place in self._spellings:
                plain = as_text(cells).cast(self._spellings[place], strict=False).to_physical()
            else:
                plain = column.numbers(chunk)
            checked.values[:, place] = plain.to_numpy()
            columns.append((cells, plain))
        for place, rows in validator.unsettled(checked.values):
            rule, field = validator.rules[place], validator.schema.fields[place]
            cells, plain = (series.gather(rows) for series in columns[place])
            if isinstance(rule, ChoiceRule) and cells.dtype == pl.String:
                if isinstance(field, Flag) or field.may_be_blank:
                    cells = _blank_if_marked(table, rule, cells)
            elif isinstance(field, Number):
                # A cell that is no number goes to the rule as text, since it may mark a blank.
                is_text = plain.is_nan().fill_null(False) & (cells.dtype == pl.String)
                _read_distinct(
                    rule, plain.filter(~is_text), rows[~is_text.to_numpy()], place, checked
                )
                cells, rows = cells.filter(is_text), rows[is_text.to_numpy()]
            _read_distinct(rule, cells, rows, place, checked)
        return checked


def _blank_if_marked(table: Table, rule: ChoiceRule, cells: pl.Series) -> pl.Series:
    """Blanks the cells such as `NULL` in a CSV file, unless the model knows them as categories."""
    distinct = cells.drop_nulls().unique()
    marked = distinct.filter(table.without_markers(distinct).is_null())
    markers = [text for text in marked if not rule.knows(text)]
    return cells.set(cells.is_in(markers).fill_null(False), None) if markers else cells


def _read_distinct(rule: Rule, cells: pl.Series, rows: Rows, field: int, checked: Checked) -> None:
    """Fills in a field's values for these rows, asking the rule once for each different cell."""
    if not len(rows):
        return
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
    checked.values[rows, field] = np.array(values)[places]
