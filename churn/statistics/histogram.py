"""Counts of a field's values, or of scores, in fixed bins."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from churn.phrases import figure
from churn.records.schema import MIN_GROUP_SIZE, Category, Field, Floats, Frozen, Number, Rows

_BINS = 10
_FEWEST_A_PERIOD = 100


class Histogram(Frozen):
    """A bin runs from one edge up to, but without, the next. The last count is of blanks.

    `whole` says that the values were whole numbers, which only changes how bins are labelled.
    Where the values had times, `periods` has the counts of each cut-off.
    """

    edges: tuple[float, ...]
    counts: tuple[int, ...]
    whole: bool = False
    periods: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def fit(cls, values: Floats, field: Field | None = None, when: Rows | None = None) -> Histogram:
        """One bin for each choice of a flag or category; otherwise rounded deciles."""
        known = values[~np.isnan(values)]
        if field is None or isinstance(field, Number):
            edges = _edges(known)
        else:
            choices = len(field.values) + (isinstance(field, Category) and field.pooled)
            edges = list(map(float, range(1, choices)))
        counts = count(edges, np.sort(values)).tolist()
        parts = () if when is None else (values[when == day] for day in np.unique(when))
        periods = [count(edges, np.sort(part)) for part in parts if len(part) >= _FEWEST_A_PERIOD]
        return cls(
            edges=tuple(edges),
            counts=tuple(counts),
            whole=not (known % 1).any(),
            periods=tuple(tuple(each.tolist()) for each in periods),
        )

    def labels(self, field: Field | None = None) -> list[str]:
        if field is not None and not isinstance(field, Number):
            return [*(str(field.spell(code)) for code in range(len(self.edges) + 1)), "blank"]
        if not self.edges:
            return ["any", "blank"]
        inner = [self._label(low, high) for low, high in pairwise(self.edges)]
        return [
            f"under {figure(self.edges[0])}",
            *inner,
            f"{figure(self.edges[-1])} and over",
            "blank",
        ]

    def _label(self, low: float, high: float) -> str:
        if not self.whole or low % 1 or high % 1:
            return f"{figure(low)} to under {figure(high)}"
        return figure(low) if high - low == 1 else f"{figure(low)} to {figure(high - 1)}"


def _edges(known: Floats) -> list[float]:
    cuts, counts = np.unique(known, return_counts=True)
    is_anyones_own = (counts < MIN_GROUP_SIZE) & ((cuts % 1 != 0) | (np.abs(cuts) > 100))
    if len(cuts) > _BINS + 2 or is_anyones_own.any():
        cuts = rounded_quantiles(known, np.arange(1, _BINS) / _BINS)
        if cuts[0] <= known.min() < known.max():
            # A crowd at the bottom, such as empty accounts, gets a bin to itself.
            cuts = np.r_[cuts, rounded_quantiles(known[known > known.min()], np.zeros(1))]
    return [cut for cut in np.unique(cuts).tolist() if cut > known.min()]


def count(edges: Sequence[float], ordered: Floats) -> Rows:
    """The counts of sorted values. NaN sorts after infinity, which gives blanks their bin."""
    return np.diff([0, *ordered.searchsorted([*edges, np.inf]), len(ordered)])


def rounded_quantiles(values: Floats, shares: Floats) -> Floats:
    """Quantiles cut to about a hundredth of the spread, so that none is one customer's figure."""
    low, high = np.quantile(values, [0.05, 0.95])
    digits = 1 - int(np.floor(np.log10((high - low) / 2 or np.ptp(values) or abs(low) or 1.0)))
    quantiles = np.quantile(values, shares, method="nearest")
    return np.array([round(quantile, digits) for quantile in quantiles.tolist()])
