"""Decides what each column of a training table is: a number, a flag, a category, or no feature."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from churn.schema import Floats
from churn.spelling import FLAG_WORDS, fold_key, fold_value, is_id_name, words
from churn.tables import Table
from churn.tables.table import as_text, blank

_PERSONAL = re.compile(
    r"(customer|client|cust|first|last|middle|full|given|family|sur|fore|vor|nach|user)?name"
    r"|nom|pr[eé]nom|nombre|apellidos?|cognome|(客户)?姓名|фамилия|имя|фио"
    r"|e-?mail(address)?|(tele)?phone(no|number)|mobile(no|number)|(street)?address|iban|ssn"
)
_ROW_NUMBER = re.compile(r"row(number|num|no|id|names?|index)?|index|unnamed:\d+|#|序号")
_CODE_WORDS = {"id", "code", "cd", "zip", "zipcode", "postcode", "key"}
_INSTANT_WORDS = {"date", "datum", "dob", "doj", "dt", "timestamp"}
_PERIOD_WORDS = {"year", "yr", "month", "period", "since", "joined", "opened", *_INSTANT_WORDS}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^\s*(?:\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}|(?:19|20)\d\d[-/ ]?q[1-4]"
    r"|(?:19|20)\d\d[-/](?:0?[1-9]|1[0-2])\s*$|\d\d?/(?:19|20)\d\d\s*$"
    rf"|(?:\d\d?[-/ ]?)?{_MONTH}[-/ ]?(?:\d\d?, ?)?\d{{2,4}})"
)
# Where dates land when they are stored as numbers: years and yyyymm; Excel's days and Unix time.
_PERIOD_RANGES = [(1900, 2100), (190001, 210012)]
_INSTANT_RANGES = [(1e3, 7e4), (1e8, 5e12)]
_COMPACT_DATE = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])$"
_IS_DATE = "a date would mean something else next year; give an age or a tenure instead"


@dataclass(frozen=True)
class Column:
    """A candidate feature. `values` holds numbers, or places in `spellings`; NaN where unusable.

    `strays` are the rows whose cell is neither blank nor of the column's kind.
    """

    name: str
    kind: Literal["number", "flag", "category"]
    values: Floats
    spellings: list[str] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)


def is_row_number(name: str) -> bool:
    return not name or bool(_ROW_NUMBER.fullmatch(fold_key(name)))


def looks_like_ids(name: str, cells: pl.Series) -> bool:
    """Nearly all different, and shaped like account numbers or codes rather than amounts."""
    texts = as_text(cells).str.strip_chars().drop_nulls()
    if len(texts) < 20 or texts.n_unique() < 0.95 * len(texts) or _are_dates(texts):
        return False
    if texts.str.contains(r"^[0-9]+$").all():
        lengths = texts.str.len_bytes()
        named = bool({*words(name)[-1:]} & {*_CODE_WORDS, "no", "num", "number", "ref"})
        return (
            named
            or texts.str.starts_with("00").any()
            or bool(lengths.n_unique() == 1 and lengths[0] >= 8)
        )
    codes = texts.str.contains(r"^[A-Za-z0-9_-]*[0-9][A-Za-z0-9_-]*$").all()
    return codes and texts.str.contains("[A-Za-z]").all()


def classify(
    table: Table, position: int, cells: pl.Series, *, keep: bool, category: bool
) -> Column | str:
    """The column as a feature, or the reason why it is none."""
    name, texts = table.columns[position], as_text(cells)
    filled = texts.filter(~blank(texts))
    if filled.is_empty():
        return "it is empty"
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
        return _flag(name, table.without_markers(texts)) or _choices(name, texts)
    if not keep and (reason := _no_amount(name, values[usable])):
        return reason
    if np.isin(values[usable], (0, 1)).all():
        return _flag(name, table.without_markers(texts)) or Column(
            name, "flag", values, ["0", "1"], strays.tolist()
        )
    named_as_code = bool({*words(name)[-1:]} & _CODE_WORDS) and not (values[usable] % 1).any()
    if not keep and (named_as_code or filled.str.contains(r"^0[0-9]{2,}$").any()):
        return _choices(name, table.without_markers(texts))
    return Column(name, "number", values, strays=strays.tolist())


def _no_feature(name: str, cells: pl.Series, filled: pl.Series) -> str | None:
    if is_row_number(name):
        return "it numbers the rows" if name else "it has no name"
    if _PERSONAL.fullmatch(fold_key(name)):
        return "it holds names or contact details"
    if cells.dtype.is_temporal() or _are_dates(filled):
        return _IS_DATE
    if is_id_name(name) or looks_like_ids(name, filled):
        return "it is an identifier"
    if cells.dtype.is_nested():
        return "its cells hold lists or objects"
    return None


def _no_amount(name: str, values: Floats) -> str | None:
    if len(values) > 2 and len(np.unique(values)) == len(values) == np.ptp(values) + 1:
        return "it numbers the rows"
    for ranges, telling in ((_PERIOD_RANGES, _PERIOD_WORDS), (_INSTANT_RANGES, _INSTANT_WORDS)):
        fits = any(first <= values.min() and values.max() <= last for first, last in ranges)
        if fits and {*words(name)} & telling and not {*words(name)} & {"to", "per"}:
            return _IS_DATE
    return None


def _are_dates(filled: pl.Series) -> bool:
    return (
        filled.str.contains(_DATE).sum() > 0.8 * len(filled)
        or filled.str.contains(_COMPACT_DATE).all()
    )


def _mostly_numbers(numbers: Floats, others: pl.Series) -> bool:
    """True of a few stray cells, and of a word or two for "unknown" among many amounts."""
    if len(others) <= 0.1 * len(numbers):
        return len(numbers) > 0
    return len(np.unique(numbers)) > max(20, 4 * others.n_unique())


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
