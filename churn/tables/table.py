"""What every form of table has in common: named columns, read a chunk of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from uuid import UUID

import numpy as np
import polars as pl

from churn.errors import InputError, NoRowsError, Notice, TooLargeError
from churn.phrases import figure, listed
from churn.records.json_parser import RepeatedKeys
from churn.records.rules import as_number, is_blank
from churn.records.schema import Rows
from churn.records.spelling import fold_key, fold_value
from churn.tables.options import MB, MOST_COLUMNS

# Stands, among texts, for a cell that holds a list or an object.
NESTED = "[…]"

# The cells in a chunk: enough to spread the cost of each call, in a few megabytes. By judgement.
_CHUNK_CELLS = 500_000
# A narrower table gets no more rows in a chunk than one this wide, since each row costs memory too.
_MIN_CHUNK_WIDTH = 10
# What Polars holds for each cell of text besides its characters.
_BYTES_PER_CELL = 16
# How many rows and columns a message lists. These were chosen to keep it to a few lines.
_LISTED_ROWS, _LISTED_COLUMNS = 8, 40
_UUID_BYTES = 16
# From here on, a float that a spreadsheet has saved may have lost digits, since it keeps only 15.
INEXACT_FROM = 1e15


@dataclass(frozen=True, order=True)
class Column:
    """One column of a table. A name alone would not do, since names may be blank or repeated."""

    table: Table = field(compare=False, repr=False)
    position: int
    name: str

    @property
    def label(self) -> str:
        """Its name or, if it has none, its number."""
        return self.name or f"column {self.position + 1}"

    def is_named(self, *names: str) -> bool:
        """Whether it has one of these names, in any spelling."""
        return fold_key(self.name) in map(fold_key, names)

    def whole(self) -> pl.Series:
        """Reads all its cells."""
        return self.table.whole([self])[self]

    def numbers(self, chunk: Chunk) -> pl.Series:
        """Its cells in a chunk as floats: null where blank, NaN where not a number."""
        return self.table.read_numbers(self.position, chunk[self])


@dataclass
class Chunk:
    """Some rows of the wanted columns. `chunk[column]` gives a column's cells.

    `faults` says what is wrong with each row that cannot be used; the cells in doubt are
    null. JSON keeps its `records` too, since the record rules depend on each one's own keys.
    `first_row` counts customers from 1: titles, the header and empty rows have no number. A form
    whose rows have numbers of their own gives them in `numbers`, and their name in `unit`.
    """

    size: int
    by_position: dict[int, pl.Series]
    faults: dict[int, str] = field(default_factory=dict)
    records: Sequence[object] | None = None
    first_row: int = 1
    numbers: Rows | None = None
    unit: str = "row"

    def __getitem__(self, column: Column) -> pl.Series:
        return self.by_position[column.position]

    def only(self, column: Column) -> Chunk:
        """The same rows with this column alone, which frees the memory of the rest."""
        return replace(self, by_position={column.position: self[column]}, records=None)

    def gather(self, rows: pl.Series) -> Chunk:
        """The cells of these rows, without their faults and numbers."""
        return Chunk(len(rows), {at: cells.gather(rows) for at, cells in self.by_position.items()})

    @staticmethod
    def joined(chunks: Sequence[Chunk]) -> Chunk:
        """Joins chunks that follow each other into one."""
        numbers = [chunk.numbers for chunk in chunks if chunk.numbers is not None]
        return Chunk(
            size=sum(chunk.size for chunk in chunks),
            by_position={
                position: pl.concat([chunk.by_position[position] for chunk in chunks])
                for position in chunks[0].by_position
            },
            faults={
                chunk.first_row - chunks[0].first_row + row: fault
                for chunk in chunks
                for row, fault in chunk.faults.items()
            },
            records=[record for chunk in chunks for record in chunk.records or ()] or None,
            first_row=chunks[0].first_row,
            numbers=np.concatenate(numbers) if numbers else None,
            unit=chunks[0].unit,
        )

    def refuse(self, faults: dict[int, str]) -> None:
        """Gives these rows a fault, and takes away their cells."""
        if faults:
            sources = pl.int_range(self.size, eager=True).scatter(sorted(faults), None)
            self.by_position = self.gather(sources).by_position
            self.faults |= faults

    def number(self, row: int) -> int:
        """The number by which a user finds this row in the file."""
        return self.first_row + row if self.numbers is None else int(self.numbers[row])

    def where(self, rows: Iterable[int]) -> str:
        """Where a user finds these rows in the file: `line 7, 12`."""
        return f"{self.unit} {listed(map(self.number, sorted(rows)), most=_LISTED_ROWS)}"


class Table(ABC):
    """A table that has been opened, whatever its source.

    Attributes:
        name: What messages call the table.
        names: The names of its columns, in order.
        notices: What was assumed in reading it.
        encoding: The encoding of its text, if that was not UTF-8.
        share_read: How far the latest reading has come, from 0 to 1.
        most_held: The most bytes that `whole` may hold.
        guessed_ids: For each set of columns among which the id was looked for, the answer.
        copied_ids: For each set of columns that are all named like the id, whether they agree.
    """

    # Whether a column that no row has is the table's fault, rather than each record's.
    needs_every_column = True
    keeps_records = False
    # The day at whose start a table that churn computed shows its customers. A file has none.
    computed_as_of: date | None = None

    def __init__(self, name: str, names: Sequence[str]) -> None:
        refuse_width(name, len(names))
        self.name = name
        self.names = list(names)
        self._folded = list(map(fold_key, names))
        self._preamble: list[str] = []
        self._unreadable: set[int] = set()
        self.notices: list[Notice] = []
        self.encoding: str | None = None
        self.share_read = 0.0
        self.most_held: int | None = None
        self.guessed_ids: dict[tuple[int, ...], int | None] = {}
        self.copied_ids: dict[tuple[int, ...], bool] = {}

    def other_cells(self) -> list[str]:
        """What the file holds besides its rows, such as its header and a title above that."""
        return self._preamble

    @property
    def columns(self) -> list[Column]:
        # The table keeps no `Column`, since a cycle of references would delay freeing its cells.
        return [Column(self, position, name) for position, name in enumerate(self.names)]

    @property
    def readable(self) -> list[Column]:
        """The columns whose type can be read. Any other is an error only if it is wanted."""
        return [column for column in self.columns if column.position not in self._unreadable]

    @abstractmethod
    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]: ...

    def chunks(self, wanted: Iterable[Column]) -> Iterator[Chunk]:
        """Reads from the top. May be called again, even while an earlier reading is under way."""
        first_row = 1
        with refusing_panics(self.name):
            for chunk in self._read(sorted({column.position for column in wanted})):
                chunk.first_row = first_row
                first_row += chunk.size
                if chunk.size:
                    yield chunk
        if first_row == 1 and self.needs_every_column:
            raise NoRowsError(f"{self.name} has no rows of customers")

    def whole(self, wanted: Iterable[Column], *, with_records: bool = False) -> Chunk:
        """All the rows, as one chunk."""
        chunks, size = [], 0.0
        for chunk in self.chunks(wanted):
            chunks.append(chunk if with_records else replace(chunk, records=None))
            size += sum(
                cells.estimated_size() + _BYTES_PER_CELL * chunk.size
                for cells in chunk.by_position.values()
            )
            if self.most_held and size > self.most_held:
                raise TooLargeError(f"{self.name} is over the limit of {self.most_held // MB} MB")
        if not chunks:
            raise NoRowsError(f"{self.name} has no rows of customers")
        return Chunk.joined(chunks)

    def refuse_rows_past(self, limit: int, task: str) -> None:
        """Raises if the table has over `limit` rows. `task` is a verb for the message."""
        if any(chunk.first_row + chunk.size - 1 > limit for chunk in self.chunks([])):
            raise TooLargeError(f"{self.name} has over {limit:,} rows, the most to {task} here")

    def find(self, *names: str) -> Column | None:
        """The first of these columns that the table has, in any spelling."""
        folded = self._folded
        for name in names:
            if folded.count(fold_key(name)) > 1:
                raise duplicate_column(self.name, name)
            if fold_key(name) in folded:
                return self._column_at(folded.index(fold_key(name)))
        return None

    def require(self, name: str) -> Column:
        """A column that must be there. Of two spellings, the exact one is taken."""
        if self.names.count(name) == 1:
            return self._column_at(self.names.index(name))
        if not (column := self.find(name)):
            known = listed(filter(None, self.names), most=_LISTED_COLUMNS)
            raise InputError(
                f"{self.name} has no column {name}; its columns are {known}",
                code="missing_column",
                values={"columns": [name]},
            )
        return column

    def _column_at(self, position: int) -> Column:
        return Column(self, position, self.names[position])

    def read_numbers(self, position: int, cells: pl.Series) -> pl.Series:
        """Does the work of `Column.numbers`, in the way of this form of table."""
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
        return _CHUNK_CELLS // max(len(self.names), _MIN_CHUNK_WIDTH)


@contextmanager
def refusing_panics(name: str) -> Iterator[None]:
    """Turns the panic of a Rust library, which is no `Exception`, into an `InputError`."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Each library has a class of its own.
            raise
        raise InputError(
            f"{name} holds something that cannot be read; export it as CSV", code="unreadable_file"
        ) from None


