"""A table's ids: read as text, counted, and checked before they are joined to another table's."""

from array import array
from collections.abc import Collection

import numpy as np
import polars as pl

from churn.errors import InputError, Notice
from churn.phrases import counted
from churn.records.ids import LONGEST_ID, SUSPECT_CHARACTERS, exact_below, read_id
from churn.records.validator import Checked
from churn.tables.table import Chunk, Table, as_text

_SUSPECT = rf"^\s*$|[{SUSPECT_CHARACTERS}]"
_PRECISION: dict[object, int] = {pl.Float16: 11, pl.Float32: 24, pl.Float64: 53}
_GROUPED = r"^[0-9]{1,3}(?:[.,'’\s][0-9]{3})+$"


def id_texts(table: Table, cells: pl.Series, checked: Checked) -> pl.Series:
    """Ids as text, null where blank. One that cannot be trusted refuses its row in `checked`."""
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


def ids_in(table: Table, rows: Chunk, position: int) -> pl.Series:
    """The ids of a table that is to be joined or split, where none may be in doubt."""
    checked = Checked(np.empty((rows.size, 0)))
    ids = id_texts(table, rows.columns[position], checked)
    fault = f"an id in {table.columns[position]} that is too long, or has been rounded"
    refuse_rows(table, rows, checked.problems, f"{fault} and so has lost digits")
    return ids.str.strip_chars()


class IdTally:
    """Counts blank and repeated ids, in eight bytes a row. Threads may share it."""

    def __init__(self) -> None:
        self._hashes, self._blanks = array("Q"), array("Q")

    def add(self, ids: pl.Series, refused: Collection[int]) -> None:
        if ids.has_nulls():
            self._blanks.append(len({*ids.is_null().arg_true()} - {*refused}))
        self._hashes.frombytes(ids.drop_nulls().hash().to_numpy().tobytes())

    def repeated(self) -> int:
        """The rows whose id an earlier row has."""
        hashes = np.frombuffer(self._hashes, np.uint64)
        hashes.sort()
        return int(np.count_nonzero(hashes[1:] == hashes[:-1]))

    def remarks(self, name: str) -> list[Notice]:
        counts = {"a repeated id": self.repeated(), "a blank id": sum(self._blanks)}
        return [
            Notice("uncoded", f"{name} has {counted(n, 'row')} with {w}")
            for w, n in counts.items()
            if n
        ]


def every_row(table: Table, positions: list[int]) -> Chunk:
    """For a join, where one unreadable row is a customer who cannot be accounted for."""
    rows = table.whole(positions)
    for row, fault in rows.faults.items():
        raise InputError(f"in {table.name}, {rows.where([row])} {fault}")
    return rows


def refuse_bad_ids(table: Table, rows: Chunk, ids: pl.Series, *, repeats: bool = False) -> None:
    """Blank or repeated ids cannot tell customers apart. A row with a fault may lack one."""
    refuse_rows(table, rows, {*ids.is_null().arg_true()} - rows.faults.keys(), "no id")
    if not repeats:
        repeated = (ids.is_duplicated() & ids.is_not_null()).arg_true().to_list()
        refuse_rows(table, rows, repeated, "the same id as another")


def refuse_rows(table: Table, rows: Chunk, bad: Collection[int], fault: str) -> None:
    if bad:
        count = counted(len(bad), "row")
        raise InputError(f"{table.name} has {count} with {fault}: {rows.where(bad)}")


def refuse_near_matches(name: str, ids: pl.Series, others: pl.Series) -> None:
    """An id that matches but for zeros, case or a 16th digit was damaged; no one has vanished."""

    def loosely(texts: pl.Series) -> pl.Series:
        texts = texts.str.replace(r"([0-9]{3})[.,]00?$", "$1")
        grouped = texts.filter(texts.str.contains(_GROUPED)).str.replace_all("[^0-9]", "")
        bare = texts.str.to_lowercase().str.strip_chars_start("'0").str.replace(r"\.0+$", "")
        return pl.concat([bare, grouped])

    def as_spreadsheets_keep(texts: pl.Series) -> pl.Series:
        long = texts.filter(texts.str.contains(r"^[0-9]{16,}$"))
        return long.str.slice(0, 15).str.pad_end(long.str.len_bytes(), "0")

    ours = loosely(ids.filter(~ids.is_in(others.implode())))
    theirs = loosely(others.filter(~others.is_in(ids.implode())))
    near = ours.is_in(pl.concat([theirs, as_spreadsheets_keep(theirs)]).implode()).sum()
    if near := near or as_spreadsheets_keep(ours).is_in(theirs.implode()).sum():
        raise InputError(
            f"{counted(int(near), 'id')} in {name} would match but for leading zeros, thousands"
            " separators, letter case or last digits, as when a spreadsheet has saved them;"
            " export the ids as text"
        )
