"""Divides customers into a few groups by one column, to compare them."""

import numpy as np

from churn.records.schema import Category, Field, Flags, Floats, Number
from churn.records.sensitive import AGE, sensitive_kind
from churn.statistics.histogram import Histogram, rounded_quantiles

# These are chosen by judgement, so that a table of groups can be read at a glance.
_MOST_GROUPS = 12
_AGE_BANDS = 30, 40, 50, 60
# A whole number with up to this many values gets a group for each.
_FEW_VALUES = 6
# A column that is named like an age holds years only if its median is strictly between these.
_YOUNGEST_MEDIAN, _OLDEST_MEDIAN = 10, 100

# Each group's name, and which rows are in it.
Groups = dict[str, Flags]


def groups_of(field: Field, values: Floats) -> Groups:
    """The groups of a field: bands of a number, or the values of a flag or category."""
    if isinstance(field, Number):
        return bands(field.name, values)
    count = len(field.values)
    if isinstance(field, Category):
        count += 1  # One more code stands for all of its rare values.
    return levels([str(field.spell(code)) for code in range(count)], values)


def levels(names: list[str], codes: Floats) -> Groups:
    """A group for each of the commonest codes, one for all others, and one for blanks."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(names))
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_GROUPS])
    others = ~np.isin(codes, shown) & ~np.isnan(codes)
    groups = {names[code]: codes == code for code in shown}
    groups |= {"all others": others, "(blank)": np.isnan(codes)}
    return {name: among for name, among in groups.items() if among.any()}


def bands(name: str, values: Floats) -> Groups:
    """Groups a number by each value if it has few, by decades if it is an age, or by quartiles."""
    known = values[~np.isnan(values)]
    distinct, whole = np.unique(known), not (known % 1).any()
    if whole and len(distinct) <= _FEW_VALUES:
        return levels([f"{v:.0f}" for v in distinct], _codes(distinct[1:], values))
    edges = np.unique(rounded_quantiles(known, np.array([0.25, 0.5, 0.75])))
    if sensitive_kind(name) == AGE and _YOUNGEST_MEDIAN < np.median(known) < _OLDEST_MEDIAN:
        edges = np.array(_AGE_BANDS, float)
    labels = Histogram(edges=edges.tolist(), counts=(), whole=whole).labels()
    return levels(labels, _codes(edges, values))


def _codes(edges: Floats, values: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, np.searchsorted(edges, values, side="right"))
