"""Finds columns that know the outcome because they were written after it."""

import numpy as np

from churn.metrics import auc
from churn.schema import Flags, Floats, Rows
from training.columns import Column

# In public churn tables the strongest honest column reaches 0.87, and the known leaks pass 0.99.
GIVES_IT_AWAY = 0.95

_NEARLY_ALL = 0.99
_FAR_FEWER = 0.8
_BY_CHANCE = 1e-6


def auc_alone(column: Column, rows: Rows, left: Flags) -> float:
    """How well the column alone ranks customers. Each half is judged by the other's churn rates."""
    values = column.values[rows]
    blank = np.isnan(values)
    known = values[~blank]
    edges = np.unique(known)
    ordered = 0.5
    if column.kind == "number":
        ordered = auc(left, np.where(blank, np.median(known), values))
        if len(edges) > 50:
            # An edge on both sides of each quantile gives a much-used value a bin to itself.
            cuts = np.quantile(known, np.linspace(0, 1, 21), method="nearest")
            edges = np.unique([cuts, np.nextafter(cuts, np.inf)])
    bins = np.where(blank, 0, np.searchsorted(edges, values, side="right"))
    rates = np.empty(len(values))
    odd = np.where(left, np.cumsum(left), np.cumsum(~left)) % 2 == 1
    for half in (odd, ~odd):
        leavers = np.bincount(bins[half], left[half], len(edges) + 1)
        customers = np.bincount(bins[half], minlength=len(edges) + 1)
        rates[~half] = ((leavers + left.mean()) / (customers + 1))[bins[~half]]
    return max(auc(left, rates), ordered, 1 - ordered)


def shared_by_leavers(column: Column, rows: Rows, left: Flags) -> str | None:
    """Describes a value that nearly every leaver has and far fewer stayers do, if there is one."""
    values: Floats = np.nan_to_num(column.values[rows], nan=np.inf)
    candidates, counts = np.unique(values[left], return_counts=True)
    value = candidates[counts.argmax()]
    of_leavers, of_stayers = counts.max() / left.sum(), np.mean(values[~left] == value)
    if (
        of_leavers < _NEARLY_ALL
        or of_stayers > _FAR_FEWER
        or of_stayers ** counts.max() > _BY_CHANCE
    ):
        return None
    if value == np.inf:
        shown = "blank"
    else:
        shown = f"{value:g}" if column.kind == "number" else column.spellings[int(value)]
    return (
        f"{column.name} is {shown} for {of_leavers:.0%} of leavers and {of_stayers:.0%} of stayers"
    )
