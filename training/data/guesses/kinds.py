"""Decides what each column of a training table is: a number, a flag, a category, or no feature."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.records.schema import Floats
from churn.records.spelling import FLAG_WORDS, fold_value, is_id_name, words
from churn.tables.appearance import (
    CODE_WORDS,
    NULL_WORDS,
    are_dates,
    are_numbered_dates,
    filled_texts,
    is_personal_name,
    is_row_number_name,
    numbers_the_rows,
    shape_of,
)
from churn.tables.table import NESTED, Chunk, Column, as_text
from training.data.columns import LARGEST_NUMBER, ColumnValues
from training.options import Limits

EMPTY = "it is empty"
_IS_DATE = "a date would mean something else next year; give an age or a tenure instead"

# A column may be an identifier if this share of its cells differ, which allows for a few repeated
# customers. With fewer cells than this, amounts would all differ too.
_NEARLY_UNIQUE, _FEWEST_FOR_AN_ID = 0.95, 20
# A Unix time has ten digits, and whole amounts of money seldom have as many.
_ID_DIGITS = 10

# A column of numbers may have up to this many other cells for each number, as slips.
_STRAYS_PER_NUMBER = 0.1
# With one word, such as "unknown", beside more different numbers than this, the numbers are amounts
# and not levels.
_MOST_LEVELS_BESIDE_A_WORD = 4
# With several words, the different numbers must pass this count, and this many for each word.
_MOST_LEVELS_BESIDE_WORDS, _NUMBERS_PER_WORD = 20, 4
# A flag may have this share of other cells, as slips. More would be a third value.
_MOST_STRAYS_IN_A_FLAG = 0.01
# If a larger share of a column is outside the user's limits, the limits are the likelier mistake.
_MOST_OUTSIDE_LIMITS = 0.1


def classify(rows: Chunk, ref: Column, *, keep: bool, category: bool) -> ColumnValues | str:
    """The column's values, or the reason why it is no feature. `keep` overrules most reasons."""
    table, name, cells = ref.table, ref.name, rows[ref]
    texts = as_text(cells)
    filled = filled_texts(texts)
    if filled.is_empty():
        return EMPTY
    if cells.dtype.is_nested() or (filled == NESTED).sum() > len(filled) / 2:
        return "its cells hold lists"
    if category:
        return _category(name, texts)
    if not keep and (reason := _why_no_feature(name, cells, filled)):
        return reason

    numbers = ref.numbers(rows)
    values = numbers.to_numpy(writable=True)
    usable = np.abs(values) < LARGEST_NUMBER
    strays = np.flatnonzero(numbers.is_not_null().to_numpy() & ~usable)
    values[strays] = np.nan
    if not _mostly_numbers(values[usable], texts.gather(strays)):
        return _flag(name, table.without_markers(texts)) or _category(name, _without_nulls(texts))
    if not keep and (reason := _why_no_amount(name, values[usable])):
        return reason
    if np.isin(values[usable], (0, 1)).all():
        return _flag(name, table.without_markers(texts)) or ColumnValues(
            name, "flag", values, ["0", "1"], strays.tolist()
        )
    named_as_code = bool({*words(name)[-1:]} & CODE_WORDS) and not (values[usable] % 1).any()
    if not keep and (named_as_code or _has_leading_zeros(filled)):
        return _category(name, table.without_markers(texts))
    return ColumnValues(name, "number", values, strays=strays.tolist())


def _why_no_feature(name: str, cells: pl.Series, filled: pl.Series) -> str | None:
    if is_row_number_name(name):
        return "it numbers the rows" if name else "it has no name"
    if is_personal_name(name):
        return "it holds names or contact details"
    if cells.dtype.is_temporal() or are_dates(filled):
        return _IS_DATE
    if not is_id_name(name) and numbers_the_rows(filled):
        return "it numbers the rows"
    nearly_unique = len(filled) >= _FEWEST_FOR_AN_ID and filled.n_unique() >= _NEARLY_UNIQUE * len(
        filled
    )
    shape = shape_of(name, filled) if nearly_unique else None
    if is_id_name(name) or shape == "sure":
        return "it is an identifier"
    if shape == "maybe" and (filled.str.len_bytes() >= _ID_DIGITS).all():
        return "it is an identifier or a Unix time"
    return None


