"""Finds the column that says which customer a row is about, by its name and by how it behaves.

An id is nearly unique, or else it repeats and other columns stay constant beside it. Where the
evidence is weak or two columns tie, the user is asked. The thresholds were chosen by judgement.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.phrases import listed
from churn.records.spelling import is_customer_id_name, is_id_name, words
from churn.tables.appearance import filled_texts, is_row_number_name, numbers_the_rows, shape_of
from churn.tables.table import Chunk, Column, Table, as_text

# In fewer rows than this, any column may be unique by chance.
_MIN_ROWS = 5
# An id is in nearly every row, though an export may have a few blanks.
_MIN_FILLED_SHARE = 0.9
# The share of distinct values that counts as unique, which allows for a few doubled customers.
_NEARLY_UNIQUE = 0.95
# A repeating column needs this many distinct values and repeats. With fewer it is a category.
_MIN_REPEATED = 20
# About three years of monthly rows. A value with more rows may be a branch or an adviser.
_MAX_ROWS_PER_CUSTOMER = 40
# The pairs of rows that are compared. This many give a share to within about 1.5 points.
_MAX_PAIRS = 5_000
# A column's steadiness is judged only if chance alone would make this many pairs differ in it.
_MIN_EXPECTED_DIFFERENCES = 5
# The steadiness from which a column counts as constant for a customer, despite a few corrections.
_STEADY = 0.95
# The bar is lower for a hidden key, since different customers can share an amount by chance.
_STEADY_BESIDE_HIDDEN_KEY = 0.6
# One constant column beside an unnamed one may only be its label, as a product's name is.
_MIN_STEADY_COLUMNS = 2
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

    distinct_values: int
    steadiness: dict[Column, float]

    def steady(self, least: float = _STEADY) -> set[Column]:
        return {column for column, share in self.steadiness.items() if share >= least}


class IdFinder:
    """Weighs each column's claim to be the id.

    `cells` has every column that can be read. `outcome` is the one that says who left, if there
    is one.
    """

    def __init__(self, table: Table, cells: Chunk, outcome: Column | None = None) -> None:
        self._table, self._cells, self._outcome = table, cells, outcome

    def candidates(self, free: Iterable[Column], advice: str) -> list[Column]:
        """The `free` columns that have the best claim to be the id, which may be none.

        Raises `InputError`, with this advice, if a column could as well be something else.
        """
        free = [column for column in free if column != self._outcome]
        free = [column for column in free if not is_row_number_name(column.name)]
        # If a column is named like a customer's id and behaves like one, no other is looked at.
        named = [column for column in free if is_customer_id_name(column.name)]
        claims = {column: self._claim(column) for column in named}
        if min(claims.values(), default=_Claim.NONE) > _Claim.NAMED_AND_UNIQUE:
            claims |= {column: self._claim(column) for column in free if column not in claims}
        best = min(claims.values(), default=_Claim.NONE)
        columns = [column for column, claim in claims.items() if claim == best != _Claim.NONE]
        if best in (_Claim.MAY_BE_REPEATED, _Claim.MAY_BE_A_GROUP, _Claim.MAY_BE_UNIQUE):
            unclear = f"{listed(column.name for column in columns)} in {self._table.name}"
            raise InputError(
                f"cannot tell whether {unclear} holds customers' ids",
                advice,
                code="ambiguous_id_column",
            )
        return columns

    def hidden_key(self) -> Column | None:
        """A column, even an amount, whose equal values seem to be one customer with one outcome."""
        if self._outcome is None:
            return None
        distinct_values: dict[Column, int] = {}
        for column in self._table.readable:
            if not (repeats := self._repeats(column)):
                continue
            steady = repeats.steady(_STEADY_BESIDE_HIDDEN_KEY)
            if self._outcome not in steady or len(steady) < _MIN_STEADY_COLUMNS:
                continue
            # If the outcome is only a band of the column's values, that is a leak and not a key.
            if not self._is_band(self._outcome, of=column):
                distinct_values[column] = repeats.distinct_values
        return max(distinct_values, key=distinct_values.__getitem__, default=None)

    def _claim(self, column: Column) -> _Claim:
        name, filled = column.name, filled_texts(self._cells[column])
        distinct, is_named = filled.n_unique(), is_id_name(name)
        if is_customer_id_name(name) and distinct >= _NEARLY_UNIQUE * len(filled) > 0:
            return _Claim.NAMED_AND_UNIQUE
        claim_by_name = _Claim.ONLY_NAMED if is_named else _Claim.NONE
        is_category = distinct < min(_MIN_REPEATED, _NEARLY_UNIQUE * len(filled))
        if is_category or len(filled) < max(_MIN_ROWS, _MIN_FILLED_SHARE * self._cells.size):
            return claim_by_name
        shape = "sure" if is_named else shape_of(name, filled)
        if shape in ("amounts", "text", "other") or numbers_the_rows(filled):
            return claim_by_name
        if distinct >= _NEARLY_UNIQUE * len(self._different_rows):
            if is_named:
                return _Claim.NAMED_AND_UNIQUE if is_customer_id_name(name) else _Claim.ACCOUNT
            return {"sure": _Claim.UNIQUE, "maybe": _Claim.MAY_BE_UNIQUE}.get(shape, claim_by_name)
        if {*words(name)} & _PLACE_WORDS or not (repeats := self._repeats(column)):
            return claim_by_name
        steady = repeats.steady()
        fixes_the_outcome = self._outcome in steady
        if len(steady) < (1 if fixes_the_outcome or is_named else _MIN_STEADY_COLUMNS):
            return claim_by_name
        fixes_most = fixes_the_outcome or len(steady) >= len(repeats.steadiness) / 2
        is_small = len(filled) <= _MAX_ROWS_PER_CUSTOMER * distinct
        if is_named and (fixes_most or is_small):
            return _Claim.NAMED_AND_REPEATED
        if shape == "sure" and fixes_most:
            return _Claim.REPEATED
        return _Claim.MAY_BE_REPEATED if fixes_most or is_small else _Claim.MAY_BE_A_GROUP

    @cached_property
    def _different_rows(self) -> pl.DataFrame:
        """The hash of each cell, without the rows that are exact copies of another."""
        columns = self._cells.by_position.items()
        hashes = {str(at): (as_text(c) if c.dtype.is_nested() else c).hash() for at, c in columns}
        return pl.DataFrame(hashes).unique(maintain_order=True)

    @cached_property
    def _chances(self) -> dict[Column, float]:
        """For each column, the chance that two rows differ in it."""
        rows = self._different_rows.gather_every(len(self._different_rows) // _MAX_PAIRS + 1)
        return {
            column: 1 - float(((hashes.unique_counts() / len(hashes)) ** 2).sum())
            for column, hashes in zip(self._table.readable, rows, strict=True)
        }

    def _repeats(self, column: Column) -> _Repeats | None:
        """Compares pairs of rows that share a value of this column. None if there are too few."""
        rows = self._different_rows
        keys = rows[str(column.position)].to_numpy()
        order = keys.argsort(kind="stable")
        pairs = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
        values = len(keys) - len(pairs)
        if min(values, len(pairs)) < _MIN_REPEATED:
            return None
        pairs = pairs[:: len(pairs) // _MAX_PAIRS + 1]
        differences = (rows[order[pairs]].to_numpy() != rows[order[pairs + 1]].to_numpy()).sum(0)
        steadiness = {
            other: 1 - differing / (chance * len(pairs))
            for (other, chance), differing in zip(self._chances.items(), differences, strict=True)
            if other != column and chance * len(pairs) >= _MIN_EXPECTED_DIFFERENCES
        }
        repeats = _Repeats(values, steadiness)
        for other in repeats.steady() - {self._outcome}:
            if self._is_band(other, of=column):
                del steadiness[other]
        return repeats

    def _is_band(self, column: Column, of: Column) -> bool:
        """Whether a column only sorts the numbers of another into ranges, as a rating does."""
        numbers = as_text(self._cells[of]).cast(pl.Float64, strict=False)
        bands = as_text(self._cells[column]).gather(numbers.arg_sort())
        return numbers.count() > 0 and len(bands.rle()) <= bands.n_unique() + 1


def id_elsewhere(table: Table, free: Iterable[Column], advice: str) -> Column | None:
    """The id's column in a table that lacks the expected column, judged by its first chunk.

    The table keeps the answer, so asking again about the same `free` columns reads nothing.
    """
    candidates = sorted({*free} & {*table.readable})
    key = tuple(column.position for column in candidates)
    if key not in table.guessed_ids:
        guess = _only_candidate(table, candidates, advice)
        table.guessed_ids[key] = guess.position if guess else None
    answer = table.guessed_ids[key]
    return None if answer is None else table.columns[answer]


def _only_candidate(table: Table, free: Sequence[Column], advice: str) -> Column | None:
    if not free or not (sample := next(table.chunks(table.readable), None)):
        return None
    columns = IdFinder(table, sample).candidates(free, advice)
    if len(columns) > 1:
        names = listed(column.name for column in columns)
        fact = f"cannot tell which column of {table.name} is the id: {names}"
        raise InputError(fact, advice, code="ambiguous_id_column")
    return columns[0] if columns else None


def are_copies(table: Table, columns: Sequence[Column]) -> bool:
    """Whether columns hold the same ids in the first chunk. The table keeps the answer.

    Joining scores back to their table leaves the same ids under two names.
    """
    key = tuple(column.position for column in columns)
    if key not in table.copied_ids:
        sample = next(table.chunks(columns), None)
        texts = [as_text(sample[column]) for column in columns] if sample else []
        are_equal = all((texts[0] == other).all() for other in texts[1:])
        table.copied_ids[key] = bool(texts) and are_equal
    return table.copied_ids[key]
