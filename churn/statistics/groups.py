"""Divides customers into a few groups by one column, to compare them."""

import numpy as np

from churn.records.schema import MIN_GROUP_SIZE, Category, Field, Flags, Floats, Number
from churn.records.sensitive import AGE, sensitive_kind
from churn.statistics.histogram import Histogram, rounded_quantiles

_MOST = 12
_AGE_BANDS = 30, 40, 50, 60

# Each group's name, and which rows are in it.
Groups = dict[str, Flags]


def groups_of(field: Field, values: Floats) -> Groups:
    if isinstance(field, Number):
        return bands(field.name, values)
    codes = range(len(field.values) + isinstance(field, Category))
    return levels([str(field.spell(code)) for code in codes], values)


def levels(names: list[str], codes: Floats) -> Groups:
    """The commonest, in their order, and the others as one."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(names))
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST])
    others = ~np.isin(codes, shown) & ~np.isnan(codes)
    found = {names[code]: codes == code for code in shown}
    return _filled(found | {"all others": others, "(blank)": np.isnan(codes)})


def bands(name: str, values: Floats) -> Groups:
    """Decades for an age, each value where there are few, and otherwise quartiles."""
    known = values[~np.isnan(values)]
    distinct, whole = np.unique(known), not (known % 1).any()
    if whole and len(distinct) <= 6:
        return levels([f"{v:.0f}" for v in distinct], _codes(distinct[1:], values))
    edges = np.unique(rounded_quantiles(known, np.array([0.25, 0.5, 0.75])))
    if sensitive_kind(name) == AGE and MIN_GROUP_SIZE < np.median(known) < 100:
        edges = np.array(_AGE_BANDS, float)
    labels = Histogram(edges=edges.tolist(), counts=(), whole=whole).labels()
    return levels(labels, _codes(edges, values))


def _codes(edges: Floats, values: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, np.searchsorted(edges, values, side="right"))


def _filled(groups: Groups) -> Groups:
    return {name: among for name, among in groups.items() if among.any()}