def _why_no_amount(name: str, values: Floats) -> str | None:
    if len(values) > 2 and len(np.unique(values)) == len(values) == np.ptp(values) + 1:
        return "it numbers the rows"
    return _IS_DATE if are_numbered_dates(name, values) else None


def _has_leading_zeros(filled: pl.Series) -> bool:
    return filled.str.contains(r"^0[0-9]{2,}$").any()


def _mostly_numbers(numbers: Floats, others: pl.Series) -> bool:
    """Whether the other cells are only a few slips, or a word or two for "unknown"."""
    if len(others) <= _STRAYS_PER_NUMBER * len(numbers):
        return len(numbers) > 0
    different = len(np.unique(numbers))
    if others.n_unique() == 1 and not others.str.contains("[0-9]").any():  # `3+` is a category.
        return different > _MOST_LEVELS_BESIDE_A_WORD
    return different > max(_MOST_LEVELS_BESIDE_WORDS, _NUMBERS_PER_WORD * others.n_unique())


def _without_nulls(texts: pl.Series) -> pl.Series:
    distinct = texts.drop_nulls().unique()
    nulls = distinct.filter(distinct.str.contains(rf"(?i)^\s*({NULL_WORDS})\s*$"))
    return texts.set(texts.is_in(nulls.implode()).fill_null(False), None) if len(nulls) else texts


def _flag(name: str, texts: pl.Series) -> ColumnValues | None:
    """The column as a flag, if nearly all its cells are words for yes and no."""
    column = _category(name, texts)
    meanings = np.array([FLAG_WORDS.get(fold_value(word), np.nan) for word in column.spellings])
    filled = np.flatnonzero(~np.isnan(column.values))
    places = column.values[filled].astype(int)
    values = np.full(len(texts), np.nan)
    values[filled] = meanings[places]
    strays = filled[np.isnan(values[filled])]
    if not {0.0, 1.0} <= set(meanings) or len(strays) > _MOST_STRAYS_IN_A_FLAG * len(filled):
        return None
    counts = np.bincount(places)
    spellings = [column.spellings[int(np.argmax(counts * (meanings == flag)))] for flag in (0, 1)]
    return ColumnValues(name, "flag", values, spellings, strays.tolist())


def _category(name: str, texts: pl.Series) -> ColumnValues:
    """The column as a category. Spellings that fold alike are one value, named by the commonest."""
    counts = Counter(dict(texts.drop_nulls().alias("text").value_counts().sort("text").iter_rows()))
    folded = {text: fold_value(text) for text, _ in counts.most_common()}
    shown: dict[str, str] = {}
    for text, value in folded.items():
        shown.setdefault(value, text.strip())
    places = {value: place for place, value in enumerate(sorted(shown.keys() - {""}))}
    codes = {text: places.get(value) for text, value in folded.items()}
    values = texts.replace_strict(codes, default=None, return_dtype=pl.Float64).to_numpy()
    return ColumnValues(name, "category", values, [shown[value] for value in places])


def within_limits(column: ColumnValues, limits: Limits) -> ColumnValues:
    """The column with numbers outside the limits as strays. Raises `InputError` if many are."""
    minimum, maximum = limits
    outside = column.values < (-np.inf if minimum is None else minimum)
    outside |= column.values > (np.inf if maximum is None else maximum)
    if not outside.any():
        return column
    if outside.mean() > _MOST_OUTSIDE_LIMITS:
        raise InputError(
            f"{outside.mean():.0%} of {column.name} is outside its limits",
            "check {limits}",
            code="outside_limits",
        )
    strays = sorted([*column.strays, *np.flatnonzero(outside).tolist()])
    return replace(column, values=np.where(outside, np.nan, column.values), strays=strays)
