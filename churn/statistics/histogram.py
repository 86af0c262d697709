"""Counts of a field's values, or of scores, in fixed bins."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from churn.phrases import figure
from churn.records.schema import MIN_GROUP_SIZE, Category, Field, Floats, Frozen, Number, Rows

# Numbers are binned by deciles, as is usual for the population stability index.
_BINS = 10
# A number with up to this many values gets a bin for each, as a month does.
_FEW_VALUES = 12
# A cut-off with fewer rows is too noisy to compare with. It is chosen by judgement.
_FEWEST_A_PERIOD = 100
# A whole number up to this size, such as an age or a count, identifies no one even if it is rare.
_LARGEST_ANONYMOUS = 100


class Histogram(Frozen):
    """Counts of values in bins. A bin includes its lower edge, and the last count is of blanks.

    `whole` says that the values were whole numbers, which only changes how bins are labelled. If
    the rows had dates, `periods` has the counts of each cut-off.
    """

    edges: tuple[float, ...]
    counts: tuple[int, ...]
    whole: bool = False
    periods: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def fit(cls, values: Floats, field: Field | None = None, when: Rows | None = None) -> Histogram:
        """Bins values by rounded deciles, or with one bin for each choice of a flag or category.

        `when` is each row's cut-off, if the rows have dates.
        """
        known = values[~np.isnan(values)]
        if field is None or isinstance(field, Number):
            edges = _edges(known)
        else:
            choices = len(field.values)
            if isinstance(field, Category) and field.pooled:
                choices += 1
            edges = list(map(float, range(1, choices)))
        counts = count(edges, np.sort(values)).tolist()
        parts = () if when is None else (values[when == day] for day in np.unique(when))
        periods = [count(edges, np.sort(part)) for part in parts if len(part) >= _FEWEST_A_PERIOD]
        return cls(
            edges=tuple(edges),
            counts=tuple(counts),
            whole=not (known % 1).any(),
            periods=tuple(tuple(period.tolist()) for period in periods),
        )

    def labels(self, field: Field | None = None) -> list[str]:
        """A label for each count, such as "30 to 39" or "blank"."""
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
    """The edges of a number's bins, none of which reveals one customer's value."""
    cuts, counts = np.unique(known, return_counts=True)
    could_identify = (counts < MIN_GROUP_SIZE) & (
        (cuts % 1 != 0) | (np.abs(cuts) > _LARGEST_ANONYMOUS)
    )
    if len(cuts) > _FEW_VALUES or could_identify.any():
        cuts = rounded_quantiles(known, np.arange(1, _BINS) / _BINS)
        if cuts[0] <= known.min() < known.max():
            # A common lowest value, such as a balance of 0, gets a bin to itself.
            cuts = np.r_[cuts, rounded_quantiles(known[known > known.min()], np.zeros(1))]
    return [cut for cut in np.unique(cuts).tolist() if cut > known.min()]


def count(edges: Sequence[float], ordered: Floats) -> Rows:
    """Counts sorted values into bins. NaN sorts after infinity, which gives blanks their bin."""
    return np.diff([0, *ordered.searchsorted([*edges, np.inf]), len(ordered)])


def rounded_quantiles(values: Floats, shares: Floats) -> Floats:
    """Quantiles cut to about a hundredth of the spread, so that none is one customer's figure."""
    low, high = np.quantile(values, [0.05, 0.95])
    digits = 1 - int(np.floor(np.log10((high - low) / 2 or np.ptp(values) or abs(low) or 1.0)))
    quantiles = np.quantile(values, shares, method="nearest")
    return np.array([round(quantile, digits) for quantile in quantiles.tolist()])
