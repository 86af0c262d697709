"""Finds the column that says which customer a row is about, by its name and by how it behaves.

An id is nearly unique, or else it repeats and other columns stay constant beside it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.phrases import listed
from churn.records.spelling import is_customer_id_name, is_id_name, words
from churn.tables.appearance import filled_texts, is_row_number_name, numbers_the_rows, shape_of
from churn.tables.table import Chunk, Table, as_text

_FEWEST_ROWS = 5
_FEWEST_REPEATED = 20
_MOST_ROWS_A_CUSTOMER = 40
_MOST_PAIRS = 5_000
_NEARLY_UNIQUE = 0.95
# A place has its own constants, such as its region and latitude, and is no customer.
_PLACE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "branch", "city", "region", "area"}


class _Claim(IntEnum):
    """A column's claim to be the id, the best first.

    One that repeats beats one that is unique: a customer may have several accounts or rows, and it
    is the customer who leaves.
    """

    NAMED_AND_REPEATED = auto()
    NAMED_AND_UNIQUE = auto()
    REPEATED = auto()
    MAY_BE_REPEATED = auto()
    ACCOUNT = auto()  # Unique, and named like the id of an account or a record.
    UNIQUE = auto()
    MAY_BE_A_GROUP = auto()  # It has so many rows to a value that it may be a branch or an adviser.
    ONLY_NAMED = auto()
    MAY_BE_UNIQUE = auto()
    NONE = auto()


@dataclass(frozen=True)
class _Repeats:
    """How steady each other column is among rows that share a value: 0 is chance, 1 is constant."""

    values: int
    steadiness: dict[int, float]

    def steady(self, least: float = 0.95) -> set[int]:
        return {position for position, share in self.steadiness.items() if share >= least}


class IdFinder:
    def __init__(self, table: Table, cells: Chunk, outcome: int | None = None) -> None:
        """`cells` has every column that can be read. `outcome` is the one that says who left."""
        self._table, self._cells, self._outcome = table, cells, outcome

    def candidates(self, free: Iterable[int], advice: str) -> list[int]:
        """Of the `free` columns, those with the best claim to be the id, which may be none.

        Raises `InputError`, with this advice, if a column could as well be something else.
        """
        names = self._table.columns
        free = [at for at in free if at != self._outcome and not is_row_number_name(names[at])]
        # The best claim that a name can have needs no look at the other columns' claims.
        claims = {at: self._claim(at) for at in free if is_customer_id_name(names[at])}
        if min(claims.values(), default=_Claim.NONE) > _Claim.NAMED_AND_UNIQUE:
            claims |= {at: self._claim(at) for at in free if at not in claims}
        best = min(claims.values(), default=_Claim.NONE)
        found = [at for at, claim in claims.items() if claim == best != _Claim.NONE]
        if best in (_Claim.MAY_BE_REPEATED, _Claim.MAY_BE_A_GROUP, _Claim.MAY_BE_UNIQUE):
            unclear = f"{listed(names[at] for at in found)} in {self._table.name}"
            raise InputError(f"cannot tell whether {unclear} holds customers' ids", advice)
        return found

    def hidden_key(self) -> int | None:
        """A column, even an amount, whose equal values seem to be one customer with one outcome."""
        found = {
            at: repeats.values
            for at in self._cells.columns
            if (repeats := self._repeats(at))
            and self._outcome is not None
            and self._outcome in (steady := repeats.steady(0.6))
            and len(steady) > 1
            and not self._is_band(self._outcome, of=at)  # That would be a leak, and no key.
        }
        return max(found, key=found.__getitem__, default=None)

    def _claim(self, position: int) -> _Claim:
        name, filled = self._table.columns[position], filled_texts(self._cells.columns[position])
        distinct, named = filled.n_unique(), is_id_name(name)
        if is_customer_id_name(name) and distinct >= _NEARLY_UNIQUE * len(filled) > 0:
            return _Claim.NAMED_AND_UNIQUE
        otherwise = _Claim.ONLY_NAMED if named else _Claim.NONE
        few = distinct < min(_FEWEST_REPEATED, _NEARLY_UNIQUE * len(filled))
        if few or len(filled) < max(_FEWEST_ROWS, 0.9 * self._cells.size):
            return otherwise
        shape = "sure" if named else shape_of(name, filled)
        if shape in ("amounts", "text", "other") or numbers_the_rows(filled):
            return otherwise
        if distinct >= _NEARLY_UNIQUE * len(self._different_rows):
            if named:
                return _Claim.NAMED_AND_UNIQUE if is_customer_id_name(name) else _Claim.ACCOUNT
            return {"sure": _Claim.UNIQUE, "maybe": _Claim.MAY_BE_UNIQUE}.get(shape, otherwise)
        if {*words(name)} & _PLACE_WORDS or not (repeats := self._repeats(position)):
            return otherwise
        steady = repeats.steady()
        fixes_the_outcome = self._outcome in steady
        if len(steady) < (1 if fixes_the_outcome or named else 2):
            return otherwise
        fixes_most = fixes_the_outcome or len(steady) >= len(repeats.steadiness) / 2
        is_small = len(filled) <= _MOST_ROWS_A_CUSTOMER * distinct
        if named and (fixes_most or is_small):
            return _Claim.NAMED_AND_REPEATED
        if shape == "sure" and fixes_most:
            return _Claim.REPEATED
        return _Claim.MAY_BE_REPEATED if fixes_most or is_small else _Claim.MAY_BE_A_GROUP

    @cached_property
    def _different_rows(self) -> pl.DataFrame:
        """Each cell's hash, without the rows that copy another."""
        columns = self._cells.columns.items()
        hashes = {str(at): (as_text(c) if c.dtype.is_nested() else c).hash() for at, c in columns}
        return pl.DataFrame(hashes).unique(maintain_order=True)

    @cached_property
    def _chances(self) -> dict[int, float]:
        """For each column, the chance that two rows differ in it."""
        rows = self._different_rows.gather_every(len(self._different_rows) // _MOST_PAIRS + 1)
        return {int(c.name): 1 - float(((c.unique_counts() / len(c)) ** 2).sum()) for c in rows}

    def _repeats(self, position: int) -> _Repeats | None:
        rows = self._different_rows
        keys = rows[str(position)].to_numpy()
        order = keys.argsort(kind="stable")
        pairs = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
        values = len(keys) - len(pairs)
        if min(values, len(pairs)) < _FEWEST_REPEATED:
            return None
        pairs = pairs[:: len(pairs) // _MOST_PAIRS + 1]
        differences = (rows[order[pairs]].to_numpy() != rows[order[pairs + 1]].to_numpy()).sum(0)
        steadiness = {
            other: 1 - differing / (chance * len(pairs))
            for (other, chance), differing in zip(self._chances.items(), differences, strict=True)
            if other != position and chance * len(pairs) >= 5
        }
        repeats = _Repeats(values, steadiness)
        for other in repeats.steady() - {self._outcome}:
            if self._is_band(other, of=position):
                del steadiness[other]
        return repeats

    def _is_band(self, position: int, of: int) -> bool:
        """Whether a column only sorts the numbers of another into ranges, as a rating does."""
        numbers = as_text(self._cells.columns[of]).cast(pl.Float64, strict=False)
        bands = as_text(self._cells.columns[position]).gather(numbers.arg_sort())
        return numbers.count() > 0 and len(bands.rle()) <= bands.n_unique() + 1


def id_elsewhere(table: Table, free: Iterable[int], advice: str) -> int | None:
    """The id of a table that lacks the expected column, judged by its first rows."""
    free = [at for at in free if at not in table.unreadable]
    if not free or not (sample := next(table.chunks(table.readable), None)):
        return None
    found = IdFinder(table, sample).candidates(free, advice)
    if len(found) > 1:
        names = listed(table.columns[at] for at in found)
        raise InputError(f"cannot tell which column of {table.name} is the id: {names}", advice)
    return found[0] if found else None
