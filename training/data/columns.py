"""How training refers to a table's column, and holds the values of one that may be a feature."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from churn.records.schema import Floats
from churn.tables.table import Table

# Numbers from this size up count as unusable, since a network's float32 overflows near 3e38.
LARGEST_NUMBER = 1e30


@dataclass(frozen=True, order=True)
class ColumnRef:
    """One column of a table. A name alone would not do, since names may be blank or repeated."""

    position: int
    name: str


def column_at(table: Table, position: int) -> ColumnRef:
    return ColumnRef(position, table.columns[position])


def column_named(table: Table, name: str) -> ColumnRef:
    """The column that has this name in any spelling. Raises `InputError` if there is none."""
    return column_at(table, table.require(name))


def columns_named(table: Table, names: Iterable[str]) -> set[ColumnRef]:
    return {column_named(table, name) for name in names}


@dataclass(frozen=True)
class Column:
    """The values of a column that may become a feature.

    Attributes:
        values: Numbers, or indexes into `spellings`. A cell that cannot be used is NaN.
        strays: The rows whose cell is neither blank nor of the column's kind.
        placeholders: The rows with a number, such as 999999999, that stands for no value.
        markers: The texts that count as blank, each with the number of customers who have it.
    """

    name: str
    kind: Literal["number", "flag", "category"]
    values: Floats
    spellings: list[str] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)
    placeholders: list[int] = field(default_factory=list)
    markers: dict[str, int] = field(default_factory=dict)
