"""Fits a column's field, the rules that its cells will meet in service, on the training rows."""

import re

import numpy as np

from churn.schema import Category, Field, Flag, Number, Rows
from churn.spelling import fold_value
from training.columns import Column
from training.options import Limits

ENOUGH_BLANKS = 5

# A category with more than `_FEW` values keeps only its `_MOST` commonest, of `_COMMON` rows each.
_FEW = 20
_MOST = 255
_COMMON = 10


def fit_field(column: Column, rows: Rows, limits: Limits, *, insist: bool) -> Field | str:
    """The field, or the reason why the column cannot be one."""
    values = column.values[rows]
    known = values[~np.isnan(values)]
    blanks = len(values) - len(known) - int(np.isin(column.strays, rows).sum())
    may_be_blank = blanks >= ENOUGH_BLANKS
    if not len(known) or (known.min() == known.max() and not may_be_blank):
        return "it has the same value in every row"

    if column.kind == "number":
        return Number(
            name=column.name,
            may_be_blank=may_be_blank,
            low=known.min(),
            high=known.max(),
            minimum=limits[0],
            maximum=limits[1],
        )
    if column.kind == "flag":
        no, yes = column.spellings
        # pandas reads these two pairs as numbers, and the transformer takes what pandas gives.
        numeric = (fold_value(no), fold_value(yes)) in {("0", "1"), ("false", "true")}
        return Flag(
            name=column.name, may_be_blank=may_be_blank, values=(0, 1) if numeric else (no, yes)
        )

    counts = np.bincount(known.astype(int))
    kept = seen = np.flatnonzero(counts)
    if len(seen) > _FEW:
        commonest = np.argsort(-counts, kind="stable")[:_MOST]
        kept = np.sort(commonest[counts[commonest] >= _COMMON])
        scattered = counts[counts < _COMMON].sum() > len(known) / 2
        if not len(kept) or (scattered and not insist):
            return f"its {len(seen):,} values are mostly too rare to learn from, as names are"
    spellings = [column.spellings[place] for place in kept]
    whole = all(re.fullmatch(r"-?[0-9]{1,15}", fold_value(word)) for word in spellings)
    return Category(
        name=column.name,
        may_be_blank=may_be_blank,
        values=tuple(sorted(int(fold_value(word)) for word in spellings))
        if whole
        else tuple(spellings),
        pooled=len(kept) < len(seen),
    )
