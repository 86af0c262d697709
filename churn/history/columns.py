"""Decides how each column of a history's table is read, or why it gives no feature."""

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
from churn.tables.table import NESTED, Table

_CODE_WORDS = {
    *(*CODE_WORDS, "type", "mcc", "category", "channel", "status", "ref", "reference", "no", "nr"),
    *("account", "acct", "bank", "branch", "merchant", "counterparty", "symbol"),
}
_MOST_VALUES = 500
# A number that rises with the date as closely as this is a clock, as a week's number is.
_CLOCK = 0.98


def kind_of(
    table: Table, position: int, cells: pl.Series, days: pl.Series, definition: TableDefinition
) -> tuple[Kind | None, str]:
    """How to read the column; or None, and the reason. `days` are those of the sampled `cells`."""
    name = table.columns[position]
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
    numbers = table.numbers(position, cells).drop_nulls()
    is_number = numbers.is_finite().sum() > 0.9 * len(numbers)
    if is_number and not is_code:
        if definition.time and _is_clock(table.numbers(position, cells), days):
            return None, "it rises with the date, so it would mean something else next year"
        return "number", ""
    distinct = filled.n_unique()
    if distinct > max(20, 0.95 * len(filled)):
        return None, "nearly every row has another value"
    if distinct <= _MOST_VALUES:
        return "text", ""
    return ("code", "") if is_event else (None, "it has too many different values")


def _is_clock(numbers: pl.Series, days: pl.Series) -> bool:
    pairs = pl.DataFrame({"number": numbers, "day": days}).drop_nulls().drop_nans()
    if min(cells.n_unique() for cells in pairs) < 3:
        return False
    return bool(np.corrcoef(pairs.select(pl.all().rank()).to_numpy().T)[0, 1] > _CLOCK)
