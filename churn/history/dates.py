"""Reads dates as people save them. A date with a time or a zone is the day that is written in it.

Most cells can be read only one way. `01/02/2024` and `200112` cannot, so a column's `Layout` is
found once, when its table is opened, and then reads every cell. Where the order of day and month
cannot be told, the user is asked.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import polars as pl

from churn.days import as_day, today
from churn.errors import InputError
from churn.history.definition import Order
from churn.records.spelling import words
from churn.tables.table import as_text

# Earlier dates stand for "none", as 1900-01-01 does. Later ones, such as 9999-12-31, are NEVER.
_EARLIEST = as_day(date(1900, 1, 3))
NEVER = as_day(date(2200, 1, 1))

# Excel counts days from its epoch. These numbers are its years 1908 to 2119, and its 9999-12-31.
_EXCEL_EPOCH = as_day(date(1899, 12, 30))
_EXCEL_DAYS = 3_000, 80_000
_EXCEL_NEVER = 2_958_465
# These Unix times are the years 1973 to 2128. From 1973 on, milliseconds are above the last number.
_UNIX_SECONDS = 10**8, 5 * 10**9
_FEWEST_MILLISECONDS = 10**11
_SECONDS_A_DAY = 86_400

_NO_DATE = r"(?i)^\s*(|na|n/a|#n/a|nat|nan|null|none|<na>|\\n|[-?.]+|[-0/.: ]+|9{6,8})\s*$"
_MONTHS = (
    *("jan|ene|gen|jän", "feb|f[eé]v", "mar|m[aä]e?r|mrt|maa", "apr|avr|abr", "ma[iyg]|mei"),
    *("jun|juin|giu", "jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ckut]t", "nov", "d[eéi][cz]"),
)
_TIME = r"(?i)(?:[t\s:,_]+\d\d?:\d\d|[t\s]\d{6}|[\s-]\d\d\.\d\d\.\d\d[.\s]|t\d\d$).*$|(?:z|\s+utc)$"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+"
# Shapes with one reading, each rewritten as year, month and day. `m3` is March by its name.
_PLAIN = {
    r"^(\d{4})-m?(\d\d?)-(\d\d?)$": "$1-$2-$3",
    r"^(\d\d?)-m(\d\d?)-(\d\d|\d{4})$": "$3-$2-$1",
    r"^m(\d\d?)-(\d\d?)-(\d\d|\d{4})$": "$3-$1-$2",
    r"^(\d{4})-m?(\d\d?)$": "$1-$2-last",
    r"^m?(\d\d?)-(\d{4})$": "$2-$1-last",
    r"^m(\d\d?)-(\d\d)$": "$2-$1-last",
}
_IN_THREE_PARTS = r"^(\d\d?)-(\d\d?)-(\d\d|\d{4})$"
_PARTS: dict[Order, str] = {
    "day first": "$3-$2-$1",
    "month first": "$3-$1-$2",
    "year first": "$1-$2-$3",
}
_DIGITS = {
    "yyyymmdd": (r"^(\d{4})(\d\d)(\d\d)(?:\d{6})?$", "$1-$2-$3"),
    "yymmdd": (r"^(\d\d)(\d\d)(\d\d)$", "$1-$2-$3"),
    "yyyymm": (r"^(19\d\d|20\d\d|9999)(\d\d)$", "$1-$2-last"),
    "yyyy": (r"^00(19\d\d|20\d\d|9999)$", "$1-12-last"),
}
_NUMBERS = (*_DIGITS, "Excel", "Unix")
_DATE_WORDS = {
    *("date", "datum", "fecha", "data", "day", "dt", "dob", "doj", "time", "timestamp", "ts", "at"),
    *("on", "month", "period", "snapshot", "asof", "opened", "closed", "posted", "booked", "born"),
    *("joined", "since", "left", "created", "yyyymm", "yyyymmdd", "birthdate", "birthday", "when"),
}

# The thresholds below were chosen by judgement.
# A layout is settled by this many distinct dates that leave no doubt, and reading stops there.
_ENOUGH_DATES = 20
# An order wins if it alone reads this many dates for each slip that only its rival reads.
_DATES_PER_SLIP = 20
# With fewer distinct numbers than this, a tie between Excel's days and `yymmdd` goes to Excel.
_FEWEST_FOR_YYMMDD = 4
# If this many converted dates all have a day of 12 or less, that is hardly chance.
_FEWEST_SWAPPED = 5
# A column holds dates if this share of its values are plausible ones, which allows for faults.
# About this many values are tried.
_DATES_SHARE = 0.8
_VALUES_TRIED = 1_000
# A plausible date lies within these two centuries, or is so late that it stands for "never".
_PLAUSIBLE_DAYS = as_day(date(1900, 1, 1)), as_day(date(2100, 1, 1))
_EARLIEST_PLACEHOLDER = as_day(date(2999, 1, 1))


class AmbiguousDatesError(InputError):
    """A column's dates can be read in two ways, so the user must say which is meant."""

    default_code = "ambiguous_dates"


