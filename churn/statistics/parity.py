"""Compares how often each group of customers is chosen, as for a call."""

from dataclasses import dataclass
from math import comb

import numpy as np

from churn.records.schema import MIN_GROUP_SIZE, Field, Flags, Floats, Frozen, Rows
from churn.statistics.estimates import Estimate, newcombe, wilson, z_for
from churn.statistics.groups import groups_of
from churn.statistics.metrics import count_customers, independent_rows


@dataclass(frozen=True)
class Audited:
    """A column to compare groups by, with a value for each row."""

    field: Field
    values: Floats

    def __getitem__(self, chosen: Rows | Flags) -> Audited:
        return Audited(self.field, self.values[chosen])


class Share(Frozen):
    """The share of one group that was chosen."""

    group: str
    customers: int
    chosen: Estimate

    def __str__(self) -> str:
        chosen = self.chosen
        return f"{self.group} {chosen.value:.1%} ({chosen.low:.1%} to {chosen.high:.1%})"


class Parity(Frozen):
    """How evenly the groups of one column were chosen.

    `gap` is the highest share less the lowest, and `ratio` is the lowest over the highest. The
    gap's interval allows for its being the widest of all pairs.
    """

    field: str
    shares: tuple[Share, ...]
    gap: Estimate
    ratio: float

    def __str__(self) -> str:
        shares = ", ".join(map(str, self.shares))
        beyond = "which chance could explain" if self.gap.holds_zero else "beyond chance"
        return (
            f"{self.field}: {shares}; the widest gap is {100 * self.gap.value:.1f} points, {beyond}"
        )


def parity(column: Audited, chosen: Flags, customers: Rows | None = None) -> Parity | None:
    """Compares the groups that are large enough to show. None if there are fewer than two."""
    customers = np.arange(len(chosen)) if customers is None else customers
    shares = []
    measured = []  # Each group's share, and the number of independent rows that it rests on.
    for name, among in groups_of(column.field, column.values).items():
        count = count_customers(customers[among])
        if count >= MIN_GROUP_SIZE:
            share = float(chosen[among].mean())
            size = independent_rows(chosen[among], customers[among])
            shares.append(Share(group=name, customers=count, chosen=wilson(share, size)))
            measured.append((share, size))
    if len(shares) < 2:
        return None
    (low, low_size), (high, high_size) = min(measured), max(measured)
    z = z_for(comb(len(shares), 2))
    return Parity(
        field=column.field.sentence or column.field.name,
        shares=tuple(shares),
        gap=newcombe(wilson(high, high_size, z), wilson(low, low_size, z)),
        ratio=low / high if high else 1,
    )
