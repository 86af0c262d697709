"""Tells what one column looks like, from its name and its cells: dates, row numbers or ids.

These are guesses, for use before the work on a table starts. Unless its comment names a source,
each threshold here was chosen by judgement.
"""

import re
from typing import Literal

import numpy as np
import polars as pl

from churn.records.spelling import fold_key, words
from churn.tables.table import as_text, blank

# What a column's values look like.
# `sure`: they could hardly be anything but ids. `maybe`: they could be ids, amounts or counts.
# `text`: names or addresses, which may tell customers apart but are not given back as ids.
Shape = Literal["sure", "maybe", "whole numbers", "amounts", "text", "other"]

# Words in a name that mark its numbers as labels, and not quantities.
CODE_WORDS = {"id", "code", "cd", "zip", "zipcode", "postcode", "key"}

# What exports write for a missing value. `NA` and `None` may be North America and a plan's name.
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
# Words that make a name a duration or a rate, as in `days_to_date` and `spend_per_month`.
_DURATION_WORDS = {"to", "per"}
# The ranges in which dates land when they are stored as numbers.
_YEARS = 1900, 2100
_YEARS_WITH_MONTHS = 190001, 210012
_EXCEL_DAYS = 1e3, 7e4  # From 1902 to 2091.
_UNIX_TIMES = 1e8, 5e12  # From 1973 in seconds to 2128 in milliseconds.
# Unix times from 2001 to 2039, in seconds and in milliseconds. Long ids can look just like them.
_RECENT_UNIX_TIMES = (1e9, 2.2e9), (1e12, 2.2e12)
_NUMBERING_WORDS = {*CODE_WORDS, "no", "nr", "nbr", "num", "number", "ref"}
_AMOUNT_WORDS = {
    *("amount", "amt", "assets", "balance", "bal", "cents", "cost", "debt", "deposits", "income"),
    *("limit", "loan", "price", "revenue", "salary", "spend", "total", "turnover", "value"),
    *("betrag", "einkommen", "importe", "montant", "saldo", "solde", "sueldo"),
}
_AMOUNT = r"^[-+(]?(?:[A-Z]{0,3} ?\p{Sc}? ?[0-9.,' ]*[.,][0-9]+|\p{Sc}? ?[0-9 ]+)(?:[eE][-+]?\d+)?"
_AMOUNT += r"\)? ?(?:\p{Sc}|%|[A-Z]{3})?$"
_CODE = r"^\{?[\w/:#.-]*[0-9][\w/:#.=+-]*\}?$"

# The share of a column's values that must fit a shape, which leaves room for a few stray cells.
_MIN_SHAPE_SHARE = 0.9
# The share for dates is lower, since a column of dates often has words such as "unknown" too.
_MIN_DATE_SHARE = 0.8
# Two numbers in a row are too often consecutive by chance.
_MIN_NUMBERED_ROWS = 3
# Row numbers and counts start at about this or below, and a bank's ids usually start above it.
_SMALL_NUMBER = 1000
# Numbers also start "near zero" if the lowest is within this many of their usual gaps from it.
_GAPS_FROM_ZERO = 10
# Shorter values of one length are more often categories, years or counts than ids.
_MIN_ID_LENGTH = 5
# No amount has more digits than a spreadsheet can keep.
_MAX_AMOUNT_DIGITS = 15
# Amounts seldom all have the same ten digits or more. With eight or nine they can, so the highest
# must then also be under twice the lowest.
_LONG_ID_DIGITS = 10
_MEDIUM_ID_DIGITS, _MEDIUM_ID_MAX_RATIO = 8, 2
# Ids are issued one after another, and each only once. Amounts that lay so close together would
# often be equal too, so each repeated value raises the number of neighbours that is asked for.
_MIN_CONSECUTIVE_PAIRS, _CONSECUTIVE_PAIRS_PER_REPEAT = 12, 10
# Fewer gaps than this may all be equal, or all lead upwards, in a short sorted list of amounts.
_MIN_GAPS_FOR_A_PATTERN = 20
# Rising numbers may be the ids of a filtered table, if it kept more than one row in so many.
_MAX_FILTERED_GAP = 20
# Five or more large amounts hardly ever lie within a tenth of each other, and ids often do.
_NARROW_MIN_COUNT, _NARROW_MIN_VALUE, _NARROW_MAX_RATIO = 5, 10_000, 1.1
# The critical value of the Kolmogorov-Smirnov test at the 1% level, times the root of the count.
_KOLMOGOROV_CRITICAL = 1.63


def is_row_number_name(name: str) -> bool:
    """Whether a column has no name, or one such as `RowNumber`, `index` or `Unnamed: 0`."""
    return not name or bool(_ROW_NUMBER.fullmatch(fold_key(name)))


def is_personal_name(name: str) -> bool:
    """Whether a column is named like a person's name, address, phone number or bank account."""
    return bool(_PERSONAL.fullmatch(fold_key(name)))


def filled_texts(cells: pl.Series) -> pl.Series:
    """The cells that are not blank, as trimmed text."""
    texts = as_text(cells)
    return texts.filter(~blank(texts)).str.strip_chars()


def are_dates(filled: pl.Series) -> bool:
    """Whether texts are dates, months or quarters, in any usual spelling."""
    return (
        filled.str.contains(_DATE).sum() > _MIN_DATE_SHARE * len(filled)
        or filled.str.contains(_COMPACT_DATE).all()
    )


def are_numbered_dates(name: str, values: np.ndarray) -> bool:
    """Whether a column's name and range both say that its numbers are dates, such as years."""
    name_words = set(words(name))
    if name_words & _DURATION_WORDS:
        return False
    if name_words & _PERIOD_WORDS and _lie_within(values, _YEARS, _YEARS_WITH_MONTHS):
        return True
    return bool(name_words & _INSTANT_WORDS) and _lie_within(values, _EXCEL_DAYS, _UNIX_TIMES)


