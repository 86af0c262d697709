"""What one column looks like, from its name and its cells: dates, names, row numbers or ids."""

import re
from typing import Literal

import numpy as np
import polars as pl

from churn.records.spelling import fold_key, words
from churn.tables.table import as_text, blank

# `sure`: the values could hardly be anything but ids. `maybe`: they could be an amount or a count.
# `text`: names or addresses, which may tell customers apart but are not given back as ids.
Shape = Literal["sure", "maybe", "whole numbers", "amounts", "text", "other"]

CODE_WORDS = {"id", "code", "cd", "zip", "zipcode", "postcode", "key"}

# `NA` and `None` are not among these, since they may be North America and a plan's name.
NULL_WORDS = r"null|nan|#?n/a|<na>|\\n"

_PERSONAL = re.compile(
    r"(customer|client|cust|first|last|middle|full|given|family|sur|fore|vor|nach|user)?name"
    r"|nom|pr[eé]nom|nombre|apellidos?|cognome|(客户)?姓名|фамилия|имя|фио"
    r"|e-?mail(address)?|(tele)?phone(no|number)|mobile(no|number)|(street)?address|iban|ssn"
    r"|tel[eé](fono?|phone)|телефон"
)
_ROW_NUMBER = re.compile(
    r"row(number|num|no|id|names?|index)?|(index|level|indexlevel)\d*|unnamed:\d+|#|序号"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^\s*(?:(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2})(?:\D|$)"
    r"|(?:19|20)\d\d[-/ ]?q[1-4]"
    r"|(?:19|20)\d\d[-/](?:0?[1-9]|1[0-2])\s*$|\d\d?/(?:19|20)\d\d\s*$"
    rf"|(?:\d\d?[-/ ]?)?{_MONTH}[-/ ]?(?:\d\d?, ?)?\d{{2,4}})"
)
_COMPACT_DATE = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])$"
_INSTANT_WORDS = {"date", "datum", "dob", "doj", "dt", "timestamp", "ts"}
_PERIOD_WORDS = {"year", "yr", "month", "period", "since", "joined", "opened", *_INSTANT_WORDS}
# Where dates land when they are stored as numbers: years and yyyymm; Excel's days and Unix time.
_PERIOD_RANGES = [(1900, 2100), (190001, 210012)]
_INSTANT_RANGES = [(1e3, 7e4), (1e8, 5e12)]
_NUMBERING_WORDS = {*CODE_WORDS, "no", "nr", "nbr", "num", "number", "ref"}
_AMOUNT_WORDS = {
    *("amount", "amt", "assets", "balance", "bal", "cents", "cost", "debt", "deposits", "income"),
    *("limit", "loan", "price", "revenue", "salary", "spend", "total", "turnover", "value"),
    *("betrag", "einkommen", "importe", "montant", "saldo", "solde", "sueldo"),
}
_AMOUNT = r"^[-+(]?(?:[A-Z]{0,3} ?\p{Sc}? ?[0-9.,' ]*[.,][0-9]+|\p{Sc}? ?[0-9 ]+)(?:[eE][-+]?\d+)?"
_AMOUNT += r"\)? ?(?:\p{Sc}|%|[A-Z]{3})?$"
_CODE = r"^\{?[\w/:#.-]*[0-9][\w/:#.=+-]*\}?$"
_MOST = 0.9


def is_row_number_name(name: str) -> bool:
    return not name or bool(_ROW_NUMBER.fullmatch(fold_key(name)))


def is_personal_name(name: str) -> bool:
    return bool(_PERSONAL.fullmatch(fold_key(name)))


def filled_texts(cells: pl.Series) -> pl.Series:
    texts = as_text(cells)
    return texts.filter(~blank(texts)).str.strip_chars()


def are_dates(filled: pl.Series) -> bool:
    return (
        filled.str.contains(_DATE).sum() > 0.8 * len(filled)
        or filled.str.contains(_COMPACT_DATE).all()
    )


