"""Counts of a field's values, or of scores, in fixed bins."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from churn.phrases import figure
from churn.schema import Category, Field, Floats, Frozen, Number, Rows

_BINS = 10


class Histogram(Frozen):
    """A bin runs from one edge up to, but without, the next. The last count is of blanks."""

    edges: tuple[float, ...]
    counts: tuple[int, ...]

    @classmethod
    def fit(cls, values: Floats, field: Field | None = None) -> "Histogram":
        """One bin for each choice of a flag or category; otherwise rounded deciles."""
        if field is None or isinstance(field, Number):
            known = values[~np.isnan(values)]
            cuts = np.unique(known)
            if len(cuts) > _BINS + 2:
                cuts = rounded_quantiles(known, np.arange(1, _BINS) / _BINS)
            edges = [cut for cut in np.unique(cuts).tolist() if cut > known.min()]
            edges = edges or np.unique(known)[1:2].tolist()
        else:
            edges = list(
                range(1, len(field.values) + (isinstance(field, Category) and field.pooled))
            )
        return cls(edges=tuple(edges), counts=tuple(count(edges, np.sort(values)).tolist()))

    def labels(self, field: Field | None = None) -> list[str]:
        if field is not None and not isinstance(field, Number):
            return [*(str(field.spell(code)) for code in range(len(self.edges) + 1)), "blank"]
        cuts = [figure(edge) for edge in self.edges]
        if not cuts:
            return ["any", "blank"]
        inner = [f"{low} to under {high}" for low, high in pairwise(cuts)]
        return [f"under {cuts[0]}", *inner, f"{cuts[-1]} and over", "blank"]


def count(edges: Sequence[float], ordered: Floats) -> Rows:
    """The counts of sorted values. NaN sorts after infinity, which gives blanks their bin."""
    return np.diff([0, *ordered.searchsorted([*edges, np.inf]), len(ordered)])


def rounded_quantiles(values: Floats, shares: Floats) -> Floats:
    """Quantiles cut to about a hundredth of the spread, so that none is one customer's figure."""
    low, high = np.quantile(values, [0.05, 0.95])
    digits = 1 - int(np.floor(np.log10((high - low) / 2 or np.ptp(values) or 1.0)))
    quantiles = np.quantile(values, shares, method="nearest")
    return np.array([round(quantile, digits) for quantile in quantiles.tolist()])
