"""Numbers as people and spreadsheets write them: `1.234,50 €`, `(1,200)`, `12%`.

Nearly every cell can be read only one way. `1,234` and `1.234` cannot: they follow the rest of
their column in the whole file, so the reading never depends on the chunk that a row falls in.
"""

import threading
from collections.abc import Sequence

import polars as pl

from churn.errors import InputError
from churn.tables.options import ReadOptions
from churn.tables.table import Table

_MARKERS = ["na", "n/a", "#n/a", "null", "none", "<na>", "\\n"]
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR|CAD|AUD|元|zł|kr\.?)"
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(e-2)?$"
_OTHER = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    group = _OTHER[decimal]
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group} ][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return rf"^[+-]?(?:[0-9]*|{thousands}|{lakhs})(?:[{decimal}][0-9]+)?(?:[eE][+-]?[0-9]+)?$"


def _bare(cells: pl.Series) -> pl.Series:
    """Without currency signs, with the sign in front, and with one kind of space."""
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
    plain = bare.str.replace_many([" ", _OTHER[decimal], decimal], ["", "", "."])
    return plain.cast(pl.Float64, strict=False).set(~bare.str.contains(_pattern(decimal)), None)


class WrittenTable(Table):
    """A table whose cells are text for people to read: delimited text, or a workbook."""

    # Whether `1.234` could mean a thousand here, and whether it is taken not to if nothing says so.
    points_may_group = True
    point_by_default = True

    def __init__(self, name: str, columns: Sequence[str], options: ReadOptions) -> None:
        super().__init__(name, columns)
        self._options, self._decimal = options, options.decimal
        self._survey_lock = threading.Lock()
        self._shown: set[tuple[int, str, str]] | None = None

    def without_markers(self, cells: pl.Series) -> pl.Series:
        marked = cells.str.strip_chars().str.to_lowercase().is_in(_MARKERS)
        return cells.set(marked.fill_null(False), None)

    def trimmed(self, cells: pl.Series) -> pl.Series:
        return cells.str.strip_chars()

    def numbers(self, position: int, cells: pl.Series) -> pl.Series:
        values = cells.cast(pl.Float64, strict=False)
        unsure = values.is_null() & cells.is_not_null()
        if self.points_may_group or self._decimal == ",":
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
        return values.scatter(rest, super().numbers(position, unread))

    def _decimal_mark(self, position: int, mark: str) -> str:
        """What the column shows; or else what other columns show `mark` to mean."""
        if self._decimal:
            return self._decimal
        if mark == "." and not self.points_may_group:
            return "."
        shown = self._survey()
        decimals = {decimal for column, _, decimal in shown if column == position}
        decimals = decimals or {decimal for _, seen, decimal in shown if seen == mark}
        if not decimals and mark == "." and self.point_by_default:
            decimals = {"."} | {decimal for _, _, decimal in shown}
        if len(decimals) != 1:
            raise InputError(
                f"in {self.name}, {self.columns[position]} has numbers written like 1{mark}234,"
                " which could be thousands or a fraction",
                f"name the decimal mark, . or , with {self._options.parameter('decimal')}",
            )
        return decimals.pop()

    def _survey(self) -> set[tuple[int, str, str]]:
        """(column, a mark that it uses, the decimal mark that this proves), over the whole file."""
        with self._survey_lock:
            if self._shown is None:
                self._shown = {
                    (position, mark, decimal)
                    for chunk in self.chunks(range(len(self.columns)))
                    for position, cells in chunk.columns.items()
                    for mark, decimal in _proofs(cells)
                }
            return self._shown


def _proofs(cells: pl.Series) -> list[tuple[str, str]]:
    bare = _bare(cells.filter(cells.str.contains("[.,]")))
    bare = bare.filter(~bare.str.contains(_AMBIGUOUS))
    return [
        (mark, decimal)
        for decimal in ".,"
        for mark in ".,"
        if bare.filter(bare.str.contains(mark, literal=True)).str.contains(_pattern(decimal)).any()
    ]
