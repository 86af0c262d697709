"""Reads numbers as people and spreadsheets write them: `1.234,50 €`, `(1,200)`, `12%`.

Nearly every cell can be read only one way. `1,234` and `1.234` cannot, so their decimal mark is
settled once for each column, from the whole file, and never depends on the chunk that a row is in.
That takes a further pass over the file, which is made only if such a cell is met.
"""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from churn.errors import InputError, Notice
from churn.tables.options import ReadOptions
from churn.tables.table import Table

# What spreadsheets, R, pandas and databases write for a missing number.
_MARKERS = ["na", "n/a", "#n/a", "null", "none", "<na>", "\\n"]
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR|CAD|AUD|元|zł|kr\.?)"
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(e-2)?$"
_OTHER = {".": ",", ",": "."}


class _Proof(NamedTuple):
    """A column has a cell with this `mark` that can be read only with this `decimal` mark."""

    column: int
    mark: str
    decimal: str


def _pattern(decimal: str) -> str:
    """The pattern of a number with this decimal mark, whose digits may be grouped."""
    group = _OTHER[decimal]
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group} ][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return rf"^[+-]?(?:[0-9]*|{thousands}|{lakhs})(?:[{decimal}][0-9]+)?(?:[eE][+-]?[0-9]+)?$"


def _bare(cells: pl.Series) -> pl.Series:
    """The cells without currency signs, with any minus in front, and with one kind of space."""
    if not cells.str.contains(r"[^0-9.,]").any():
        return cells
    return (
        cells.str.strip_chars()
        .str.replace_all(r"[\s'’]", " ")
        .str.replace("−", "-", literal=True)
        .str.replace(rf"^([-+(]?) *{_CURRENCY} *", "$1")
        .str.replace(rf" *{_CURRENCY}(\)?)$", "$1")
        .str.replace(r"^\( *([0-9][0-9., ]*)\)$|^([0-9][0-9., ]*)-$", "-$1$2")
        .str.replace(r"([0-9]) ?%$", "${1}e-2")
    )


def _read(bare: pl.Series, decimal: str) -> pl.Series:
    """Bare cells as floats, and null where one is no number with this decimal mark."""
    plain = bare.str.replace_many([" ", _OTHER[decimal], decimal], ["", "", "."])
    return plain.cast(pl.Float64, strict=False).set(~bare.str.contains(_pattern(decimal)), None)


class WrittenTable(Table):
    """A table whose cells are text for people to read: delimited text, or a workbook.

    Args:
        points_may_group: Whether `1.234` could mean over a thousand in this kind of file.
        point_by_default: Whether `1.234` is a fraction if no cell shows what a point means.
    """

    def __init__(
        self,
        name: str,
        columns: Sequence[str],
        options: ReadOptions,
        *,
        points_may_group: bool = True,
        point_by_default: bool = True,
    ) -> None:
        super().__init__(name, columns)
        self._options = options
        self._points_may_group, self._point_by_default = points_may_group, point_by_default
        # The decimal mark that has been settled for each column and ambiguous mark.
        self._decimals: dict[tuple[int, str], str] = {}
        self._settling = threading.Lock()

    def without_markers(self, cells: pl.Series) -> pl.Series:
        marked = cells.str.strip_chars().str.to_lowercase().is_in(_MARKERS)
        return cells.set(marked.fill_null(False), None)

    def trimmed(self, cells: pl.Series) -> pl.Series:
        return cells.str.strip_chars()

    def read_numbers(self, position: int, cells: pl.Series) -> pl.Series:
        values = cells.cast(pl.Float64, strict=False)
        unsure = values.is_null() & cells.is_not_null()
        if self._points_may_group or self._options.decimal == ",":
            # Polars has read `1.234` as a fraction, which it may not be.
            unsure |= (cells.str.slice(-4, 1) == ".").fill_null(False)
        if unsure.any():
            rest = unsure.arg_true()
            values.scatter(rest, self._written(position, cells.gather(rest)))
        return values

    def _written(self, position: int, cells: pl.Series) -> pl.Series:
        bare = _bare(cells)
        values = _read(bare, ",").fill_null(_read(bare, "."))
        ambiguous = bare.str.contains(_AMBIGUOUS)
        for mark in ".,":
            rows = (ambiguous & bare.str.contains(mark, literal=True)).arg_true()
            if len(rows):
                values.scatter(rows, _read(bare.gather(rows), self._decimal_mark(position, mark)))
        rest = values.is_null().arg_true()
        unread = self.without_markers(cells.gather(rest))
        return values.scatter(rest, super().read_numbers(position, unread))

    def _decimal_mark(self, position: int, mark: str) -> str:
        """The decimal mark for a column's cells such as `1.234`, which are written with `mark`."""
        if self._options.decimal:
            return self._options.decimal
        if mark == "." and not self._points_may_group:
            return "."
        with self._settling:
            if (position, mark) not in self._decimals:
                self._decimals[position, mark] = self._settle_decimal_mark(position, mark)
            return self._decimals[position, mark]

    def _settle_decimal_mark(self, position: int, mark: str) -> str:
        """Takes the mark that the column proves, or else assumes one and says so, or else asks."""
        proven = {proof.decimal for proof in self._proofs if proof.column == position}
        decimals = proven or {proof.decimal for proof in self._proofs if proof.mark == mark}
        if not decimals and mark == "." and self._point_by_default:
            decimals = {"."} | {proof.decimal for proof in self._proofs}
        column, option = self.names[position], self._options.parameter("decimal")
        subject = f"{self.name}, {column} has numbers written like 1{mark}234"
        if len(decimals) != 1:
            raise InputError(
                f"in {subject}, which could be thousands or a fraction",
                f"name the decimal mark, . or , with {option}",
                code="ambiguous_decimal_mark",
            )
        [decimal] = decimals
        if not proven:
            meaning = "fractions" if decimal == mark else "thousands"
            fact = f"In {subject}, which were read as {meaning}"
            advice = f"if that is wrong, name the decimal mark with {option}"
            values = {"column": column, "decimal": decimal}
            self.notices.append(Notice("decimal_mark_guessed", fact, advice, values=values))
        return decimal

    @cached_property
    def _proofs(self) -> set[_Proof]:
        """What the cells of the whole file prove about its decimal marks."""
        return {
            proof
            for chunk in self.chunks(self.columns)
            for position, cells in chunk.by_position.items()
            for proof in _proofs_in(position, cells)
        }


def _proofs_in(position: int, cells: pl.Series) -> list[_Proof]:
    bare = _bare(cells.filter(cells.str.contains("[.,]")))
    bare = bare.filter(~bare.str.contains(_AMBIGUOUS))
    return [
        _Proof(position, mark, decimal)
        for decimal in ".,"
        for mark in ".,"
        if bare.filter(bare.str.contains(mark, literal=True)).str.contains(_pattern(decimal)).any()
    ]
