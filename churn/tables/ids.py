"""Reads a table's ids as text, counts them, and checks them before a join to another table."""

from array import array
from collections.abc import Collection

import numpy as np
import polars as pl

from churn.errors import InputError, Notice
from churn.phrases import counted
from churn.records.ids import (
    LONGEST_ID,
    MAYBE_NOT_CANONICAL,
    MOST_DIGITS,
    SUSPECT_CHARACTERS,
    canonical_id,
    exact_below,
    read_id,
)
from churn.records.validator import Checked
from churn.tables.table import Chunk, Column, Table, as_text

_SUSPECT = rf"^[\s\x1c-\x1f]*$|[{SUSPECT_CHARACTERS}]"
_PRECISION: dict[object, int] = {pl.Float16: 11, pl.Float32: 24, pl.Float64: 53}
_GROUPED = r"^[0-9]{1,3}(?:[.,'’\s][0-9]{3})+$"


def id_texts(table: Table, cells: pl.Series, checked: Checked) -> pl.Series:
    """Ids as a result echoes them, null where blank. A damaged one refuses its row in `checked`."""
    if cells.dtype.is_integer() or cells.dtype.is_decimal():
        return as_text(cells)
    if cells.dtype.is_float():
        lost = ~(cells.abs() < exact_below(_PRECISION[type(cells.dtype)]))
        texts = (
            as_text(cells.cast(pl.Float64)).replace("-0", "0").set(lost.fill_null(False), "1e+99")
        )
    else:
        texts = as_text(cells)
        if texts.str.contains(r"^\s|\s$").any():
            texts = table.trimmed(texts)
    is_suspect = texts.str.contains(_SUSPECT) | (texts.str.len_bytes() > LONGEST_ID)
    if not len(suspects := is_suspect.arg_true()):
        return texts
    read, notes = zip(*map(read_id, texts.gather(suspects).to_list()), strict=True)
    for row, note in zip(suspects.to_list(), notes, strict=True):
        if note:
            checked.note(row, note)
    return texts.clone().scatter(suspects, pl.Series(read, dtype=pl.String))


def canonical_ids(texts: pl.Series) -> pl.Series:
    """`canonical_id` for a whole column."""
    if not len(rows := texts.str.contains(MAYBE_NOT_CANONICAL).arg_true()):
        return texts
    return texts.clone().scatter(rows, list(map(canonical_id, texts.gather(rows).to_list())))


def readable_ids(table: Table, cells: pl.Series) -> pl.Series:
    """The canonical ids in some of a table's cells, null where blank or damaged."""
    return canonical_ids(id_texts(table, cells, Checked(np.empty((len(cells), 0)))))


def ids_in(rows: Chunk, column: Column) -> pl.Series:
    """The canonical ids of a table that is to be joined or split, where none may be in doubt."""
    table, checked = column.table, Checked(np.empty((rows.size, 0)))
    ids = id_texts(table, rows[column], checked)
    fault = f"an id in {column.name} that is too long, or has been rounded"
    refuse_rows(table, rows, checked.problems, f"{fault} and so has lost digits", code="damaged_id")
    return canonical_ids(ids)


class IdTally:
    """Counts blank and repeated ids, in eight bytes a row. Threads may share it."""

    def __init__(self) -> None:
        self._hashes, self._blanks = array("Q"), array("Q")

    def add(self, ids: pl.Series, refused: Collection[int]) -> None:
        if ids.has_nulls():
            self._blanks.append(len({*ids.is_null().arg_true()} - {*refused}))
        self._hashes.frombytes(ids.drop_nulls().hash().to_numpy().tobytes())

    def repeated(self) -> int:
        """The number of rows whose id an earlier row has."""
        hashes = np.frombuffer(self._hashes, np.uint64)
        hashes.sort()
        return int(np.count_nonzero(hashes[1:] == hashes[:-1]))

    def remarks(self, name: str) -> list[Notice]:
        kinds = (
            ("repeated_id", "a repeated id", self.repeated()),
            ("blank_id", "a blank id", sum(self._blanks)),
        )
        return [
            Notice(code, f"{name} has {counted(count, 'row')} with {fault}")
            for code, fault, count in kinds
            if count
        ]


def every_row(table: Table, columns: list[Column]) -> Chunk:
    """Reads a whole table for a join, and refuses it if any row cannot be read."""
    rows = table.whole(columns)
    if rows.faults:
        row, fault = next(iter(rows.faults.items()))
        raise InputError(f"in {table.name}, {rows.where([row])} {fault}", code="unreadable_row")
    return rows


def refuse_bad_ids(table: Table, rows: Chunk, ids: pl.Series, *, repeats: bool = False) -> None:
    """Refuses blank ids, except in unreadable rows, and repeated ids unless `repeats` is set."""
    blank = {*ids.is_null().arg_true()} - rows.faults.keys()
    refuse_rows(table, rows, blank, "no id", code="blank_id")
    if not repeats:
        repeated = (ids.is_duplicated() & ids.is_not_null()).arg_true().to_list()
        refuse_rows(table, rows, repeated, "the same id as another", code="repeated_id")


def refuse_rows(
    table: Table, rows: Chunk, bad: Collection[int], fault: str, *, code: str = "invalid_rows"
) -> None:
    """Raises if there are any `bad` rows, and says where they are and what `fault` they have."""
    if bad:
        count = counted(len(bad), "row")
        raise InputError(f"{table.name} has {count} with {fault}: {rows.where(bad)}", code=code)


def refuse_near_matches(name: str, ids: pl.Series, others: pl.Series) -> None:
    """Refuses a join in which ids fail to match only because a spreadsheet has changed them.

    This guard matches no one. It is narrower than the loose match, since `1-23` and `12-3` may well
    be two customers, of whom each table has one.
    """
    unmatched = _without_formatting(ids.filter(~ids.is_in(others.implode())))
    unmatched_others = _without_formatting(others.filter(~others.is_in(ids.implode())))
    damaged_forms = pl.concat([unmatched_others, _rounded(unmatched_others)])
    count = unmatched.is_in(damaged_forms.implode()).sum()
    if count := count or _rounded(unmatched).is_in(unmatched_others.implode()).sum():
        raise InputError(
            f"{counted(int(count), 'id')} in {name} would match but for leading zeros, thousands"
            " separators, letter case or last digits, as when a spreadsheet has saved them;"
            " export the ids as text",
            code="damaged_id",
        )


def _without_formatting(ids: pl.Series) -> pl.Series:
    """The ids without case, leading zeros or decimals, and then without thousands separators."""
    ids = ids.str.replace(r"([0-9]{3})[.,]00?$", "$1")
    ungrouped = ids.filter(ids.str.contains(_GROUPED)).str.replace_all("[^0-9]", "")
    bare = ids.str.to_lowercase().str.strip_chars_start("'0").str.replace(r"\.0+$", "")
    return pl.concat([bare, ungrouped])


def _rounded(ids: pl.Series) -> pl.Series:
    """The numbers that are too long for a spreadsheet, as it would keep them."""
    long = ids.filter(ids.str.contains(rf"^[0-9]{{{MOST_DIGITS + 1},}}$"))
    return long.str.slice(0, MOST_DIGITS).str.pad_end(long.str.len_bytes(), "0")
