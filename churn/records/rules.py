"""The rules for what one cell may hold. Every interface reads its cells through them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from math import inf, isfinite, nan
from numbers import Real
from typing import NamedTuple

import numpy as np

from churn.phrases import figure, listed
from churn.records.schema import Category, Field, Flag, Number
from churn.records.spelling import FLAG_WORDS, fold_marker, fold_value

_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
_WIDE_MARKS = str.maketrans("．＋－", ".+-")

# Scaled inputs below this leave float32 (3.4e38) room for the network's sums and products.
_LARGEST_INPUT = 1e30

# What a note names in place of a field when the record as a whole is at fault.
WHOLE_RECORD = "record"
# How many of a row's notes, and of a field's categories, a message lists. Chosen by judgement.
_MOST_NOTES, _LISTED_CATEGORIES = 4, 60
REQUIRED = "is required, but is absent or blank"


class Note(NamedTuple):
    """Why a record is refused, or what to know about its score. Never holds the value sent."""

    field: str
    problem: str
    refuses: bool = True

    def __str__(self) -> str:
        return f"{self.field} {self.problem}"


def in_words(notes: Sequence[Note], fields: int) -> str:
    """A row's notes as one text, which stays short however many of its `fields` have one."""
    if len(notes) <= _MOST_NOTES:
        return "; ".join(map(str, notes))
    if len(notes) == fields and all(note.problem == REQUIRED for note in notes):
        return "every field is blank"
    by_problem: dict[str, list[str]] = {}
    for note in notes:
        by_problem.setdefault(note.problem, []).append(note.field)
    texts = []
    for problem, names in islice(by_problem.items(), _MOST_NOTES):
        subject = f"each of {listed(names, _MOST_NOTES)}" if len(names) > 1 else names[0]
        texts.append(f"{subject} {problem}")
    if more := sum(map(len, islice(by_problem.values(), _MOST_NOTES, None))):
        texts.append(f"and {more:,} more")
    return "; ".join(texts)


Reading = tuple[float, Note | None]


class Rule(ABC):
    """Reads the cells of one field.

    A value from `low` to `high` earns no note, so whole columns of such values can skip `read`.
    """

    low: float = 0.0
    high: float = inf

    def __init__(self, field: Field) -> None:
        self._name, self._markers = field.name, frozenset(field.blank_markers)
        self._blank: Reading
        if field.blank_is_ordinary:
            self._blank = nan, None
        elif field.may_be_blank:
            self._blank = nan, self._warning("is blank and was scored as blank")
        else:
            self._blank = self._refusal(REQUIRED)

    @abstractmethod
    def read(self, cell: object) -> Reading:
        """The cell's value (NaN when blank or refused) and a note, if it earns one."""

    def _is_blank(self, cell: object) -> bool:
        if self._markers and isinstance(cell, str | Real | Decimal):
            return is_blank(cell) or fold_marker(cell) in self._markers
        return is_blank(cell)

    def _refusal(self, problem: str) -> tuple[float, Note]:
        return nan, Note(self._name, problem)

    def _warning(self, problem: str) -> Note:
        return Note(self._name, problem, refuses=False)


class NumberRule(Rule):
    """Reads a number. It warns outside the training range, and refuses past a declared limit."""

    def __init__(self, field: Number) -> None:
        super().__init__(field)
        self.low, self.high = field.low, field.ordinary_high
        # A 32-bit column rounds a marker such as 999999999.
        numbers = (n for n in map(as_number, field.blank_markers) if abs(n) < _LARGEST_INPUT)
        self._markers |= {fold_marker(float(np.float32(number))) for number in numbers}
        self._minimum = -inf if field.minimum is None else field.minimum
        self._maximum = inf if field.maximum is None else field.maximum
        self._largest = _LARGEST_INPUT * min(1.0, (field.high - field.low) or 1.0)
        self._unusual = self._warning(
            f"is outside the training range, {figure(field.low)} to {figure(field.high)}"
        )

    def read(self, cell: object) -> Reading:
        if (type(cell) is int or type(cell) is float) and self.low <= cell <= self.high:
            return cell, None
        if self._is_blank(cell):
            return self._blank
        value = as_number(cell)
        if not isfinite(value):
            return self._refusal("must be a finite number")
        if value < self._minimum:
            return self._refusal(f"must be at least {figure(self._minimum)}")
        if value > self._maximum:
            return self._refusal(f"must be at most {figure(self._maximum)}")
        if abs(value) > self._largest:
            return self._refusal("is too large for the network's float32 arithmetic")
        return value, None if self.low <= value <= self.high else self._unusual


class ChoiceRule(Rule):
    """Reads a flag or a category. `plain` maps the usual spellings to their codes."""

    def __init__(self, field: Flag | Category) -> None:
        super().__init__(field)
        values: Sequence[str | int] = field.values
        codes = {value: float(code) for code, value in enumerate(values)}
        self._codes = {fold_value(value): code for value, code in codes.items()}
        self.plain: dict[str | int, float] = codes | {str(v): code for v, code in codes.items()}
        if isinstance(field, Flag):
            self._codes |= FLAG_WORDS
        self._invalid = self._refusal(
            "must be 1 or 0, true or false, yes or no"
            if isinstance(field, Flag)
            else f"must be one of: {listed(field.values, most=_LISTED_CATEGORIES)}"
        )
        self._unknown = self._invalid
        if isinstance(field, Category) and field.pooled:
            rare = self._warning("is not one of the common values and was scored as rare")
            self._unknown = float(len(codes)), rare

    def knows(self, text: str) -> bool:
        return fold_value(text) in self._codes

    def read(self, cell: object) -> Reading:
        if (type(cell) is str or type(cell) is int) and cell in self.plain:
            return self.plain[cell], None
        if self._is_blank(cell):
            return self._blank
        if not isinstance(cell, str | bool | np.bool_) and not isfinite(as_number(cell)):
            return self._invalid
        code = self._codes.get(fold_value(cell))
        return self._unknown if code is None else (code, None)


def rule_for(field: Field) -> NumberRule | ChoiceRule:
    return NumberRule(field) if isinstance(field, Number) else ChoiceRule(field)


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def as_number(cell: object) -> float:
    """The number that a cell holds, or NaN. A boolean is not a number."""
    if isinstance(cell, str):
        text = cell.strip().translate(_WIDE_MARKS)
        return float(text) if _NUMBER.fullmatch(text) else nan
    if isinstance(cell, bool) or not isinstance(cell, Real | Decimal):
        return nan
    try:
        return float(cell)
    except OverflowError:
        return inf
