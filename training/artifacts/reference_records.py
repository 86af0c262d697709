"""Synthetic records for the manifest, drawn field by field so that none is anyone's row."""

import numpy as np

from churn.records.schema import Category, Field, Floats, Number, Schema, Values
from churn.records.spelling import fold_key
from churn.statistics.histogram import rounded_quantiles

# The cost of a customer's reasons grows with the background's cells, so those are capped, within
# these bounds on its rows. Chosen by judgement.
_BACKGROUND_CELLS = 1_280
_FEWEST_BACKGROUND_ROWS, _MOST_BACKGROUND_ROWS = 16, 64


def typical(schema: Schema, values: Values) -> Floats:
    """Each number's rounded median and each choice's commonest value."""
    row = []
    for field, column in zip(schema.fields, values.T, strict=True):
        known = column[~np.isnan(column)]
        if isinstance(field, Number):
            row.append(_drawn(field, known, np.array([0.5]))[0])
        else:
            row.append(np.bincount(known.astype(int))[: len(field.values)].argmax())
    return np.array(row, float)


def background(schema: Schema, values: Values, seed: int) -> Values:
    """Rows in which each field runs evenly through its distribution. Fewer for a wide table."""
    affordable = _BACKGROUND_CELLS // len(schema.fields)
    size = int(np.clip(affordable, _FEWEST_BACKGROUND_ROWS, _MOST_BACKGROUND_ROWS))
    shares, random = (np.arange(size) + 0.5) / size, np.random.default_rng(seed)
    rows = np.empty((size, len(schema.fields)))
    for place in np.argsort([fold_key(name) for name in schema.names]):
        field, blank = schema.fields[place], np.isnan(values[:, place])
        filled = 1 - blank.mean()
        drawn = _drawn(field, values[~blank, place], np.minimum(shares / filled, 1))
        rows[:, place] = random.permutation(np.where(shares < filled, drawn, np.nan))
    return rows


def hard_cases(schema: Schema, usual: Values) -> Values:
    """Rows on which an export would go wrong first: extremes, blanks and every category."""
    choices = [_awkward(field) for field in schema.fields]
    rows = np.resize(usual, (max(map(len, choices)), usual.shape[1]))
    for place, values in enumerate(choices):
        rows[: len(values), place] = values
    return rows


def _awkward(field: Field) -> list[float]:
    blank = [np.nan] if field.may_be_blank else []
    if isinstance(field, Number):
        reach = field.high - field.low
        below = field.low - reach if field.minimum is None else field.minimum
        above = field.high + reach if field.maximum is None else field.maximum
        return [*blank, field.low, field.high, below, above]
    rare = isinstance(field, Category) and field.pooled
    return [*blank, *reversed(range(len(field.values) + rare))]


def _drawn(field: Field, known: Floats, shares: Floats) -> Floats:
    if isinstance(field, Number):
        return np.clip(rounded_quantiles(known, shares), field.low, field.high)
    return np.quantile(known, shares, method="nearest")
