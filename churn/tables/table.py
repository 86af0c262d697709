"""What every form of table has in common: named columns, read a chunk of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from churn.errors import InputError, NoRowsError, TooLargeError
from churn.phrases import figure, listed
from churn.reading import MOST_COLUMNS
from churn.rules import as_number, is_blank
from churn.spelling import fold_key

_CHUNK_CELLS = 500_000


@dataclass
class Chunk:
    """Some rows of the wanted columns, which are keyed by position.

    `faults` says what is wrong with each row that could not be split into cells; its cells are
    null. JSON keeps its `records` too, since the record rules depend on each one's own keys.
    `first_row` counts customers from 1: titles, the header and empty rows have no number.
    """

    size: int
    columns: dict[int, pl.Series]
    faults: dict[int, str] = field(default_factory=dict)
    records: Sequence[object] | None = None
    first_row: int = 1


class Table(ABC):
    # Whether a column that no row has is the table's fault, rather than each record's.
    needs_every_column = True
    keeps_records = False

    def __init__(self, name: str, columns: Sequence[str]) -> None:
        refuse_width(name, len(columns))
        self.name = name
        self.columns = list(columns)
        self._folded = [fold_key(column) for column in columns]
        self.encoding: str | None = None
        self.share_read = 0.0

    @property
    def remarks(self) -> list[str]:
        """What the user should know of how the file was read."""
        read_as = f"{self.name} was read as {self.encoding}; --encoding overrules that"
        return [read_as] if self.encoding else []

    @abstractmethod
    def _read(self, wanted: Sequence[int], numbers: Collection[int]) -> Iterator[Chunk]: ...

    def chunks(self, wanted: Iterable[int], numbers: Collection[int] = ()) -> Iterator[Chunk]:
        """Reads from the top. May be called again, even while an earlier reading is under way.

        `numbers` are the columns that are wanted only as numbers, and so may come as floats.
        """
        first_row = 1
        for chunk in self._read(sorted(set(wanted)), numbers):
            chunk.first_row = first_row
            first_row += chunk.size
            if chunk.size:
                yield chunk
        if first_row == 1 and self.needs_every_column:
            raise NoRowsError(f"{self.name} has no rows of customers")

    def whole(self, wanted: Iterable[int]) -> Chunk:
        chunks = list(self.chunks(wanted))
        if not chunks:
            raise NoRowsError(f"{self.name} has no rows of customers")
        return Chunk(
            size=sum(chunk.size for chunk in chunks),
            columns={
                position: pl.concat([chunk.columns[position] for chunk in chunks])
                for position in chunks[0].columns
            },
            faults={
                chunk.first_row - 1 + row: fault
                for chunk in chunks
                for row, fault in chunk.faults.items()
            },
        )

    def refuse_rows_past(self, limit: int, task: str) -> None:
        if any(chunk.first_row + chunk.size - 1 > limit for chunk in self.chunks([0])):
            raise TooLargeError(f"{self.name} has over {limit:,} rows, the most to {task} here")

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns that the table has, in any spelling."""
        folded = self._folded
        for name in names:
            if folded.count(fold_key(name)) > 1:
                raise InputError(f"{self.name} has two columns named {name}; rename or remove one")
            if fold_key(name) in folded:
                return folded.index(fold_key(name))
        return None

    def require(self, name: str) -> int:
        position = self.find(name)
        if position is None:
            known = listed(filter(None, self.columns), most=40)
            raise InputError(f"{self.name} has no column {name}; its columns are {known}")
        return position

    def numbers(self, position: int, cells: pl.Series) -> pl.Series:
        """A column's cells as floats: null where blank, NaN where not a number."""
        if cells.dtype.is_numeric():
            return cells.cast(pl.Float64)
        cells = as_text(cells)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count():
            rest = values.is_null().arg_true()
            unread = cells.gather(rest)
            read = {c: None if is_blank(c) else as_number(c) for c in unread.drop_nulls().unique()}
            values.scatter(rest, unread.replace_strict(read, default=None, return_dtype=pl.Float64))
        return values

    def without_markers(self, cells: pl.Series) -> pl.Series:
        """Cells of a number, flag or outcome, with this form's words for "no value" as nulls."""
        return cells

    def trimmed(self, cells: pl.Series) -> pl.Series:
        """Text without the padding that this form may add."""
        return cells

    @property
    def _chunk_rows(self) -> int:
        return _CHUNK_CELLS // max(len(self.columns), 10)


def refuse_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise TooLargeError(f"{name} has {columns:,} columns; the limit is {MOST_COLUMNS:,}")


def blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars_start() == "").fill_null(True)


def cell_text(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    return figure(cell) if isinstance(cell, float) else str(cell)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([cell_text(cell) for cell in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)
