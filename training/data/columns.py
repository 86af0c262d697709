"""Decides what each column of a training table is: a number, a flag, a category, or no feature."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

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
from churn.tables.table import NESTED, Table, as_text
from training.options import Limits

_IS_DATE = "a date would mean something else next year; give an age or a tenure instead"


@dataclass(frozen=True)
class Column:
    """A candidate feature. `values` holds numbers, or places in `spellings`; NaN where unusable.

    `strays` are the rows whose cell is neither blank nor of the column's kind, and
    `placeholders` those with a number that stands for no value. `markers` are taken as blanks; each
    has its count of customers.
    """

    name: str
    kind: Literal["number", "flag", "category"]
    values: Floats
    spellings: list[str] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)
    placeholders: list[int] = field(default_factory=list)
    markers: dict[str, int] = field(default_factory=dict)


def classify(
    table: Table, position: int, cells: pl.Series, *, keep: bool, category: bool
) -> Column | str:
    """The column as a feature, or the reason why it is none."""
    name, texts = table.columns[position], as_text(cells)
    filled = filled_texts(texts)
    if filled.is_empty():
        return "it is empty"
    if cells.dtype.is_nested() or (filled == NESTED).sum() > len(filled) / 2:
        return "its cells hold lists"
    if category:
        return _choices(name, texts)
    if not keep and (reason := _no_feature(name, cells, filled)):
        return reason

    numbers = table.numbers(position, cells)
    values = numbers.to_numpy(writable=True)
    usable = np.abs(values) < 1e30
    strays = np.flatnonzero(numbers.is_not_null().to_numpy() & ~usable)
    values[strays] = np.nan
    if not _mostly_numbers(values[usable], texts.gather(strays)):
        return _flag(name, table.without_markers(texts)) or _choices(name, _without_nulls(texts))
    if not keep and (reason := _no_amount(name, values[usable])):
        return reason
    if np.isin(values[usable], (0, 1)).all():
        return _flag(name, table.without_markers(texts)) or Column(
            name, "flag", values, ["0", "1"], strays.tolist()
        )
    named_as_code = bool({*words(name)[-1:]} & CODE_WORDS) and not (values[usable] % 1).any()
    if not keep and (named_as_code or filled.str.contains(r"^0[0-9]{2,}$").any()):
        return _choices(name, table.without_markers(texts))
    return Column(name, "number", values, strays=strays.tolist())


def _no_feature(name: str, cells: pl.Series, filled: pl.Series) -> str | None:
    if is_row_number_name(name):
        return "it numbers the rows" if name else "it has no name"
    if is_personal_name(name):
        return "it holds names or contact details"
    if cells.dtype.is_temporal() or are_dates(filled):
        return _IS_DATE
    if not is_id_name(name) and numbers_the_rows(filled):
        return "it numbers the rows"
    nearly_unique = len(filled) >= 20 and filled.n_unique() >= 0.95 * len(filled)
    shape = shape_of(name, filled) if nearly_unique else None
    if is_id_name(name) or shape == "sure":
        return "it is an identifier"
    if shape == "maybe" and (filled.str.len_bytes() >= 10).all():
        return "it is an identifier or a Unix time"
    return None


def _no_amount(name: str, values: Floats) -> str | None:
    if len(values) > 2 and len(np.unique(values)) == len(values) == np.ptp(values) + 1:
        return "it numbers the rows"
    return _IS_DATE if are_numbered_dates(name, values) else None


def _mostly_numbers(numbers: Floats, others: pl.Series) -> bool:
    """True of a few stray cells, and of a word or two for "unknown" among many amounts."""
    if len(others) <= 0.1 * len(numbers):
        return len(numbers) > 0
    different = len(np.unique(numbers))
    if others.n_unique() == 1 and not others.str.contains("[0-9]").any():  # `3+` is a category.
        return different > 4
    return different > max(20, 4 * others.n_unique())


def _without_nulls(texts: pl.Series) -> pl.Series:
    distinct = texts.drop_nulls().unique()
    nulls = distinct.filter(distinct.str.contains(rf"(?i)^\s*({NULL_WORDS})\s*$"))
    return texts.set(texts.is_in(nulls.implode()).fill_null(False), None) if len(nulls) else texts


def _flag(name: str, texts: pl.Series) -> Column | None:
    column = _choices(name, texts)
    meanings = np.array([FLAG_WORDS.get(fold_value(word), np.nan) for word in column.spellings])
    filled = np.flatnonzero(~np.isnan(column.values))
    places = column.values[filled].astype(int)
    values = np.full(len(texts), np.nan)
    values[filled] = meanings[places]
    strays = filled[np.isnan(values[filled])]
    if not {0.0, 1.0} <= set(meanings) or len(strays) > 0.01 * len(filled):
        return None
    counts = np.bincount(places)
    spellings = [column.spellings[int(np.argmax(counts * (meanings == flag)))] for flag in (0, 1)]
    return Column(name, "flag", values, spellings, strays.tolist())


def _choices(name: str, texts: pl.Series) -> Column:
    """Spellings that fold alike are one value, shown in its commonest spelling."""
    counts = Counter(dict(texts.drop_nulls().alias("text").value_counts().sort("text").iter_rows()))
    folded = {text: fold_value(text) for text, _ in counts.most_common()}
    shown: dict[str, str] = {}
    for text, value in folded.items():
        shown.setdefault(value, text.strip())
    places = {value: place for place, value in enumerate(sorted(shown.keys() - {""}))}
    codes = {text: places.get(value) for text, value in folded.items()}
    values = texts.replace_strict(codes, default=None, return_dtype=pl.Float64).to_numpy()
    return Column(name, "category", values, [shown[value] for value in places])


def within_limits(column: Column, limits: Limits) -> Column:
    """With the numbers outside them as strays. Raises `InputError` if those are many."""
    minimum, maximum = limits
    outside = column.values < (-np.inf if minimum is None else minimum)
    outside |= column.values > (np.inf if maximum is None else maximum)
    if not outside.any():
        return column
    if outside.mean() > 0.1:
        raise InputError(
            f"{outside.mean():.0%} of {column.name} is outside its limits", "check {limits}"
        )
    strays = sorted([*column.strays, *np.flatnonzero(outside).tolist()])
    return replace(column, values=np.where(outside, np.nan, column.values), strays=strays)
