"""Fits a column's field, the rules that its cells will meet in service, on the training rows."""

import re
from math import floor, inf
from typing import Any

import numpy as np

from churn.history.features import Feature
from churn.records.schema import MIN_GROUP_SIZE, Category, Field, Flag, Floats, Number, Rows
from churn.records.spelling import fold_value
from training.data.columns import ColumnValues
from training.options import Limits

# The thresholds here were chosen by judgement. With fewer blanks than this, a model cannot learn
# what a blank means, so the field is required.
ENOUGH_BLANKS = 5

# A category of up to this many values keeps them all. A larger one pools its rare values.
_MOST_UNPOOLED = 20
# It then keeps at most this many, since each is an input, and only those with this many rows.
_MOST_VALUES, _FEWEST_ROWS_OF_A_VALUE = 255, 10
# A number that grows with time, such as tenure, is expected to grow for longer than a model lasts.
_YEARS_OF_GROWTH = 10


def fit_field(
    column: ColumnValues, rows: Rows, customers: Rows, limits: Limits, *, insist: bool
) -> Field | str:
    """The field, or the reason why the column cannot be one."""
    values = column.values[rows]
    known = values[~np.isnan(values)]
    unusable = np.isin([*column.strays, *column.placeholders], rows).sum()
    marked = max(column.markers.values(), default=0) >= MIN_GROUP_SIZE
    may_be_blank = marked or len(values) - len(known) - int(unusable) >= ENOUGH_BLANKS
    markers = tuple(column.markers) if may_be_blank else ()
    basics: dict[str, Any] = {
        "name": column.name,
        "may_be_blank": may_be_blank,
        "blank_markers": markers,
    }
    if not len(known) or (known.min() == known.max() and not may_be_blank):
        return "it has the same value in every row"

    if column.kind == "number":
        minimum, maximum = limits
        holders = customers[rows][~np.isnan(values)]
        low = max(-_rounded_top(-known, holders) + 0.0, -inf if minimum is None else minimum)
        high = min(_rounded_top(known, holders), inf if maximum is None else maximum)
        return Number(**basics, low=low, high=high, minimum=minimum, maximum=maximum)
    if column.kind == "flag":
        no, yes = column.spellings
        # pandas reads these two pairs as numbers, and the transformer takes what pandas gives.
        numeric = (fold_value(no), fold_value(yes)) in {("0", "1"), ("false", "true")}
        return Flag(**basics, values=(0, 1) if numeric else (no, yes))

    counts = np.bincount(known.astype(int))
    kept = seen = np.flatnonzero(counts)
    if len(seen) > _MOST_UNPOOLED:
        commonest = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
        kept = np.sort(commonest[counts[commonest] >= _FEWEST_ROWS_OF_A_VALUE])
        scattered = counts[counts < _FEWEST_ROWS_OF_A_VALUE].sum() > len(known) / 2
        if not len(kept) or (scattered and not insist):
            return f"its {len(seen):,} values are mostly too rare to learn from, as names are"
    spellings = [column.spellings[place] for place in kept]
    whole = all(re.fullmatch(r"-?[0-9]{1,15}", fold_value(word)) for word in spellings)
    pooled = len(kept) < len(seen)
    if whole:
        numbers = sorted(int(fold_value(word)) for word in spellings)
        return Category(**basics, values=tuple(numbers), pooled=pooled)
    return Category(**basics, values=tuple(spellings), pooled=pooled)


def as_feature(field: Field, feature: Feature) -> Field:
    """The field of a history's feature, for which never, not yet and older are all ordinary."""
    changes: dict[str, object] = {"sentence": feature.sentence}
    if feature.needs_a_row:
        changes |= {"may_be_blank": True, "blank_is_ordinary": True}
    if isinstance(field, Number) and field.minimum is None and field.maximum is None:
        starts_at_zero = feature.statistic not in ("fixed", "latest", "lowest")
        low, high = feature.bounds or ((0, 0) if starts_at_zero else (field.low, field.high))
        changes |= {"low": float(min(low, field.low)), "high": float(max(high, field.high))}
    return growing(field.model_copy(update=changes), float(feature.grows))


def growing(field: Field, by_a_year: float) -> Field:
    """The field of a number that grows by this much a year, with how far it may grow."""
    if not (isinstance(field, Number) and by_a_year):
        return field
    reach = float(np.ceil(field.high + _YEARS_OF_GROWTH * by_a_year))
    return field.model_copy(
        update={"grows_to": min(reach, inf if field.maximum is None else field.maximum)}
    )


def _rounded_top(values: Floats, customers: Rows) -> float:
    """The greatest value if many customers share it, and otherwise a round figure above it."""
    top = float(values.max())
    if top == 0 or len(np.unique(customers[values == top])) >= MIN_GROUP_SIZE:
        return top
    # Steps of 1, 2 or 5 times a power of ten, of which the range holds 10 to 25.
    tenth = (float(np.ptp(values)) or abs(top)) / 10
    power = int(np.floor(np.log10(tenth)))
    step = max(each * 10.0**power for each in (1, 2, 5) if each == 1 or each * 10.0**power <= tenth)
    step = step if (values % 1).any() else max(step, 1)
    rounded = round((floor(top / step + 1e-9) + 1) * step, max(-power, 0))
    return float(min(rounded, 0) if top < 0 else rounded)
