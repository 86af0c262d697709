"""Decides what each column of a history's table holds, or why it gives no feature.

This is decided once, when training opens the table. A version stores the result with its features,
and scoring obeys it. The thresholds were chosen by judgement.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from churn.history.dates import holds_dates
from churn.history.definition import TableDefinition
from churn.history.features import Kind
from churn.records.spelling import is_id_name, words
from churn.tables.appearance import (
    CODE_WORDS,
    filled_texts,
    is_personal_name,
    is_row_number_name,
)
from churn.tables.table import NESTED, Chunk, Column

_CODE_WORDS = {
    *(*CODE_WORDS, "type", "mcc", "category", "channel", "status", "ref", "reference", "no", "nr"),
    *("account", "acct", "bank", "branch", "merchant", "counterparty", "symbol"),
}
_AMOUNT_WORDS = {"amount", "amt", "value", "sum", "betrag", "montant", "importe"}
_LEVEL_WORDS = {"balance", "bal", "saldo", "solde", "rate", "score", "rating"}

# A column holds numbers if this share of its cells do, which allows for faults and placeholders.
_NUMBERS_SHARE = 0.9
# A text is a reference or a note, and no category, if this share of its values are distinct.
# That cannot be told from as few values as the second number.
_DISTINCT_SHARE = 0.95
_FEW_VALUES = 20
# With more values than this, each is too rare for a feature of its own.
_MOST_VALUES = 500
# A number whose ranks follow the date as closely as this is a clock, as a week's number is.
# With fewer distinct values than the second number, the correlation says nothing.
_CLOCK_CORRELATION = 0.98
_FEWEST_CLOCK_VALUES = 3


def kind_of(
    sample: Chunk, column: Column, days: pl.Series, definition: TableDefinition
) -> tuple[Kind | None, str]:
    """The column's kind, or else None and the reason. `days` are those of the sampled rows."""
    name, cells = column.name, sample[column]
    if cells.dtype.is_nested() or not len(filled := filled_texts(cells)):
        return None, "it is empty, or holds lists"
    if is_row_number_name(name) or (filled == NESTED).any():
        return None, "it numbers the rows, or holds lists"
    if is_personal_name(name):
        return None, "it holds names or contact details"
    is_event = definition.time and definition.kind == "events"
    is_code = is_id_name(name) or bool({*words(name)[-1:]} & _CODE_WORDS)
    if not is_code and holds_dates(name, cells):
        return (None, "a second date may be filled in later") if is_event else ("date", "")

    is_code |= bool(filled.str.contains(r"^0[0-9]{2,}$").any())
    numbers = column.numbers(sample)
    is_number = numbers.is_finite().sum() > _NUMBERS_SHARE * numbers.count()
    if is_number and not is_code:
        if definition.time and _is_clock(numbers, days):
            return None, "it rises with the date, so it would mean something else next year"
        return "number", ""
    distinct = filled.n_unique()
    if distinct > max(_FEW_VALUES, _DISTINCT_SHARE * len(filled)):
        return None, "nearly every row has another value"
    if distinct <= _MOST_VALUES:
        return "text", ""
    return ("code", "") if is_event else (None, "it has too many different values")


def is_level(name: str) -> bool:
    """Whether a column of numbers is named like a balance or a rate, which is not summed."""
    return bool({*words(name)} & _LEVEL_WORDS)


def main_amount(names: Iterable[str]) -> str | None:
    """Of columns of numbers, the first that is named like an amount, or else the first to sum."""
    sums = [name for name in names if not is_level(name)]
    named = [name for name in sums if {*words(name)} & _AMOUNT_WORDS]
    return next(iter(named or sums), None)


def _is_clock(numbers: pl.Series, days: pl.Series) -> bool:
    pairs = pl.DataFrame({"number": numbers, "day": days}).drop_nulls().drop_nans()
    if min(cells.n_unique() for cells in pairs) < _FEWEST_CLOCK_VALUES:
        return False
    ranks = pairs.select(pl.all().rank()).to_numpy()
    return bool(np.corrcoef(ranks.T)[0, 1] > _CLOCK_CORRELATION)