def refuse_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise TooLargeError(f"{name} has {columns:,} columns; the limit is {MOST_COLUMNS:,}")


def duplicate_column(name: str, column: str) -> InputError:
    fact = f"{name} has two columns named {column}; rename or remove one"
    return InputError(fact, code="duplicate_column")


def blank(cells: pl.Series) -> pl.Series:
    """For each text, whether it is null, empty or only spaces."""
    return (cells.str.strip_chars_start() == "").fill_null(True)


def cell_text(cell: object) -> str | None:
    """One cell of any type as text, or None if it is null."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        if abs(cell) >= INEXACT_FROM:  # The exponent shows that it may have lost digits.
            return np.format_float_scientific(cell, trim="-")
        return figure(cell)
    if isinstance(cell, bytes):
        return _bytes_text(cell)
    if isinstance(cell, Decimal):
        return fold_value(cell)
    return NESTED if isinstance(cell, list | dict | RepeatedKeys | np.ndarray) else str(cell)


def _bytes_text(cell: bytes) -> str:
    """Bytes as the text that they spell, or else as a UUID or as hexadecimal digits."""
    text = cell.decode(errors="surrogateescape")
    if text.isprintable():
        return text
    return str(UUID(bytes=cell)) if len(cell) == _UUID_BYTES else cell.hex()


def as_text(cells: pl.Series) -> pl.Series:
    """A column of any type as text. A whole number gets no decimals."""
    if cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    if isinstance(cells.dtype, pl.Decimal) and cells.dtype.scale:
        return cells.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    if cells.dtype.is_nested() or cells.dtype == pl.Duration:
        return pl.Series([cell_text(cell) for cell in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)
