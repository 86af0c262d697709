"""How often each group of customers is chosen."""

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
    group: str
    customers: int
    chosen: Estimate


class Parity(Frozen):
    """`gap` is the highest share less the lowest, and `ratio` the lowest over the highest.

    The gap's interval allows for its being the widest of all pairs.
    """

    field: str
    shares: tuple[Share, ...]
    gap: Estimate
    ratio: float

    def __str__(self) -> str:
        shares = ", ".join(
            f"{one.group} {one.chosen.value:.1%} ({one.chosen.low:.1%} to {one.chosen.high:.1%})"
            for one in self.shares
        )
        beyond = "which chance could explain" if self.gap.holds_zero else "beyond chance"
        return (
            f"{self.field}: {shares}; the widest gap is {100 * self.gap.value:.1f} points, {beyond}"
        )


def parity(column: Audited, chosen: Flags, customers: Rows | None = None) -> Parity | None:
    """None unless there are two groups of a crowd each."""
    customers = np.arange(len(chosen)) if customers is None else customers
    groups = {
        name: (
            count,
            float(chosen[among].mean()),
            independent_rows(chosen[among], customers[among]),
        )
        for name, among in groups_of(column.field, column.values).items()
        if (count := count_customers(customers[among])) >= MIN_GROUP_SIZE
    }
    if len(groups) < 2:
        return None
    (low, few), *_, (high, many) = sorted(group[1:] for group in groups.values())
    z = z_for(comb(len(groups), 2))
    return Parity(
        field=column.field.sentence or column.field.name,
        shares=tuple(
            Share(group=name, customers=count, chosen=wilson(share, size))
            for name, (count, share, size) in groups.items()
        ),
        gap=newcombe(wilson(high, many, z), wilson(low, few, z)),
        ratio=low / high if high else 1,
    )