@dataclass(frozen=True)
class Layout:
    """How a column is to be read: the order of `01/02/03`, and what plain numbers stand for."""

    order: Order = "day first"
    numbers: str = "yyyymmdd"

    def read(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Each cell's day, null if it has none; and whether it holds something that is no date."""
        if cells.dtype in (pl.Date, pl.Datetime):
            days = cells.cast(pl.Date).cast(pl.Int32)
            bad = pl.repeat(False, len(cells), eager=True)
        else:
            texts = as_text(cells)
            days = _iso_days(texts)
            if len(rest := (days.is_null() & texts.is_not_null()).arg_true()):
                unread = texts.gather(rest).str.replace(_TIME, "")
                distinct = unread.unique()
                read = self._read_tokens(_tokens(distinct))
                days.scatter(rest, unread.replace_strict(distinct, read, return_dtype=pl.Int32))
            unknown = texts.set(days.is_not_null(), None)
            bad = ~unknown.str.contains(_NO_DATE).fill_null(True)
        return days.set((days < _EARLIEST).fill_null(False), None).clip(upper_bound=NEVER), bad

    def _read_tokens(self, tokens: pl.Series) -> pl.Series:
        shapes = _PLAIN | {_IN_THREE_PARTS: _PARTS[self.order]}
        return _rewritten(tokens, shapes).fill_null(_from_digits(tokens, self.numbers))


def find_layout(
    chunks: Iterable[pl.Series], order: Order | None, name: str, cure: str = ""
) -> Layout:
    """Reads a column's chunks until they show its layout.

    Args:
        chunks: The column's cells.
        order: The order of day, month and year, if the user gave it.
        name: What an error calls the column.
        cure: The advice of that error.

    Raises:
        AmbiguousDatesError: If the whole column can be read in two ways.
    """
    tokens, doubt, layout = pl.Series(dtype=pl.String), None, Layout()
    for cells in chunks:
        if cells.dtype in (pl.Date, pl.Datetime):
            return layout
        texts = as_text(cells).drop_nulls().str.replace(_TIME, "").unique()
        texts = texts.filter(~texts.str.contains(_NO_DATE))
        tokens = pl.concat([tokens, _tokens(texts)]).unique()
        layout, doubt = _likeliest(tokens, order)
        if doubt is None and len(tokens) >= _ENOUGH_DATES:
            break
    if doubt:
        # The message quotes a cell, which may be a customer's date of birth.
        raise AmbiguousDatesError(f"{name} {doubt}", cure, personal=True)
    return layout


def holds_dates(name: str, cells: pl.Series) -> bool:
    """Whether nearly every filled cell is a date in some layout.

    Amounts can look like Excel's days, so such numbers count only under a date's name.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    if cells.dtype.is_nested():
        return False
    texts = as_text(cells).drop_nulls().unique().sort()
    texts = texts.gather_every(len(texts) // _VALUES_TRIED + 1)
    tokens = _tokens(texts.filter(~texts.str.contains(_NO_DATE)))
    layout, is_named = _likeliest(tokens, None)[0], bool({*words(name)} & _DATE_WORDS)
    days = (layout if is_named else Layout(layout.order))._read_tokens(tokens)
    is_short_decimal = texts.str.contains(r"^-?\d+[.,]\d+$").sum() > len(texts) / 2
    is_plausible = days.is_between(*_PLAUSIBLE_DAYS) | (days > _EARLIEST_PLACEHOLDER)
    are_dates = bool(is_plausible.sum() > _DATES_SHARE * len(tokens))
    return are_dates and (is_named or not is_short_decimal)


def _iso_days(texts: pl.Series) -> pl.Series:
    start = texts.str.slice(0, 10)
    is_iso = texts.str.contains(r"^\d{4}-\d\d-\d\d(?:\D|$)").fill_null(False)
    return start.set(~is_iso, None).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32)


def _tokens(texts: pl.Series) -> pl.Series:
    """Puts each date in one plain form: `5th March 2024, 10:30` becomes `5-m3-2024`."""
    texts = texts.str.to_lowercase().str.strip_chars().str.replace(_TIME, "")
    texts = texts.str.replace(r"^(\d{5,})[.,]\d+$", "$1")
    if texts.str.contains(r"\p{L}").any():
        texts = texts.str.replace(_WEEKDAY, "").str.replace(r"(\d)(?:st|nd|rd|th|er)\b", "$1")
        texts = texts.str.replace_all(r"\b(?:of|de)\b|[年月日]", " ")
        for number, month in enumerate(_MONTHS, 1):
            texts = texts.str.replace(rf"(^|\P{{L}})(?:{month})\p{{L}}*", f"$1 m{number} ")
    return texts.str.replace_all(r"[-\s/.,']+", "-").str.strip_chars("-")


def _rewritten(tokens: pl.Series, shapes: dict[str, str]) -> pl.Series:
    """Each token's day, by the first of `shapes` that it has."""
    cell = pl.col("token")
    ordered = pl.coalesce(
        pl.when(cell.str.contains(shape)).then(cell.str.replace(shape, parts))
        for shape, parts in shapes.items()
    )
    year, month, day = (cell.str.split("-").list.get(place) for place in range(3))
    # A year of two digits is the latest such year that is not far off.
    latest = today().year + 1
    widened = (latest - (latest - year.cast(pl.Int32)) % 100).cast(pl.String)
    full = pl.when(year.str.len_bytes() > 2).then(year).otherwise(widened)
    first = pl.concat_str(full, month, day.replace("last", "1"), separator="-")
    parsed = first.str.to_date("%Y-%m-%d", strict=False)
    days = pl.when(day == "last").then(parsed.dt.month_end()).otherwise(parsed)
    return tokens.to_frame("token").select(ordered).select(days.cast(pl.Int32)).to_series()


def _from_digits(tokens: pl.Series, kind: str) -> pl.Series:
    """The day of each token that is a plain number, read as one of `_NUMBERS`."""
    digits = tokens.set(~tokens.str.contains(r"^\d{3,16}$").fill_null(False), None)
    if kind in _DIGITS:  # As a number, 050131 has lost its zero.
        return _rewritten(digits.str.zfill(6), dict([_DIGITS[kind]]))
    number = pl.col("token").cast(pl.Int64)
    if kind == "Excel":
        is_day = number.is_between(*_EXCEL_DAYS) | (number == _EXCEL_NEVER)
        days = pl.when(is_day).then(number + _EXCEL_EPOCH)
    else:
        seconds = pl.when(number > _FEWEST_MILLISECONDS).then(number // 1_000).otherwise(number)
        days = pl.when(seconds.is_between(*_UNIX_SECONDS)).then(seconds // _SECONDS_A_DAY)
    return digits.to_frame("token").select(days.cast(pl.Int32)).to_series()


def _likeliest(tokens: pl.Series, order: Order | None) -> tuple[Layout, str | None]:
    """The layout that reads the most tokens, and any reason to doubt it."""
    layout, doubt = Layout(order or "day first"), None
    if len(digits := tokens.filter(tokens.str.contains(r"^\d+$"))):
        read = {kind: _from_digits(digits, kind).count() for kind in _NUMBERS}
        numbers = max(_NUMBERS, key=read.__getitem__)
        if read[numbers] == read["yyyymm"] > 0 and order is None:
            # Months come one after another, where days of 2020 would go on past the twelfth.
            numbers = "yyyymm"
        elif read[numbers] == read["Excel"] and len(digits) < _FEWEST_FOR_YYMMDD:
            numbers = "Excel"
        layout = Layout(layout.order, numbers)
    parts = tokens.filter(tokens.str.contains(_IN_THREE_PARTS))
    if len(parts) and order is None:
        order, doubt = _order_of(parts, tokens)
        layout = Layout(order, layout.numbers)
    return layout, doubt


def _order_of(parts: pl.Series, tokens: pl.Series) -> tuple[Order, str | None]:
    """The order of `parts`, the tokens such as `01-02-03`, and any reason to doubt it."""
    days = {name: _rewritten(parts, {_IN_THREE_PARTS: shape}) for name, shape in _PARTS.items()}
    order: Order = "day first"
    rival: Order = "month first"
    if days[rival].count() > days[order].count():
        order, rival = rival, order
    by_year = days["year first"]
    if by_year.count() > days[order].count():
        return "year first", None
    example = parts.sort()[0].replace("-", "/")
    only_in_order = (days[order].is_not_null() & days[rival].is_null()).sum()
    only_in_rival = (days[order].is_null() & days[rival].is_not_null()).sum()
    readings_differ = only_in_rival or (days[order] != days[rival]).any()
    if readings_differ and only_in_order <= _DATES_PER_SLIP * only_in_rival:
        return order, f"has dates such as {example}, in which day and month cannot be told apart"
    if by_year.count() == days[order].count() and _span(by_year) < _span(days[order]):
        return order, f"has dates such as {example}, in which day and year cannot be told apart"
    # A spreadsheet set to the other order converts the dates that it can, wrongly, and no others.
    converted = tokens.str.extract(r"^\d{4}-\d\d-(\d\d)$").drop_nulls().cast(pl.Int32)
    if (
        only_in_order == len(parts)
        and len(converted) >= _FEWEST_SWAPPED
        and (converted <= 12).all()
    ):
        return order, "is half dates and half text, as when a spreadsheet has swapped day and month"
    return order, None


def _span(days: pl.Series) -> int:
    known = days.drop_nulls().to_numpy()
    return int(known.max() - known.min()) if len(known) else 0
