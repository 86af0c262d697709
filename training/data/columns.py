"""How training holds the values of a column that may be a feature."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from churn.records.schema import Floats
from churn.tables.table import Column, Table

# Numbers from this size up count as unusable, since a network's float32 overflows near 3e38.
LARGEST_NUMBER = 1e30


def columns_named(table: Table, names: Iterable[str]) -> set[Column]:
    return {*map(table.require, names)}


@dataclass(frozen=True)
class ColumnValues:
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