def _lie_within(values: np.ndarray, *ranges: tuple[float, float]) -> bool:
    """Whether any one of the ranges holds all the values."""
    return any(low <= values.min() and values.max() <= high for low, high in ranges)


def numbers_the_rows(filled: pl.Series) -> bool:
    """Whether the cells count up in ones from a small number, as a line number does."""
    numbers = filled.cast(pl.Int64, strict=False)
    if len(numbers) < _MIN_NUMBERED_ROWS or numbers.has_nulls() or _are_padded(filled):
        return False
    return bool(0 <= numbers[0] <= _SMALL_NUMBER and (np.diff(numbers.to_numpy()) == 1).all())


def shape_of(name: str, filled: pl.Series) -> Shape:
    """How much a column's distinct values look like ids, however often each of them comes."""
    distinct = filled.unique(maintain_order=True)
    if not len(distinct) or are_dates(distinct):
        return "other"
    if is_personal_name(name):
        return "text"
    bare = distinct.str.replace(r'^="(.*)"$', "$1").str.replace(r"^([0-9]+)\.0+$", "$1")
    digits = bare.filter(bare.str.contains("^[0-9]+$"))
    enough = _MIN_SHAPE_SHARE * len(bare)
    if len(digits) >= enough:
        return _shape_of_numbers(name, digits, repeats=len(filled) - len(distinct))
    if bare.str.contains(_AMOUNT).sum() >= enough:
        return "amounts"
    is_one_word = bare.str.contains(rf"^\w{{{_MIN_ID_LENGTH},}}$")
    if bare.str.len_chars().n_unique() == 1 and is_one_word.all():
        return "sure"
    return "sure" if bare.str.contains(_CODE).sum() >= enough else "text"


def _shape_of_numbers(name: str, digits: pl.Series, repeats: int) -> Shape:
    """The shape of distinct whole numbers. `repeats` counts the further cells that repeat one."""
    name_words, lengths = words(name), digits.str.len_bytes()
    is_named_as_label = bool(name_words) and name_words[-1] in _NUMBERING_WORDS
    if is_named_as_label or _are_padded(digits) or (lengths > _MAX_AMOUNT_DIGITS).any():
        return "sure"
    numbers = np.sort(digits.cast(pl.Int64).to_numpy())
    if are_numbered_dates(name, numbers):
        return "other"
    all_end_in_zero = not (numbers % 10).any()
    if _AMOUNT_WORDS.intersection(name_words) or len(numbers) == 1 or all_end_in_zero:
        return "amounts"

    gaps = np.diff(numbers)
    if numbers[0] < _SMALL_NUMBER or numbers[0] <= _GAPS_FROM_ZERO * gaps.mean():
        # Numbers from about zero are never surely ids: they may be a filtered table's row numbers.
        could_be_ids = _are_consecutive(gaps, repeats) or _count_upwards(digits, gaps, repeats)
        return "maybe" if could_be_ids else "whole numbers"
    if _are_consecutive(gaps, repeats) or _are_equal_steps(gaps):
        return "sure"
    if _lie_within(numbers, *_RECENT_UNIX_TIMES):
        return "maybe"
    if _are_narrow(numbers):
        return "sure"
    if lengths.n_unique() > 1:
        return "whole numbers"
    return _shape_of_equally_long(numbers, length=lengths[0])


def _shape_of_equally_long(ordered: np.ndarray, length: int) -> Shape:
    """The shape of sorted numbers that all have `length` digits."""
    if length >= _LONG_ID_DIGITS:
        return "sure"
    if length >= _MEDIUM_ID_DIGITS and ordered[-1] < _MEDIUM_ID_MAX_RATIO * ordered[0]:
        return "sure"
    return "maybe" if length >= _MIN_ID_LENGTH and _are_spread_evenly(ordered) else "whole numbers"


def _are_padded(digits: pl.Series) -> bool:
    """Whether any number has a leading zero, as no amount or count does."""
    return digits.str.contains("^0.").any()


def _are_consecutive(gaps: np.ndarray, repeats: int) -> bool:
    """Whether enough numbers follow each other directly to have been issued in sequence."""
    needed = _MIN_CONSECUTIVE_PAIRS + _CONSECUTIVE_PAIRS_PER_REPEAT * repeats
    return bool((gaps == 1).sum() >= needed)


def _are_equal_steps(gaps: np.ndarray) -> bool:
    return len(gaps) >= _MIN_GAPS_FOR_A_PATTERN and bool((gaps == gaps[0]).all())


def _count_upwards(digits: pl.Series, gaps: np.ndarray, repeats: int) -> bool:
    """Whether the numbers rise from row to row in small steps."""
    if repeats or len(gaps) < _MIN_GAPS_FOR_A_PATTERN or gaps.mean() >= _MAX_FILTERED_GAP:
        return False
    return digits.cast(pl.Int64).is_sorted()


def _are_narrow(ordered: np.ndarray) -> bool:
    """Whether sorted numbers lie too close together, for their size, to be amounts."""
    if len(ordered) < _NARROW_MIN_COUNT or ordered[0] < _NARROW_MIN_VALUE:
        return False
    return bool(ordered[-1] < _NARROW_MAX_RATIO * ordered[0])


def _are_spread_evenly(ordered: np.ndarray) -> bool:
    """Whether sorted numbers could be uniform, as random ids are and amounts seldom are."""
    shares = (ordered - ordered[0]) / np.ptp(ordered)
    distance = np.abs(shares - np.linspace(0, 1, len(shares))).max()
    return bool(distance < _KOLMOGOROV_CRITICAL / np.sqrt(len(shares)))