def are_numbered_dates(name: str, values: np.ndarray) -> bool:
    named = {*words(name)}
    for ranges, telling in ((_PERIOD_RANGES, _PERIOD_WORDS), (_INSTANT_RANGES, _INSTANT_WORDS)):
        fits = any(first <= values.min() and values.max() <= last for first, last in ranges)
        if fits and named & telling and not named & {"to", "per"}:
            return True
    return False


def numbers_the_rows(filled: pl.Series) -> bool:
    """Whether the cells count up in ones from a small number, as a line number does."""
    numbers = filled.cast(pl.Int64, strict=False)
    if len(numbers) < 3 or numbers.has_nulls() or filled.str.contains("^0.").any():
        return False
    return bool(0 <= numbers[0] <= 1000 and (np.diff(numbers.to_numpy()) == 1).all())


def shape_of(name: str, filled: pl.Series) -> Shape:
    """How like ids the column's different values are, however often each comes."""
    distinct = filled.unique(maintain_order=True)
    if not len(distinct) or are_dates(distinct):
        return "other"
    if is_personal_name(name):
        return "text"
    bare = distinct.str.replace(r'^="(.*)"$', "$1").str.replace(r"^([0-9]+)\.0+$", "$1")
    digits = bare.filter(bare.str.contains("^[0-9]+$"))
    if len(digits) >= _MOST * len(bare):
        return _shape_of_numbers(name, digits, repeats=len(filled) - len(distinct))
    if bare.str.contains(_AMOUNT).sum() >= _MOST * len(bare):
        return "amounts"
    of_one_length = bare.str.len_chars().n_unique() == 1 and bare.str.contains(r"^\w{5,}$").all()
    return (
        "sure" if of_one_length or bare.str.contains(_CODE).sum() >= _MOST * len(bare) else "text"
    )


def _shape_of_numbers(name: str, digits: pl.Series, repeats: int) -> Shape:
    named, lengths = words(name), digits.str.len_bytes()
    if {*named[-1:]} & _NUMBERING_WORDS or digits.str.contains("^0.").any() or (lengths > 15).any():
        return "sure"
    numbers = np.sort(digits.cast(pl.Float64).to_numpy()).astype(np.int64)
    if are_numbered_dates(name, numbers):
        return "other"
    if {*named} & _AMOUNT_WORDS or len(numbers) < 2 or not (numbers % 10).any():
        return "amounts"
    gaps = np.diff(numbers)
    # Amounts that lay this close together would often be equal. Ids are handed out once.
    handed_out = (gaps == 1).sum() >= 12 + 10 * repeats
    in_steps = len(gaps) >= 20 and numbers[0] >= 1000 and (gaps == gaps[0]).all()
    if numbers[0] <= 10 * gaps.mean() or numbers[0] < 1000:
        # From about zero, these may as well be the row numbers of a table that was filtered.
        counts_up = len(gaps) >= 20 and digits.cast(pl.Int64).is_sorted() and not repeats
        return "maybe" if handed_out or (counts_up and gaps.mean() < 20) else "whole numbers"
    # Amounts differ from each other by more than a few parts in a hundred.
    narrow = len(gaps) >= 4 and numbers[0] >= 10_000 and numbers[-1] < 1.1 * numbers[0]
    of_one_length = lengths.n_unique() == 1
    if handed_out or in_steps:
        return "sure"
    if any(start <= numbers[0] and numbers[-1] < 2.2 * start for start in (10**9, 10**12)):
        return "maybe"  # These may be Unix times.
    long = of_one_length and (
        lengths[0] >= 10 or (lengths[0] >= 8 and numbers[-1] < 2 * numbers[0])
    )
    if narrow or long:
        return "sure"
    return "maybe" if of_one_length and lengths[0] >= 5 and _is_even(numbers) else "whole numbers"


def _is_even(ordered: np.ndarray) -> bool:
    """Whether numbers are spread evenly, by Kolmogorov's test at 1%. Amounts seldom are."""
    shares = (ordered - ordered[0]) / np.ptp(ordered)
    return bool(np.abs(shares - np.linspace(0, 1, len(shares))).max() < 1.63 / len(shares) ** 0.5)
